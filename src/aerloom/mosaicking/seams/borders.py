"""Moves the border of every two neighbours to the cheapest line through the cells that both see nearly as well."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import between, touching
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.neighbours import Pair
from aerloom.mosaicking.seams.patchwork import Handover, Patchwork
from aerloom.mosaicking.views import UNSEEN
from aerloom.runtime.workers import Workers

LEEWAY = 0.06  # how much worse than the best view a photo may be and still take a cell
CONTEXT_CELLS = 4
SHORTEST_BORDER_CELLS = 3

Cutter = Callable[[Array, Array, Array, Array, Array], Array]  # takes a look, and then as `minimum_cut`


def move_borders(cutter: Cutter, patchwork: Patchwork, workers: Workers) -> None:
    settled: dict[Pair, int] = {}
    windows = {number: patchwork.views[number].window for number in patchwork.own}
    for stage in ("Routing seams", "Refining seams"):
        # A cut can hand a border to a pair that had none, or a much shorter one, when it was their turn.
        borders = border_lengths(windows, patchwork.owners).items()
        due = [pair for pair, length in borders if length > 1.3 * settled.get(pair, 0) + SHORTEST_BORDER_CELLS]
        settled |= dict(workers.counted(stage, _cut_all(patchwork, cutter, due, workers), len(due)))


def border_lengths(windows: dict[int, Window], owners: Canvas) -> dict[Pair, int]:
    """Return the length of the border between each of these views and any later one, the longest first."""
    lengths = {}
    for number, window in windows.items():
        labels = owners[window]
        beside = touching(labels == number) & (labels > number)
        for other, length in zip(*np.unique(labels[beside], return_counts=True), strict=True):
            lengths[number, int(other)] = int(length)
    return dict(sorted(lengths.items(), key=lambda item: -item[1]))


def _cut_all(
    patchwork: Patchwork, cutter: Cutter, pairs: list[Pair], workers: Workers
) -> Iterator[tuple[Pair, int]]:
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
            batch, list(workers.stream(partial(_cut, patchwork, cutter), batch, spare=len(batch))), strict=True
        ):
            if handover:
                patchwork.apply(handover)
            yield pair, int(handover.seam.sum()) // 2 if handover else 0
        pairs = later


def _cut(patchwork: Patchwork, cutter: Cutter, pair: Pair) -> Handover | None:
    shared = patchwork.views[pair[0]].window & patchwork.views[pair[1]].window
    labels = patchwork.owners[shared]
    if not (held := shared.where((labels == pair[0]) | (labels == pair[1]))):
        return None
    labels, shared = labels[(held.grown(CONTEXT_CELLS) & shared).within(shared)], held.grown(CONTEXT_CELLS) & shared
    first, second = (labels == number for number in pair)
    border = between(first, second)
    if not border.any():
        return None
    highest = np.maximum(*(patchwork.cost(number, shared) for number in pair))
    free = (np.where(first | second, highest, UNSEEN) - patchwork.lowest_costs[shared]) < LEEWAY
    window = shared.where(free | border).grown(CONTEXT_CELLS) & shared
    first, second, free, highest = (values[window.within(shared)] for values in (first, second, free, highest))
    look = patchwork.look(pair[0], window)
    flaws = patchwork.flaws(window, look, patchwork.look(pair[1], window), highest)
    to_first = cutter(look, 1 + flaws, first, second, free)
    owners = np.where(to_first, np.int32(pair[0]), np.int32(pair[1]))
    return Handover(window, owners, free, flaws, between(to_first, (first | second) & ~to_first))
