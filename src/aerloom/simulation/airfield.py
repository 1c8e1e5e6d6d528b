"""The ground around a landing pad, and what a camera above it sees. Places are metres north, east and down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.video import read_picture
from aerloom.landing import artwork
from aerloom.landing.pads import SQUARE, Pad
from aerloom.landing.view import similarity
from aerloom.simulation.landscape import generate_landscape, grain_noise
from aerloom.simulation.terrain import Terrain
from aerloom.tracking.frame import Frame
from aerloom.tracking.toning import Toner

GROUND_M, NEAR_GROUND_M, GROUND_PX = 56.0, 7.0, 1792
PAPER, INK = 225, 35
DRONE_M, SHADE = 0.55, 0.4
SUN = np.array([0.12, 0.07])  # how far a shadow falls aside, per metre of height
NOISE_LEVELS = 2.5
_TO_GROUND = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])  # from a picture's right and down


class Patch(NamedTuple):
    """A square picture that lies on the ground."""

    picture: Frame
    side_m: float
    place: tuple[float, float] = (0.0, 0.0)
    angle: float = 0.0

    @property
    def to_ground(self) -> Array:
        return similarity(self.side_m, self.angle, *self.place) @ _TO_GROUND


class Viewpoint(NamedTuple):
    position: Array
    attitude: Array  # (3, 3), from the camera's axes to north, east and down


@dataclass
class Airfield:
    ground: Sequence[Patch]  # the wide and coarse one first
    width: int
    height: int
    focal_px: float
    random: np.random.Generator
    _noise: Array = field(init=False)

    def __post_init__(self) -> None:
        shape = self.height + 64, self.width + 64, *self.ground[0].picture.pixels.shape[2:]
        self._noise = (128.5 + NOISE_LEVELS * self.random.standard_normal(shape, np.float32)).astype(np.uint8)

    def to_frame(self, camera: Viewpoint) -> Array:
        """Return the homography from the ground's north and east to pixels."""
        lens = similarity(self.focal_px, 0, (self.width - 1) / 2, (self.height - 1) / 2)
        return lens @ camera.attitude.T @ np.column_stack([np.eye(3)[:, :2], -camera.position])

    def shift_px(self, before: Viewpoint, after: Viewpoint) -> Array:
        """Return how far the ground below moves in the picture."""
        was, now = (projected(self.to_frame(each), before.position[None, :2])[0] for each in (before, after))
        return now - was

    def photograph(
        self, camera: Viewpoint, things: Sequence[Patch], smear_px: Array, light: float | Array = 1.0
    ) -> Array:
        """`smear_px` is how far the picture moves during the exposure; `light` may be a coarse map over the frame."""
        to_frame = self.to_frame(camera)
        seen = projected(np.linalg.inv(to_frame), (SQUARE + 0.5) * [self.width, self.height])
        picture: Array = np.zeros((self.height, self.width, *self._noise.shape[2:]), np.uint8)
        for patch in [self.ground[int(np.abs(seen).max() < self.ground[1].side_m / 2)], *things]:
            self._lay(picture, patch, to_frame, self.focal_px / abs(camera.position[2]))
        self._shade(picture, camera, to_frame)
        picture = _smeared(cv2.GaussianBlur(picture, (3, 3), 0.6), smear_px)
        if isinstance(light, np.ndarray):
            gains = cv2.resize(cv2.merge([light.astype(np.float32)] * 3), (self.width, self.height))
            picture, light = cv2.multiply(picture, gains, dtype=cv2.CV_8U), 1.0
        top, left = self.random.integers(64, size=2)
        return cv2.addWeighted(
            picture, light, self._noise[top : top + self.height, left : left + self.width], 1, -128
        )

    def _lay(self, picture: Array, patch: Patch, to_frame: Array, px_per_m: float) -> None:
        left, top, right, bottom = _window(to_frame @ patch.to_ground, picture)
        if right > left and bottom > top:
            texture, _ = patch.picture.level_for(1.3 * patch.picture.width / (patch.side_m * px_per_m))
            from_texels = similarity(1 / len(texture), 0, *[0.5 / len(texture) - 0.5] * 2)
            matrix, part = (
                similarity(x=-left, y=-top) @ to_frame @ patch.to_ground @ from_texels,
                picture[top:bottom, left:right],
            )
            cv2.warpPerspective(
                texture, matrix, (right - left, bottom - top), part, borderMode=cv2.BORDER_TRANSPARENT
            )

    def _shade(self, picture: Array, camera: Viewpoint, to_frame: Array) -> None:
        heading = math.atan2(camera.attitude[1, 0], camera.attitude[0, 0])
        shadow = Patch(_drone_shadow(), DRONE_M, tuple(camera.position[:2] - SUN * camera.position[2]), heading)
        left, top, right, bottom = _window(to_frame @ shadow.to_ground, picture)
        part = picture[top:bottom, left:right]
        if part.size:
            gains = np.full(part.shape[:2], 255, np.uint8)
            self._lay(
                gains, shadow, similarity(x=-left, y=-top) @ to_frame, self.focal_px / abs(camera.position[2])
            )
            part[:] = cv2.multiply(part, cv2.merge([gains] * 3) if part.ndim == 3 else gains, scale=1 / 255)


def _window(to_frame: Array, picture: Array) -> list[int]:
    """Return left, top, right and bottom of where a unit square shows in a picture."""
    size = picture.shape[1::-1]
    if (SQUARE @ to_frame[2, :2] + to_frame[2, 2]).min() <= 0:  # a corner is behind the camera
        return [0, 0, *size]
    corners = projected(to_frame, SQUARE)
    return np.array([corners.min(axis=0), corners.max(axis=0) + 2]).clip(0, size).astype(int).ravel().tolist()


def projected(homography: Array, points: Array) -> Array:
    seen = points @ homography[:, :2].T + homography[:, 2]
    return seen[:, :2] / seen[:, 2:]


def ground_of(photo: Path | None, random: np.random.Generator, colour: bool) -> list[Patch]:
    """Return generated farmland, or a part of an aerial photo, with fine grain added near the middle."""
    if photo is None:
        land = generate_landscape(np.full(2, 1.5 * GROUND_M), 0.06, Terrain.generate(0, 100, random), 0.3, random)
        picture = land.texture
    else:
        picture = Toner()(read_picture(photo))
    side = round(min(picture.shape[:2]) * (2 / 3 if photo is None else random.uniform(0.7, 1)))
    top, left = random.integers(np.array(picture.shape[:2]) - side + 1)
    wide = cv2.resize(
        picture[top : top + side, left : left + side], (GROUND_PX, GROUND_PX), interpolation=cv2.INTER_AREA
    )
    wide = wide if colour else cv2.cvtColor(wide, cv2.COLOR_RGB2GRAY)
    first = round(GROUND_PX * (1 - NEAR_GROUND_M / GROUND_M) / 2)
    near = cv2.resize(wide[first:-first, first:-first], (GROUND_PX, GROUND_PX), interpolation=cv2.INTER_CUBIC)
    grain = grain_noise(near.shape[:2], random)
    near = cv2.multiply(near, cv2.merge([grain] * 3) if colour else grain, scale=1 / 128)
    return [Patch(Frame(wide), GROUND_M), Patch(Frame(near), NEAR_GROUND_M)]


def cloth(random: np.random.Generator, colour: bool) -> Patch:
    weave = cv2.multiply(
        cv2.merge([grain_noise((256, 256), random)] * 3), np.append(random.uniform(0.3, 1.4, 3), 0)
    )
    return Patch(Frame(weave if colour else cv2.cvtColor(weave, cv2.COLOR_RGB2GRAY)), 1.0)


def printed(drawing: Array, size_m: float, colour: bool) -> Patch:
    grey = cv2.convertScaleAbs(drawing, None, (PAPER - INK) / 255, INK)
    return Patch(Frame(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB) if colour else grey), size_m * artwork.SHEET)


@lru_cache(4)
def printed_pad(pad: Pad, size_m: float, colour: bool) -> Patch:
    patch = printed(pad.draw(2048), size_m, colour)
    patch.picture.level(8)  # now, so that threads only read
    return patch


@cache
def _drone_shadow() -> Frame:
    """A body, four arms, and the thinner shade of turning rotors."""
    shadow, dark = np.full((256, 256), 255, np.uint8), round(255 * SHADE)
    for hub in ((62, 62), (62, 194), (194, 62), (194, 194)):
        cv2.circle(shadow, hub, 54, [215], cv2.FILLED)
        cv2.line(shadow, (128, 128), hub, [dark], 12)
    cv2.rectangle(shadow, (104, 92), (152, 164), [dark], cv2.FILLED)
    frame = Frame(cv2.GaussianBlur(shadow, (0, 0), 1.5))
    frame.level(6)
    return frame


def _smeared(picture: Array, smear_px: Array) -> Array:
    """Each halving of the smear doubles the number of copies that are averaged."""
    while np.abs(smear_px := smear_px / 2).max() >= 1:
        right, down = (min(max(round(step), -60), 60) for step in smear_px)
        rows, columns = (abs(down) + 1) // 2, (abs(right) + 1) // 2
        wider = cv2.copyMakeBorder(picture, rows, rows, columns, columns, cv2.BORDER_REPLICATE)
        one, other = (
            wider[max(way * down, 0) :, max(way * right, 0) :][: len(picture), : picture.shape[1]]
            for way in (1, -1)
        )
        picture = cv2.addWeighted(one, 0.5, other, 0.5, 0)
    return picture
