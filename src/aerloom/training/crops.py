"""Draws random views of pictures to learn from."""

from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred, resized
from aerloom.matching.picture import Picture

WIDEST_STEP = 5.0
FINEST_SHARE = 0.45  # of the views, which are at the pictures' own resolution


@dataclass(frozen=True)
class View:
    """A square of pixels, with points as x + iy."""

    centre: complex
    across: complex  # from one of its pixels to the next on the right
    mirrored: bool = False

    @classmethod
    def anywhere(cls, picture: Picture, side_px: int, random: np.random.Generator, upright: bool = False) -> View:
        """`upright` keeps what is up, such as a sky or the sides that face a radar, where it is."""
        widest = np.clip(picture.extent / side_px, 1, WIDEST_STEP)
        step = widest ** max(random.uniform(-FINEST_SHARE / (1 - FINEST_SHARE), 1), 0)
        size = np.array(picture.window.shape[::-1])
        margin = np.minimum(0.45 * side_px * step, size / 2)
        centre = (random.choice(picture.known) + random.uniform(-4, 4, 2)).clip(margin, size - margin)
        turn = 0 if upright else random.uniform(-np.pi, np.pi)
        return cls(complex(*centre), step * np.exp(1j * turn), random.random() < 0.5)

    def moved(self, shift: complex = 0, factor: complex = 1) -> View:
        """Return the view in which the content is shifted by so many of its pixels, after a turn and zoom."""
        across = self.across / factor
        return View(self.centre - across * (-shift.conjugate() if self.mirrored else shift), across, self.mirrored)

    def of(self, picture: Picture, side_px: int, matrix: Array | None = None) -> Array:
        """`matrix` takes each pixel, counted from the middle, to the one that it shows instead."""
        line = np.arange(side_px, dtype=np.float32) - (side_px - 1) / 2
        x, y = line, line[:, None]
        if matrix is not None:
            x, y, depth = (a * x + b * y + c for a, b, c in matrix.tolist())
            x, y = x / depth, y / depth
        places = complex(self.centre) + complex(self.across) * ((-x if self.mirrored else x) + 1j * y)
        return picture.at(places.real, places.imag, abs(self.across), cv2.INTER_CUBIC)


def degraded(grey: Array, random: np.random.Generator, most_blur_px: float, most_noise: float) -> Array:
    """Return the image with, most of the time, some blur and noise. Both are mostly slight."""
    blur, noise = np.maximum(random.uniform(-0.4, 1, 2), 0) ** 1.5 * [most_blur_px, most_noise]
    grey = blurred(grey, blur) if blur > 0.3 else grey
    return grey + np.float32(noise) * random.standard_normal(grey.shape, np.float32)


def retoned(grey: Array, random: np.random.Generator, inverted_share: float = 0) -> Array:
    """Return the image as another exposure, lens and sensor might give it."""
    power, contrast = np.exp(random.normal(0, 0.3)), np.exp(random.uniform(-0.6, 0.3))
    grey = 255 * cv2.pow(grey.clip(1, 255) / 255, power)
    grey = (grey - 128) * float(-contrast if random.random() < inverted_share else contrast)
    grey += 128 + random.uniform(-25, 25)
    if random.random() < 0.15:
        grey = blurred(grey, random.uniform(0.5, 1.3))
    if random.random() < 0.15:
        grey += random.uniform(0, 6) * random.standard_normal(grey.shape, np.float32)
    return grey.clip(1, 255)


def disguised(grey: Array, elsewhere: Array, random: np.random.Generator) -> Array:
    """Return the image as another season or band might give it: its tones in another order, and parts replaced."""
    if not np.isfinite(grey).any():
        return grey
    middle, spread = np.nanmean(grey), np.nanstd(grey) + 1
    curve = np.cumsum(random.normal(0.6, 1, 7))
    toned = np.interp((grey - middle) / spread, np.linspace(-3, 3, 7), curve - curve[3]).astype(np.float32)
    foreign = np.nan_to_num((elsewhere - middle) / spread)
    share = resized(random.beta(0.6, 1.2, (5, 5)).astype(np.float32), grey.shape)
    return middle + spread * (toned + share * (foreign - blurred(foreign, 12) - toned))
