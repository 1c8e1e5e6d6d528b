"""What stands on the ground, as heights above it, fused from the dense matches of many pairs."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.relief import Relief
from aerloom.geometry.sampling import blurred, nearest_known
from aerloom.geometry.windows import Blocks, Canvas, Window, blocks_in
from aerloom.kept import Kept
from aerloom.mosaicking.carving import carved
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.stereo import Eye, choose_pairs, measure_pair, pictures_of
from aerloom.runtime.workers import Workers

SMALLEST_SIDE_PX, LARGEST_SIDE_PX = 400, 720
CELL_PX = 1.6
# Of the flying height: how far past the tie points the search goes, how high at least, and how high at most.
SPARE_DEPTH, LEAST_HEADROOM, MOST_HEADROOM = 0.04, 0.22, 0.6
CONTEXT_CELLS = 24
CARVING_PHOTOS = 8
FILLED_CELLS, LEAST_KNOWN_SHARE = 12, 0.12
AGREEING_CELLS = 3.0
ROUGHNESS_CELLS = 2.0  # differences of height up to this are smoothed as noise

_Sight = tuple[Placement, Kept[tuple[Array, Array]]]  # what makes an `Eye`


@dataclass(frozen=True)
class _Patch:
    window: Window
    rises: Kept[Array]  # float16 cells above the ground; NaN where unknown


def with_relief(placements: list[Placement], tie_points: Array, workers: Workers) -> list[Placement]:
    """The placements are those of one group."""
    photo_side = np.median(
        [max(placement.shot.photo.width, placement.shot.photo.height) for placement in placements]
    )
    side_px = int(min(np.clip(photo_side / 2.2, SMALLEST_SIDE_PX, LARGEST_SIDE_PX), photo_side))
    cell_m = CELL_PX * float(np.median([placement.footprint_m for placement in placements])) / side_px
    pictures = workers.share("Reading for the surface", partial(_picture, side_px), [at.shot for at in placements])
    sights, ties = list(zip(placements, pictures, strict=True)), KDTree(tie_points[:, :2])

    def pair_job(pair: tuple[int, int]) -> tuple[list[_Sight], tuple[float, float]]:
        left, right = (placements[number] for number in pair)
        middle = (left.outline.mean(axis=0) + right.outline.mean(axis=0)) / 2
        near = tie_points[ties.query_ball_point(middle, 0.6 * left.footprint_m), 2]
        return [sights[number] for number in pair], _search_range(left, near)

    pairs = list(workers.stream(pair_job, sorted(choose_pairs(placements))))
    patches_at: dict[tuple[int, int], list[_Patch]] = defaultdict(list)
    for patch in filter(None, workers.share("Matching densely", partial(_measured, cell_m), pairs)):
        for block in patch.window.in_blocks(Canvas.BLOCK).cells():
            patches_at[block].append(patch)
    windows = [Window.of_block(*block, Canvas.BLOCK) for block in patches_at]
    jobs = list(zip(windows, patches_at.values(), strict=True))
    fused = dict(zip(patches_at, workers.share("Fusing heights", _fused, jobs), strict=True))
    middles = KDTree([placement.outline.mean(axis=0) for placement in placements])

    def block_job(window: Window) -> tuple[Window, Blocks, list[_Sight]]:
        ranks = range(1, min(CARVING_PHOTOS, len(sights)) + 1)
        near = middles.query(window.corners.mean(axis=0) * [cell_m, -cell_m], ranks)[1]
        return window, blocks_in(fused, window.grown(CONTEXT_CELLS)), [sights[number] for number in near]

    rises = workers.share("Straightening walls", partial(_finished, cell_m), list(map(block_job, windows)))
    relief = Relief(cell_m, workers.shelve(dict(zip(patches_at, rises, strict=True))))
    return [replace(placement, relief=relief) for placement in placements]


def _picture(side_px: int, shot: Shot) -> Kept[tuple[Array, Array]]:
    return Kept(pictures_of(shot, side_px))


def _eyes(sights: list[_Sight]) -> list[Eye]:
    return [Eye(placement, *pictures.get()) for placement, pictures in sights]


def _measured(cell_m: float, job: tuple[list[_Sight], tuple[float, float]]) -> _Patch | None:
    left, right = _eyes(job[0])
    return _patch(measure_pair(left, right, job[1]), left.placement, cell_m)


def _finished(cell_m: float, job: tuple[Window, Blocks, list[_Sight]]) -> Kept[Array]:
    window, fused, sights = job
    around = window.grown(CONTEXT_CELLS)
    rises = carved(_tidied(Canvas(np.nan, np.float32, kept=fused)[around]), around, cell_m, _eyes(sights))
    return Kept((rises[window.within(around)] * cell_m).astype(np.float32))


def _search_range(placement: Placement, tie_heights: Array) -> tuple[float, float]:
    flying_m, ground = placement.height_m, placement.surface.at(*placement.outline.T)
    known = np.concatenate([tie_heights, ground])
    high = max(np.quantile(known, 0.998) + SPARE_DEPTH * flying_m, np.median(known) + LEAST_HEADROOM * flying_m)
    ceiling = placement.camera.position[2] - (1 - MOST_HEADROOM) * flying_m
    return float(np.quantile(known, 0.01) - SPARE_DEPTH * flying_m), float(min(high, ceiling))


def _patch(points: Array, placement: Placement, cell_m: float) -> _Patch | None:
    if not len(points):
        return None
    columns, rows = np.rint(points[:, 0] / cell_m).astype(int), np.rint(points[:, 1] / -cell_m).astype(int)
    window = Window(int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)
    tops = np.full(window.shape, -np.inf)
    np.maximum.at(tops.ravel(), (rows - window.top) * window.shape[1] + columns - window.left, points[:, 2])
    east, south = (
        np.arange(window.left, window.right) * cell_m,
        np.arange(window.top, window.bottom)[:, None] * cell_m,
    )
    rises = (tops - placement.surface.at(east, -south)) / cell_m
    return _Patch(window, Kept(np.where(tops > -np.inf, rises, np.nan).astype(np.float16)))


def _fused(job: tuple[Window, list[_Patch]]) -> Kept[Array]:
    """Take the highest value that pairs agree on, since nothing is seen through a roof."""
    window, patches = job
    stack = np.full((len(patches), *window.shape), np.nan, np.float32)
    for layer, patch in zip(stack, patches, strict=True):
        shared = window & patch.window
        layer[shared.within(window)] = patch.rises.get()[shared.within(patch.window)]
    stack.sort(axis=0)
    stack = stack[: max(np.isfinite(stack).any(axis=(1, 2)).sum(), 1)]
    support = np.array([(np.abs(stack - layer) < AGREEING_CELLS).sum(axis=0, dtype=np.uint8) for layer in stack])
    most = support.max(axis=0)
    highest = np.where(support >= np.maximum(0.6 * most, np.minimum(most, 2)), stack, -np.inf).max(axis=0)
    agreeing = np.abs(stack - highest) < 1.5 * AGREEING_CELLS
    with np.errstate(invalid="ignore"):
        rises = np.where(agreeing, stack, 0).sum(axis=0) / agreeing.sum(axis=0, dtype=np.float32)
    # Where other pairs could have confirmed a lone value and did not, it is believed only on the ground.
    is_doubted = (most < 2) & touching(most >= 2, FILLED_CELLS) & (np.abs(rises) > AGREEING_CELLS)
    is_doubted |= (most < 3) & (rises < -2 * AGREEING_CELLS)  # the ground was fitted to the lowest tie points
    return Kept(np.where(is_doubted, np.nan, rises).astype(np.float32))


def _tidied(rises: Array) -> Array:
    if np.isnan(rises).all():
        return np.zeros_like(rises)
    known = np.isfinite(rises)
    rises, distances = nearest_known(rises, known)
    # A few values in a wide gap, such as water, are not enough to lift it off the ground.
    rises *= np.clip(blurred(known.astype(np.float32), FILLED_CELLS / 2) / LEAST_KNOWN_SHARE - 1, 0, 1)
    # A gap beside a wall is ground that the wall hid, so it takes the lower side's height.
    rises = np.where(distances > 1.5, cv2.erode(rises, np.ones((7, 7), np.uint8)), rises)
    return cv2.bilateralFilter(cv2.medianBlur(rises, 5), 9, ROUGHNESS_CELLS, 3)
