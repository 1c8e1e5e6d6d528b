"""Generates farmland with roads, houses, cars, trees and survey targets."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, product

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import resized, sample
from aerloom.simulation.structures import TO_SUN, Crown, Structure, block, vehicle
from aerloom.simulation.terrain import Terrain

PARCEL_M = 55
ROAD_M, LANE_M = 5, 1.3  # the latter from its middle
CAR_M = np.array([4.3, 1.8, 1.4])
TARGET_TEXELS = 24
MOST_TEXELS = 300_000_000
GRAIN_TEXELS = 768
FIELD_COLOURS = [(104, 130, 66), (140, 148, 80), (168, 150, 104), (128, 104, 80), (84, 116, 64), (184, 168, 112)]
ROOF_COLOURS = [(160, 78, 60), (92, 96, 106), (186, 184, 178), (120, 84, 70)]
CAR_COLOURS = [(200, 40, 40), (225, 225, 230), (40, 70, 150)]
LAWN, ASPHALT, PAINT, WALL, LEAVES = (
    (98, 132, 70),
    (118, 118, 122),
    (215, 215, 205),
    (205, 195, 175),
    (62, 98, 48),
)


@dataclass
class Landscape:
    """Places are metres east and north of its centre."""

    terrain: Terrain
    texel_m: float
    texture: Array  # the ground from above, with north up
    grain: Array  # a patch of roughness around 1, for everything that stands on it
    structures: list[Structure] = field(default_factory=list)
    roofs: list[Array] = field(default_factory=list)  # the (4, 3) corners of each
    targets: list[Array] = field(default_factory=list)
    roads: list[tuple[float, Array]] = field(default_factory=list)  # the offset, and the axes across and along

    @property
    def target_m(self) -> float:
        return TARGET_TEXELS * self.texel_m

    @cached_property
    def structure_centres(self) -> Array:
        return np.reshape([structure.hull.mean(axis=0) for structure in self.structures], (-1, 3))

    def to_texels(self, places: Array) -> Array:
        return places * [1, -1] / self.texel_m + (np.array(self.texture.shape[1::-1]) - 1) / 2

    def roughness(self, points: Array) -> Array:
        """Return the grain at (n, 3) points, the same from wherever they are seen."""
        x, y = ((points[:, :2] + points[:, 2:] * [0.6, 0.8]) / self.texel_m % GRAIN_TEXELS).T
        return sample(self.grain, x, y)

    def ground_samples(self) -> tuple[Array, Array]:
        """Return (n, 2) places on open ground beside the targets, and the mean colour of a target's area there."""
        places = np.reshape(self.targets, (-1, 3))[:, :2] + 1.5 * self.target_m
        corners = np.rint(self.to_texels(places) - (TARGET_TEXELS - 1) / 2).astype(int)
        colours = [self.texture[y : y + TARGET_TEXELS, x : x + TARGET_TEXELS].mean(axis=(0, 1)) for x, y in corners]
        return places, np.reshape(colours, (-1, 3))

    def fill(self, corners: Array, colour: tuple[int, ...] | Array) -> None:
        points = np.rint(self.to_texels(corners) * 16).astype(np.int32)
        cv2.fillConvexPoly(self.texture, points, np.asarray(colour).tolist(), cv2.LINE_AA, 4)


def generate_landscape(
    size_m: Array,
    texel_m: float,
    terrain: Terrain,
    built_share: float,
    random: np.random.Generator,
    house_m: float | None = None,
) -> Landscape:
    """`built_share` of the parcels have houses, 4 to 7 m or `house_m` high, and the others crops."""
    texel_m = max(texel_m, float(np.sqrt(size_m.prod() / MOST_TEXELS)))
    columns, rows = np.ceil(size_m / texel_m).astype(int).tolist()
    grain = grain_noise((GRAIN_TEXELS, GRAIN_TEXELS), random).astype(np.float32) / 128
    land = Landscape(terrain, texel_m, np.zeros((rows, columns, 3), np.uint8), grain)
    turn = random.uniform(0.2, 0.6)
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    count = int(np.hypot(*size_m) / 2 / PARCEL_M) + 2
    borders = [(np.arange(-count, count + 1) + random.uniform(-0.25, 0.25, 2 * count + 1)) * PARCEL_M for _ in axes]
    for ends in product(pairwise(borders[0]), pairwise(borders[1])):
        low, high = np.transpose(ends)
        if (np.abs((low + high) / 2 @ axes) < size_m / 2 + PARCEL_M).all():
            if random.random() < built_share:
                _build(land, low, high, axes, house_m, random)
            else:
                _plant(land, low, high, axes, random)
    for direction, lines in enumerate(borders):
        for offset in lines[::2]:
            _lay_road(land, offset, np.roll(axes, -direction, 0), size_m, random)
    _cast_shadows(land)
    cv2.multiply(land.texture, cv2.merge([grain_noise((rows, columns), random)] * 3), land.texture, 1 / 128)
    _paint_targets(land, size_m, random)
    return land


def grain_noise(shape: tuple[int, int], random: np.random.Generator) -> Array:
    """Return roughness at all scales, as uint8 around 128."""
    noise: Array = np.full((2, 2), 128, np.uint8)
    for shrink in (256, 96, 36, 13, 5, 2):
        size = (shape[0] // shrink + 2, shape[1] // shrink + 2)
        noise = resized(noise, size, cv2.INTER_CUBIC)
        spread = 6 if shrink > 13 else 13
        noise = cv2.addWeighted(noise, 1, random.integers(0, 2 * spread + 1, size, np.uint8), 1, -spread)
    return resized(noise, shape, cv2.INTER_CUBIC)


def _any_of(colours: list[tuple[int, int, int]], random: np.random.Generator) -> Array:
    return np.asarray(random.choice(colours))


def _rectangle(low: Array, high: Array, axes: Array) -> Array:
    return np.array([low, [high[0], low[1]], high, [low[0], high[1]]]) @ axes


def _plant(land: Landscape, low: Array, high: Array, axes: Array, random: np.random.Generator) -> None:
    colour = _any_of(FIELD_COLOURS, random) * random.uniform(0.9, 1.1)
    land.fill(_rectangle(low, high, axes), colour)
    if random.random() < 0.6:
        for start in np.arange(low[0] + 3, high[0] - 3, random.uniform(1.2, 2.5)):
            land.fill(
                _rectangle(np.array([start, low[1] + 3]), np.array([start + 0.5, high[1] - 3]), axes), colour * 0.86
            )
    for place in random.uniform(low, [high[0], low[1] + 2], (random.integers(4), 2)):
        _grow_tree(land, (place + [0, 5]) @ axes, random)


def _build(
    land: Landscape, low: Array, high: Array, axes: Array, house_m: float | None, random: np.random.Generator
) -> None:
    land.fill(_rectangle(low, high, axes), LAWN)
    turn = float(np.arctan2(axes[0, 1], axes[0, 0]))
    for shares in product((0.28, 0.72), repeat=2):
        place = (low + (high - low) * shares) @ axes
        if random.random() < 0.75:
            size_m = random.uniform([8, 7, house_m or 4], [13, 10, house_m or 7])
            faces = block(
                land.terrain.on_ground(place), size_m, turn, _any_of(ROOF_COLOURS, random), np.array(WALL)
            )
            land.structures += faces
            land.roofs.append(faces[-1].hull)
        else:
            _grow_tree(land, place, random)


def _grow_tree(land: Landscape, place: Array, random: np.random.Generator) -> None:
    radius_m = random.uniform(1.5, 3.2)
    centre = land.terrain.on_ground(place) + [0, 0, 1.3 * radius_m]
    land.structures.append(Crown(centre, radius_m, np.array(LEAVES) * random.uniform(0.85, 1.25)))


def _lay_road(land: Landscape, offset: float, axes: Array, size_m: Array, random: np.random.Generator) -> None:
    reach = np.hypot(*size_m) / 2
    land.roads.append((offset, axes))
    land.fill(
        _rectangle(np.array([offset - ROAD_M / 2, -reach]), np.array([offset + ROAD_M / 2, reach]), axes), ASPHALT
    )
    for start in np.arange(-reach, reach, 7):
        land.fill(_rectangle(np.array([offset - 0.1, start]), np.array([offset + 0.1, start + 2.5]), axes), PAINT)
        place = np.array([offset + LANE_M, start]) @ axes
        if random.random() < 0.1 and (np.abs(place) < size_m / 2).all():
            colour, turn = _any_of(CAR_COLOURS, random), float(np.arctan2(axes[1, 1], axes[1, 0]))
            land.structures += vehicle(land.terrain.on_ground(place), CAR_M, turn, colour)


def _cast_shadows(land: Landscape) -> None:
    shade = np.zeros(land.texture.shape[:2], np.uint8)
    for structure in land.structures:
        hull = structure.hull
        rises = np.maximum(hull[:, 2] - land.terrain.height(hull[:, :2]), 0)
        texels = np.rint(land.to_texels(hull[:, :2] - np.outer(rises, TO_SUN[:2] / TO_SUN[2]))).astype(np.int32)
        cv2.fillConvexPoly(shade, cv2.convexHull(texels), [1])
    cv2.copyTo(cv2.convertScaleAbs(land.texture, alpha=0.6), shade, land.texture)


def target_pattern(side: int) -> Array:
    """Return two by two squares, of 1 and -1."""
    signs = np.sign(np.arange(side) - (side - 1) / 2)
    return np.outer(signs, signs)


def _paint_targets(land: Landscape, size_m: Array, random: np.random.Generator) -> None:
    spacing_m = 9 * land.target_m
    for place in product(*(np.arange(-side / 2 + spacing_m, side / 2 - spacing_m, spacing_m) for side in size_m)):
        column, row = np.rint(land.to_texels(place + random.uniform(-1, 1, 2) * land.target_m)).astype(int)
        centre = (
            (np.array([column, row]) + (TARGET_TEXELS - 1) / 2 - land.to_texels(np.zeros(2)))
            * [1, -1]
            * land.texel_m
        )
        if (np.hypot(*(land.structure_centres[:, :2] - centre).T) > 9).all():
            patch = land.texture[row : row + TARGET_TEXELS, column : column + TARGET_TEXELS]
            patch[:] = (125 + 85 * target_pattern(TARGET_TEXELS))[..., None]
            land.targets.append(land.terrain.on_ground(centre))
