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
# How much worse than the best view a photo may be and still take a cell.
NARROW_LEEWAY, WIDE_LEEWAY = 0.08, 0.4
OBSTACLE_RADIUS_CELLS = 3
HIDING_TEXTURE = 0.02
# Prices per cell, in which a plain length of seam counts 1.
DIFFERENCE_PRICE = 60.0  # per unit of logarithm
OBSTACLE_PRICE = 15.0
DETOUR_PRICE = 3.0  # at the end of the wide leeway
LEAN_PRICE = (
    0.3  # per unit of cost, for each cell given to the worse view: what leans hides the ground behind it
)
UNNOTICED_FLAW = 4.0
WORTH_A_DETOUR = 20.0
PASSES = 2
SHORTEST_BORDER_CELLS = 6

_AROUND = np.ones((3, 3), np.uint8)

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
    return cv2.dilate(mask.view(np.uint8), _AROUND).view(bool)


@dataclass(frozen=True)
class _Cut:
    window: Window
    traded: Array  # the cells that may have changed hands
    to_first: Array
    length: int


@dataclass(frozen=True)
class _Cutter:
    views: list[View]
    owners: Canvas
    lowest: Canvas
    obstacles: Array  # (k, 2) cells

    def __call__(self, pair: Pair) -> _Cut | None:
        """Cut near the best views' border. If that crosses something, see whether a wide detour is worth it."""
        first, second = (self.views[number] for number in pair)
        shared = first.window & second.window
        labels = self.owners[shared]
        held = [labels == number for number in pair]
        if not (_touching(held[0]) & held[1]).any():
            return None
        costs = [view.cost[shared.within(view.window)] for view in (first, second)]
        excess = np.where(held[0] | held[1], np.maximum(*costs), UNSEEN) - np.minimum(
            self.lowest[shared], 1e6
        )
        if not (window := shared.where(excess < WIDE_LEEWAY)):
            return None
        window = window.grown(1) & shared
        part = window.within(shared)
        excess, held = excess[part], [mask[part] for mask in held]
        tradable = excess < WIDE_LEEWAY
        imbalance = np.subtract(costs[0][part], costs[1][part], out=np.zeros_like(excess), where=tradable)
        flaws = _flaws(first, second, window, self._obstacles_in(window))
        prices = (1 + flaws + DETOUR_PRICE * (imbalance / WIDE_LEEWAY) ** 2) * (held[0] | held[1])

        def cut(leeway: float) -> tuple[float, float, _Cut]:
            to_first = _minimum_cut(prices, held[0], held[1], excess < leeway)
            to_second = (held[0] | held[1]) & ~to_first
            seam = (_touching(to_first) & to_second) | (_touching(to_second) & to_first)
            flaw = float(np.maximum(flaws[seam] - UNNOTICED_FLAW, 0).sum()) / 2
            lean = LEAN_PRICE * float(imbalance[to_first].sum())
            return flaw, flaw + lean, _Cut(window, tradable, to_first, int(seam.sum()) // 2)

        flaw, price, near = cut(NARROW_LEEWAY)
        if flaw < WORTH_A_DETOUR:
            return near
        _, wide_price, wide = cut(WIDE_LEEWAY)
        return wide if wide_price < price else near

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
        for pair, cut in zip(batch, list(workers.stream(cutter, batch, ahead=16)), strict=True):
            if cut:
                cutter.owners.paint(cut.window, np.where(cut.to_first, *np.array(pair, np.int32)), cut.traded)
            yield pair, cut.length if cut else 0
        pairs = later


def _flaws(first: View, second: View, window: Window, obstacles: Array) -> Array:
    """Return how much a seam between two views would show at each cell."""
    ours, theirs = (view.pixels[window.within(view.window)] for view in (first, second))
    if has_exposure(first):
        ours, theirs = log_of(ours), log_of(theirs)
    else:
        unit = 4 * np.nanstd(ours, dtype=np.float32) + np.float32(1e-9)
        ours, theirs = np.nan_to_num(ours / unit), np.nan_to_num(theirs / unit)
    seen = np.maximum(*(view.cost[window.within(view.window)] for view in (first, second))) < UNSEEN
    difference = ours - theirs
    difference -= local_mean(difference, seen.astype(np.float32), 12)  # blending removes the smooth part
    # Widened, because the photos are mixed for about a cell on either side of a seam.
    unlike = blurred(cv2.dilate(_over_bands(np.abs(difference)), _AROUND), 0.7)
    # A cut through foliage is lost in it, and one through a roof's edge is not. The erosion tells them apart.
    grey = _over_bands(ours)
    busy = blurred(cv2.erode(blurred(np.abs(grey - blurred(grey, 1)), 0.8), np.ones((5, 5), np.uint8)), 1.5)
    return (DIFFERENCE_PRICE * unlike + OBSTACLE_PRICE * obstacles) / (1 + busy / HIDING_TEXTURE)


def _over_bands(values: Array) -> Array:
    return cv2.transform(values, np.full((1, values.shape[2]), 1 / values.shape[2]))


def _minimum_cut(prices: Array, first: Array, second: Array, free: Array) -> Array:
    """Return the first's cells after the cheapest cut through the free ones."""
    first_only, second_only = first & ~free, second & ~free
    if not (first_only.any() and second_only.any()):
        return first | free if first_only.any() else first_only if second_only.any() else first
    whole = Window(0, 0, *free.shape[::-1])
    part = (whole.where(free).grown(1) & whole).within(whole)
    # OpenCV prices a cell at 1 plus the squared difference of two images; these two make that our price.
    image = np.zeros((*free[part].shape, 3), np.float32)
    blank = image.copy()
    image[..., 0] = np.sqrt(50 * prices[part])
    masks = [(only | free)[part].astype(np.uint8) for only in (first_only, second_only)]
    finder = cv2.detail.GraphCutSeamFinder("COST_COLOR", 1e7, 0)
    first_only[part] = finder.find([image, blank], [(0, 0), (0, 0)], masks)[0].get()  # type: ignore[arg-type]
    return first_only
