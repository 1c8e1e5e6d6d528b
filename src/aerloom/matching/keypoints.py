"""Keypoints, and what all ways of finding them share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.graphs import ranks_within
from aerloom.geometry.lens import pixels_to_frame

CELLS_ACROSS = 14


@dataclass(frozen=True)
class Keypoints:
    points: Array  # (n, 2) float32: pixels from a detector, then frame coordinates (see geometry.lens)
    descriptors: Array  # (n, length) int8, vectors of length 127
    dark: Array  # (n,) bool; a dark spot never matches a bright one

    def subset(self, kept: Array | slice) -> Keypoints:
        return Keypoints(self.points[kept], self.descriptors[kept], self.dark[kept])


@dataclass(frozen=True)
class Detector:
    detect: Callable[[Array, int], Keypoints]  # at most so many in a grey image, the best first
    has_pyramid: bool = False  # whether it looks at several scales by itself
    require: Callable[[], object] = object  # raises InputError if it cannot run here


@dataclass(frozen=True)
class Finder:
    detector: Detector
    enhance: Callable[[Array], Array] | None = None

    def find(self, pixels: Array, grey: Array, sides_px: Sequence[int], count: int) -> Keypoints:
        return find_keypoints(self.enhance(pixels) if self.enhance else grey, sides_px, count, self.detector)


def find_keypoints(grey: Array, sides_px: Sequence[int], count: int, detector: Detector) -> Keypoints:
    """Find up to `count` keypoints, shared by area among copies of the image with the given long sides."""
    sides_px = [max(sides_px)] if detector.has_pyramid else sides_px
    area = sum(side**2 for side in sides_px)
    levels = [_at_side(grey, side, count * side**2 // area, detector) for side in sides_px]
    return Keypoints(*(np.concatenate(parts) for parts in zip(*levels, strict=True)))


def _at_side(grey: Array, side_px: int, count: int, detector: Detector) -> tuple[Array, Array, Array]:
    height, width = grey.shape
    zoom = side_px / max(height, width)
    size = round(width * zoom), round(height * zoom)
    if zoom != 1:
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    found = detector.detect(grey, count)
    unzoomed = (found.points + 0.5) * np.divide((width, height), size) - 0.5
    return pixels_to_frame(unzoomed, width, height).astype(np.float32), found.descriptors, found.dark


def spread_out(columns: Array, rows: Array, strengths: Array, side_px: int, count: int) -> Array:
    """Return the indexes of `count` whole pixels: the strongest of each cell of a grid, then the next ones."""
    cell_px = side_px // CELLS_ACROSS + 1
    ranks = ranks_within((rows // cell_px * CELLS_ACROSS + columns // cell_px).astype(np.int16), strengths)
    return np.argsort(ranks.astype(np.int16), kind="stable")[:count]


def quantised(descriptors: Array) -> Array:
    return np.rint(descriptors * (127 / (np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-9))).astype(
        np.int8
    )
