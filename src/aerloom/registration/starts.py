"""Proposes rough warps in rounds, from the likeliest and cheapest to the most thorough."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.transforms import shrinking, similarity_matrix, transformed
from aerloom.geometry.windows import Window
from aerloom.matching.matches import Matcher
from aerloom.matching.picture import Picture
from aerloom.registration.probing import Pair
from aerloom.registration.search import search, step_for
from aerloom.registration.warp import Warp
from aerloom.runtime.limits import MIN_RASTER_SIDE_PX

KEYPOINT_RATIO = 0.95
MOST_SIDES = 3.75  # how many times as wide as the smaller image the larger is matched
PROJECTED_SIDE_PX = 1500
WIDEST_SCALE = 2.5
QUICK_PX, USUAL_PX, FINE_PX = 44, 60, 84  # the thumbnails' sides
SIMILAR_GROUND = 1.2


def searched_starts(pair: Pair) -> Iterator[list[Warp]]:
    """Most pairs cover about the same ground or have about the same pixel size, and many are upright."""
    same_ground, widest = np.log(pair.moving.extent / pair.reference.extent), np.log(WIDEST_SCALE)

    def found(side_px: int, middle: float, reach: float, turns: Array | None = None) -> list[Warp]:
        step = step_for(side_px)
        scales = middle + step * np.arange(-round(reach / step), round(reach / step) + 1)
        return [Warp(matrix) for matrix in search(pair.reference, pair.moving, scales, side_px, turns)]

    yield found(USUAL_PX, 0, 0)
    yield found(USUAL_PX, same_ground, np.log(SIMILAR_GROUND))
    yield found(FINE_PX, 0, widest, step_for(FINE_PX) * np.array([-1, 0, 1]))
    yield found(QUICK_PX, 0, widest)
    yield found(FINE_PX, same_ground, np.log(SIMILAR_GROUND))
    yield found(USUAL_PX, 0, widest)


@dataclass(frozen=True)
class MatchedStarts:
    """Starts from matched points. What a matcher does not bridge by itself is tried on the moving image in turn."""

    matcher_of: Callable[[Array], Matcher]
    zooms: Sequence[float] = (1,)
    turns: int = 1
    side_px: int = 400

    def __call__(self, pair: Pair) -> Iterator[list[Warp]]:
        smaller, larger = sorted([pair.reference.extent, pair.moving.extent])
        matcher_at = lru_cache(maxsize=1)(lambda step: self.matcher_of(pair.reference.shrunk(step)))
        for zoom in self.zooms:
            widest = max(larger, pair.moving.extent / zoom)
            step = max(smaller / self.side_px, widest / (MOST_SIDES * self.side_px), 1)
            match, moving, found = matcher_at(step), pair.moving.shrunk(step * zoom), []
            for turn in np.linspace(0, 2 * np.pi, self.turns, endpoint=False):
                image, placing = _turned(moving, turn)
                if fitted := _similarity(*match(image)):
                    matrix = shrinking(step * zoom) @ placing @ fitted[1] @ np.linalg.inv(shrinking(step))
                    found.append((fitted[0], Warp(matrix)))
            if found:
                yield [warp for _, warp in sorted(found, key=lambda entry: -entry[0])]


def _turned(image: Array, turn: float) -> tuple[Array, Array]:
    """Also return the matrix from the turned image's pixels to the original's."""
    if not turn:
        return image, np.eye(3)
    window = Window.around(
        transformed(similarity_matrix(np.exp(-1j * turn)), Window(0, 0, *image.shape[::-1]).corners)
    )
    placing = similarity_matrix(np.exp(1j * turn)) @ similarity_matrix(1, complex(window.left, window.top))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, placing[:2], window.shape[::-1], flags=flags, borderValue=[np.nan]), placing


def _similarity(ours: Array, theirs: Array) -> tuple[int, Array] | None:
    """Return how many matches agree, by RANSAC, and the matrix that is fitted to those."""
    if len(ours) < 4:
        return None
    matrix, agreeing = cv2.estimateAffinePartial2D(
        ours.astype(np.float32), theirs.astype(np.float32), ransacReprojThreshold=4, maxIters=20_000
    )
    if matrix is None or not 0.1 < np.hypot(*matrix[0, :2]) < 10:
        return None
    return int(agreeing.sum()), np.vstack([matrix, [0, 0, 1]])


def located_starts(
    pair: Pair, located: Warp, widen: Callable[[Pair], Iterator[list[Warp]]]
) -> Iterator[list[Warp]]:
    """Try the georeferencing as it is, and then search the moving image as that puts it on the reference's grid."""
    yield [located]
    footprint = Window.around(located.to_reference(pair.moving.known)).grown(4)
    nearby = footprint & pair.reference.window.grown(max(pair.reference.window.shape))
    window, zoom = nearby or footprint, located.zoom_at((nearby or footprint).corners.mean(axis=0))
    step = max(int(1 / zoom), max(window.shape) // PROJECTED_SIDE_PX + 1)
    window = window.in_blocks(step)
    values = pair.moving_image(located, zoom, window, step)
    if np.isfinite(values).sum() < MIN_RASTER_SIDE_PX**2 / 4:
        return
    projected = Pair(pair.reference, Picture.of_values(values))
    placing = shrinking(step) @ similarity_matrix(1, complex(window.left, window.top))
    as_located = partial(search, pair.reference, projected.moving, -np.log([step]), turns=np.zeros(1))
    shifted = [[Warp(matrix) for side_px in (USUAL_PX, 2 * USUAL_PX) for matrix in as_located(side_px)]]
    for starts in chain(shifted, widen(projected)):
        yield [located.after(placing @ start.matrix) for start in starts]
