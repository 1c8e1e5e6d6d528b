"""Gives each protected thing to one photo, wherever the seams were led. So too what cannot be removed."""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.seams.patchwork import Patchwork
from aerloom.mosaicking.views import EDGE_COST, REMOVED_COST
from aerloom.runtime.workers import Workers

MIXED_CELLS, MARGIN_CELLS = 1, 1  # the latter lie around what is removed, and count as part of it
AS_GOOD = 1.0  # a view that costs more than the best by this much is never shown


class _Offer(NamedTuple):
    price: float
    number: int
    window: Window
    cells: Array


def keep_whole(patchwork: Patchwork, workers: Workers) -> None:
    things, offers = _things(patchwork), dict[tuple[Window, int], _Offer]()
    sector = reduce(or_, (patchwork.views[number].window for number in patchwork.own))
    for number in patchwork.views:
        for thing, offer in _offers(patchwork, number, things):
            offers[thing] = min(offers.get(thing, offer), offer, key=lambda at: at.price)
    for _, number, window, cells in offers.values():
        if window & sector == window:
            patchwork.owners.paint(window, np.full(window.shape, number, np.int32), cells)


def _things(patchwork: Patchwork) -> Canvas:
    """A protected thing leans another way in each photo, and all of those places count as one.

    Of the removed ones, only what still shows counts, or a parked car would hold on to each that passed it.
    """
    things = Canvas(False, bool)
    for number, view in patchwork.views.items():
        assert view.protected is not None and view.removed is not None
        lowest_costs = patchwork.lowest_costs[view.window]
        may_show = view.cost < np.minimum(lowest_costs + AS_GOOD, EDGE_COST)
        cells = touching(view.protected & may_show, MIXED_CELLS)
        cells |= view.removed & (patchwork.owners[view.window] == number)
        things.paint(view.window, cells, cells & (lowest_costs < EDGE_COST))
    return things


def _offers(patchwork: Patchwork, number: int, things: Canvas) -> Iterator[tuple[tuple[Window, int], _Offer]]:
    """A view offers to show each thing that it has whole, with the rest of whatever it would cut by that."""
    view = patchwork.views[number]
    assert view.removed is not None
    bodies: Array = cv2.connectedComponents((~touching(~view.removed, MARGIN_CELLS)).view(np.uint8))[1]
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(things[view.window].view(np.uint8))
    for label, (left, top, width, height, area) in enumerate(boxes.tolist()[1:], 1):
        thing = labels == label
        if (costs := view.cost[thing]).max() >= EDGE_COST:
            continue
        met = np.isin(bodies, np.unique(bodies[thing])) & (bodies > 0)
        cells = thing | (touching(met, MARGIN_CELLS + MIXED_CELLS) & (view.cost < EDGE_COST))
        window = view.window.where(cells)
        cells = cells[window.within(view.window)]
        price = float(costs.mean()) + REMOVED_COST * np.count_nonzero(met & ~thing) / area
        is_settled = (patchwork.owners[window][cells] == number).all() and not met.any()
        left, top = left + view.window.left, top + view.window.top
        key = Window(left, top, left + width, top + height), area
        yield key, _Offer(-np.inf if is_settled else price, number, window, cells)
