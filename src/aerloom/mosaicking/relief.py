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
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.carving import carved
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.stereo import Eye, choose_pairs, measure_pair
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


@dataclass(frozen=True)
class _Patch:
    window: Window
    rises: Array  # float16 cells above the ground; NaN where unknown


def with_relief(placements: list[Placement], tie_points: Array, workers: Workers) -> list[Placement]:
    """The placements are those of one group."""
    photo_side = np.median(
        [max(placement.shot.photo.width, placement.shot.photo.height) for placement in placements]
    )
    side_px = int(min(np.clip(photo_side / 2.2, SMALLEST_SIDE_PX, LARGEST_SIDE_PX), photo_side))
    cell_m = CELL_PX * float(np.median([placement.footprint_m for placement in placements])) / side_px
    eyes = workers.map("Reading for the surface", partial(Eye.of, side_px=side_px), placements)
    ties = KDTree(tie_points[:, :2])

    def measure(pair: tuple[int, int]) -> _Patch | None:
        left, right = (eyes[number] for number in pair)
        middle = (left.placement.outline.mean(axis=0) + right.placement.outline.mean(axis=0)) / 2
        near = tie_points[ties.query_ball_point(middle, 0.6 * left.placement.footprint_m), 2]
        return _patch(measure_pair(left, right, _search_range(left.placement, near)), left.placement, cell_m)

    patches_at: dict[tuple[int, int], list[_Patch]] = defaultdict(list)
    for patch in filter(None, workers.map("Matching densely", measure, sorted(choose_pairs(placements)))):
        for block in patch.window.in_blocks(Canvas.BLOCK).cells():
            patches_at[block].append(patch)
    fused, rises = Canvas(np.nan, np.float32), Canvas(0, np.float32)
    windows = [Window.of_block(*block, Canvas.BLOCK) for block in patches_at]
    jobs = list(zip(windows, patches_at.values(), strict=True))
    for window, values in zip(windows, workers.map("Fusing heights", lambda job: _fused(*job), jobs), strict=True):
        fused.put(window, values)
    middles = KDTree([placement.outline.mean(axis=0) for placement in placements])

    def finish(window: Window) -> Array:
        around = window.grown(CONTEXT_CELLS)
        near = middles.query(
            window.corners.mean(axis=0) * [cell_m, -cell_m], range(1, min(CARVING_PHOTOS, len(eyes)) + 1)
        )[1]
        return carved(_tidied(fused[around]), around, cell_m, [eyes[number] for number in near])[
            window.within(around)
        ]

    for window, values in zip(windows, workers.map("Straightening walls", finish, windows), strict=True):
        rises.put(window, values * cell_m)
    return [replace(placement, relief=Relief(cell_m, rises)) for placement in placements]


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
    return _Patch(window, np.where(tops > -np.inf, rises, np.nan).astype(np.float16))


def _fused(window: Window, patches: list[_Patch]) -> Array:
    """Take the highest value that pairs agree on, since nothing is seen through a roof."""
    stack = np.full((len(patches), *window.shape), np.nan, np.float32)
    for layer, patch in zip(stack, patches, strict=True):
        shared = window & patch.window
        layer[shared.within(window)] = patch.rises[shared.within(patch.window)]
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
    return np.where(is_doubted, np.nan, rises)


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
