"""Proposes rough warps in rounds, from the likeliest and cheapest to the most thorough."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.transforms import shrinking, similarity_matrix
from aerloom.geometry.windows import Window
from aerloom.matching.keypoints import Keypoints
from aerloom.matching.matches import match_keypoints
from aerloom.registration.picture import Picture
from aerloom.registration.probing import Pair
from aerloom.registration.search import search, step_for
from aerloom.registration.warp import Warp
from aerloom.runtime.limits import MIN_RASTER_SIDE_PX

KEYPOINT_SIDE_PX, KEYPOINT_RATIO = 400, 0.95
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


def keypoint_starts(find: Callable[[Array], Keypoints], pair: Pair, zooms: Sequence[float]) -> Iterator[list[Warp]]:
    """Match keypoints, with the moving image shrunk by each of `zooms` for those that have no scale of their own."""
    smaller, larger = sorted([pair.reference.extent, pair.moving.extent])
    step = max(smaller / KEYPOINT_SIDE_PX, larger / PROJECTED_SIDE_PX, 1)
    ours = find(pair.reference.shrunk(step))
    for zoom in zooms:
        theirs = find(pair.moving.shrunk(step * zoom))
        keys = match_keypoints(ours, theirs, KEYPOINT_RATIO)
        if len(keys) >= 4:
            matrix, _ = cv2.estimateAffinePartial2D(
                ours.points[keys[:, 0]], theirs.points[keys[:, 1]], ransacReprojThreshold=4, maxIters=20_000
            )
            if matrix is not None and 0.1 < np.hypot(*matrix[0, :2]) < 10:
                yield [
                    Warp(shrinking(step * zoom) @ np.vstack([matrix, [0, 0, 1]]) @ np.linalg.inv(shrinking(step)))
                ]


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
    projected = Pair(pair.reference, Picture.of(np.nan_to_num(values.clip(1, 255)).astype(np.uint8)))
    placing = shrinking(step) @ similarity_matrix(1, complex(window.left, window.top))
    as_located = partial(search, pair.reference, projected.moving, -np.log([step]), turns=np.zeros(1))
    shifted = [[Warp(matrix) for side_px in (USUAL_PX, 2 * USUAL_PX) for matrix in as_located(side_px)]]
    for starts in chain(shifted, widen(projected)):
        yield [located.after(placing @ start.matrix) for start in starts]
