"""Chooses the photo that shows each cell, so that the borders run where the photos agree.

Each cell starts with the photo that sees it best. The border of every two neighbours is then moved to the
minimum cut through the cells that both see nearly as well, which leads it around roofs, trees and cars.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred, local_mean
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.colour import has_exposure, log_of
from aerloom.mosaicking.views import UNSEEN, Lattice, View
from aerloom.runtime.workers import Workers

NOBODY = -1
LEEWAY = 0.35  # how much worse than the best view a photo may be and still take a cell
OBSTACLE_RADIUS_CELLS = 3
# The price of cutting past one cell, in which a plain length counts 1.
DIFFERENCE_PRICE = 60.0  # per unit of logarithm
OBSTACLE_PRICE = 15.0
DETOUR_PRICE = 2.0  # at the end of the leeway
PASSES = 2
SHORTEST_BORDER_CELLS = 6

Pair = tuple[int, int]


@dataclass(frozen=True)
class Seams:
    owners: Canvas  # the number of the view that shows each cell, or NOBODY
    regions: list[Window]  # around each view's cells; empty for a view that is not shown


def route_seams(views: list[View], obstacles: Array, lattice: Lattice, workers: Workers) -> Seams:
    owners, lowest = Canvas(NOBODY, np.int32), Canvas(UNSEEN, np.float32)
    for number, view in enumerate(views):
        better = view.cost < lowest[view.window]
        lowest.paint(view.window, view.cost, better)
        owners.paint(view.window, np.broadcast_to(np.int32(number), better.shape), better)
    cutter = _Cutter(views, owners, lowest, np.rint(lattice.to_cells(obstacles)).astype(int))

    lengths: dict[Pair, int] = {}
    for attempt in range(PASSES):
        # A cut can hand a border to a pair that had none, or a much shorter one, when it was their turn.
        borders = _borders(owners, views)
        due = [
            pair
            for pair, length in borders.items()
            if length > 1.2 * lengths.get(pair, 0) + SHORTEST_BORDER_CELLS
        ]
        stage = "Routing seams" if attempt == 0 else "Refining seams"
        lengths |= dict(workers.counted(stage, _cut_all(cutter, due, workers), len(due)))
    return Seams(
        owners, [view.window.where(owners[view.window] == number) for number, view in enumerate(views)]
    )


def _borders(owners: Canvas, views: list[View]) -> dict[Pair, int]:
    """Return the length of the border between each two views that touch."""
    lengths = {}
    for number, view in enumerate(views):
        labels = owners[view.window]
        beside = _touching(labels == number) & (labels > number)
        for other, length in zip(*np.unique(labels[beside], return_counts=True), strict=True):
            lengths[number, int(other)] = int(length)
    return dict(sorted(lengths.items(), key=lambda item: -item[1]))


def _touching(mask: Array) -> Array:
    return cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


@dataclass(frozen=True)
class _Cutter:
    views: list[View]
    owners: Canvas
    lowest: Canvas
    obstacles: Array  # (k, 2) cells

    def __call__(self, pair: Pair) -> tuple[Window, Array, Array]:
        """Return a window, its cells that the pair may trade, and which of its cells go to the first."""
        first, second = (self.views[number] for number in pair)
        shared = first.window & second.window
        labels = self.owners[shared]
        costs = [view.cost[shared.within(view.window)] for view in (first, second)]
        held = [labels == number for number in pair]
        free = (held[0] | held[1]) & (np.maximum(*costs) < self.lowest[shared] + LEEWAY)
        window = shared.where(free)
        if not window or not (_touching(held[0]) & held[1]).any():
            return shared, np.zeros_like(free), held[0]
        window = window.grown(1) & shared
        part = window.within(shared)
        free, held = free[part], [mask[part] for mask in held]
        imbalance = np.subtract(
            costs[0][part], costs[1][part], out=np.zeros(free.shape, np.float32), where=free
        )
        prices = (
            1
            + DIFFERENCE_PRICE * _difference(first, second, window)
            + DETOUR_PRICE * (imbalance / LEEWAY) ** 2
        )
        prices += OBSTACLE_PRICE * self._obstacles_in(window)
        return (
            window,
            free,
            _minimum_cut(prices * (held[0] | held[1]), held[0] & ~free, held[1] & ~free, free, held[0]),
        )

    def _obstacles_in(self, window: Window) -> Array:
        columns, rows = (self.obstacles - [window.left, window.top]).T
        inside = (columns >= 0) & (rows >= 0) & (rows < window.shape[0]) & (columns < window.shape[1])
        marks = np.zeros(window.shape, np.uint8)
        marks[rows[inside], columns[inside]] = 1
        return cv2.dilate(
            marks, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * OBSTACLE_RADIUS_CELLS + 1,) * 2)
        )


def _cut_all(cutter: _Cutter, pairs: list[Pair], workers: Workers) -> Iterator[tuple[Pair, int]]:
    """Cut the pairs, yielding each with its new border's length. Pairs that share no view are cut at once."""
    while pairs:
        busy: set[int] = set()
        batch, later = [], []
        for pair in pairs:
            if busy.isdisjoint(pair):
                busy.update(pair)
                batch.append(pair)
            else:
                later.append(pair)
        for pair, (window, free, to_first) in zip(
            batch, list(workers.stream(cutter, batch, ahead=16)), strict=True
        ):
            cutter.owners.paint(window, np.where(to_first, *np.int32(pair)), free)
            labels = cutter.owners[window]
            yield pair, int(np.count_nonzero(_touching(labels == pair[0]) & (labels == pair[1])))
        pairs = later


def _difference(first: View, second: View, window: Window) -> Array:
    """How unlike two views are at each cell, apart from the smooth part that blending removes."""
    ours, theirs = (view.pixels[window.within(view.window)] for view in (first, second))
    if has_exposure(first):
        difference = log_of(ours) - log_of(theirs)
    else:
        difference = np.nan_to_num(
            (ours.astype(np.float32) - theirs) / (4 * np.nanstd(ours, dtype=np.float32) + 1e-9)
        )
    seen = np.maximum(*(view.cost[window.within(view.window)] for view in (first, second))) < UNSEEN
    difference -= local_mean(difference, seen.astype(np.float32), 12)
    bands = difference.shape[2]
    # Widened, because blending mixes the photos for about a cell on either side of a seam.
    return blurred(
        cv2.dilate(np.abs(difference) @ np.full(bands, 1 / bands, np.float32), np.ones((3, 3))), 0.7
    )


def _minimum_cut(prices: Array, first_only: Array, second_only: Array, free: Array, as_held: Array) -> Array:
    """Return the cells on the first side of the cheapest cut through the free cells."""
    if not (first_only.any() and second_only.any()):
        return np.full(free.shape, first_only.any()) if (first_only | second_only).any() else as_held
    # OpenCV prices a cell at 1 plus the squared difference of two images; these two make that our price.
    image = np.zeros((*prices.shape, 3), np.float32)
    blank = image.copy()
    image[..., 0] = np.sqrt(50 * prices)
    masks = [(only | free).astype(np.uint8) for only in (first_only, second_only)]
    finder = cv2.detail.GraphCutSeamFinder("COST_COLOR", 1e7, 0)
    return finder.find([image, blank], [(0, 0), (0, 0)], masks)[0].get() > 0  # type: ignore[arg-type]
