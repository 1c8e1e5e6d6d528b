"""Chooses the photo that shows each cell, so that the borders run where the photos agree.

Each cell starts with the photo that sees it best. The border of every two neighbours is then moved to the
minimum cut through the cells that both see nearly as well. Whatever a seam still crosses after that, such as a
roof, is given whole to one photo (see `detours`).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import between, minimum_cut, touching
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.colour import Tone
from aerloom.mosaicking.detours import take_detours
from aerloom.mosaicking.patchwork import Handover, Patchwork
from aerloom.mosaicking.views import UNSEEN, Lattice, View
from aerloom.runtime.workers import Workers

LEEWAY = 0.06  # how much worse than the best view a photo may be and still take a cell
CONTEXT_CELLS = 4
SHORTEST_BORDER_CELLS = 3

Pair = tuple[int, int]


@dataclass(frozen=True)
class Seams:
    owners: Canvas  # the number of the view that shows each cell, or NOBODY
    regions: list[Window]  # around each view's cells; empty for a view that is not shown


def route_seams(
    views: list[View], tones: list[Tone], obstacles: Array, lattice: Lattice, workers: Workers
) -> Seams:
    patchwork = Patchwork(views, tones, np.rint(lattice.to_cells(obstacles)).astype(int))
    settled: dict[Pair, int] = {}
    for stage in ("Routing seams", "Refining seams"):
        # A cut can hand a border to a pair that had none, or a much shorter one, when it was their turn.
        borders = _borders(patchwork).items()
        due = [pair for pair, length in borders if length > 1.3 * settled.get(pair, 0) + SHORTEST_BORDER_CELLS]
        settled |= dict(workers.counted(stage, _cut_all(patchwork, due, workers), len(due)))
    take_detours(patchwork, workers)
    owners = patchwork.owners
    return Seams(owners, [view.window.where(owners[view.window] == number) for number, view in enumerate(views)])


def _borders(patchwork: Patchwork) -> dict[Pair, int]:
    """Return the length of the border between each two views that touch, the longest first."""
    lengths = {}
    for number, view in enumerate(patchwork.views):
        labels = patchwork.owners[view.window]
        beside = touching(labels == number) & (labels > number)
        for other, length in zip(*np.unique(labels[beside], return_counts=True), strict=True):
            lengths[number, int(other)] = int(length)
    return dict(sorted(lengths.items(), key=lambda item: -item[1]))


def _cut_all(patchwork: Patchwork, pairs: list[Pair], workers: Workers) -> Iterator[tuple[Pair, int]]:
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
        for pair, handover in zip(
            batch, list(workers.stream(partial(_cut, patchwork), batch, spare=len(batch))), strict=True
        ):
            if handover:
                patchwork.apply(handover)
            yield pair, int(handover.seam.sum()) // 2 if handover else 0
        pairs = later


def _cut(patchwork: Patchwork, pair: Pair) -> Handover | None:
    shared = patchwork.views[pair[0]].window & patchwork.views[pair[1]].window
    labels = patchwork.owners[shared]
    first, second = (labels == number for number in pair)
    border = between(first, second)
    if not border.any():
        return None
    highest = np.maximum(*(patchwork.cost(number, shared) for number in pair))
    free = (np.where(first | second, highest, UNSEEN) - patchwork.lowest_costs[shared]) < LEEWAY
    window = shared.where(free | border).grown(CONTEXT_CELLS) & shared
    first, second, free, highest = (values[window.within(shared)] for values in (first, second, free, highest))
    flaws = patchwork.flaws(window, patchwork.look(pair[0], window), patchwork.look(pair[1], window), highest)
    to_first = minimum_cut(1 + flaws, first, second, free)
    owners = np.where(to_first, np.int32(pair[0]), np.int32(pair[1]))
    return Handover(window, owners, free, flaws, between(to_first, (first | second) & ~to_first))
