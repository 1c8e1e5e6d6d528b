"""What a pad looks like: its edges, as they show at each size."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.peaks import vertex
from aerloom.geometry.sampling import sample
from aerloom.landing.artwork import SHEET

SIZES_PER_OCTAVE, SMALLEST_PX = 3, 14
BLUR_PX = 0.7  # of a sharp camera
FAINTEST = 0.15  # of the strong edges
MOST_EDGES = 6000


class Edges(NamedTuple):
    """Points in a random order, so that the first few are spread over all the pad."""

    places: Array  # (n, 2), in pad sizes
    normals: Array  # (n, 2), towards the light side
    slopes: Array  # grey levels per pixel
    optional: Array

    def pick(self, which: Array) -> Edges:
        return Edges(*(column.take(which, axis=0) for column in self))


class Look:
    def __init__(self, drawing: Array, outline: Array, optional_within: float = 0) -> None:
        """`drawing` is grey and `SHEET` pad sizes wide. Edges count inside the outline and on it."""
        self._drawing, self._outline, self._optional_within = drawing, outline, optional_within
        self._edges: dict[int, Edges] = {}
        self._size_px = len(drawing) / SHEET

    def edges(self, size_px: float) -> Edges:
        step = round(SIZES_PER_OCTAVE * math.log2(self._size_px / min(max(size_px, SMALLEST_PX), self._size_px)))
        if step not in self._edges:
            self._edges[step] = self._traced(round(len(self._drawing) / 2 ** (step / SIZES_PER_OCTAVE)))
        return self._edges[step]

    def _traced(self, side: int) -> Edges:
        small: Array = cv2.resize(self._drawing, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
        small = cv2.GaussianBlur(small, (5, 5), BLUR_PX)
        across, down = (cv2.Scharr(small, cv2.CV_32F, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
        slopes = cv2.magnitude(across, down)
        inside: Array = np.zeros((side, side), np.uint8)
        cv2.fillConvexPoly(inside, np.rint((self._outline / SHEET + 0.5) * side - 0.5).astype(np.int32), [255])
        inside = cv2.dilate(inside, np.ones((5, 5), np.uint8))
        least = max(FAINTEST * cv2.minMaxLoc(slopes, inside)[1], 1)
        y, x = np.divmod(np.flatnonzero((slopes > least) & (inside > 0)), side)
        peaks = slopes[y, x]
        normals = np.column_stack([across[y, x], down[y, x]]) / peaks[:, None]
        before, after = (sample(slopes, x + way * normals[:, 0], y + way * normals[:, 1]) for way in (-1, 1))
        places = (np.column_stack([x, y]) + normals * vertex(before, peaks, after)[:, None] + 0.5) / side * SHEET
        places -= SHEET / 2
        edges = Edges(
            places.astype(float), normals.astype(float), peaks, np.hypot(*places.T) < self._optional_within
        )
        crests = np.flatnonzero((peaks > before) & (peaks >= after))
        return edges.pick(np.random.default_rng(0).permutation(crests)[:MOST_EDGES])
