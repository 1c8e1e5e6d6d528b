"""Gives each protected thing to one photo, wherever the seams were led. So too what cannot be removed."""

from functools import reduce
from operator import or_

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.seams.patchwork import Patchwork
from aerloom.mosaicking.views import EDGE_COST, UNSEEN, View
from aerloom.runtime.workers import Workers

MIXED_CELLS = 1
AS_GOOD = 1.0  # a view that costs more than the best by this much is never shown
STAYING_SHARE = 0.1


def keep_whole(patchwork: Patchwork, workers: Workers) -> None:
    """A thing leans another way in each photo, and all of those places count as one."""
    things = Canvas(False, bool)
    sector = reduce(or_, (patchwork.views[number].window for number in patchwork.own))
    for view in patchwork.views.values():
        cells = touching(_things_in(view, patchwork.lowest_costs[view.window]), MIXED_CELLS)
        things.paint(view.window, cells, cells & (patchwork.lowest_costs[view.window] < EDGE_COST))
    offers: dict[tuple[Window, int], tuple[float, int, Array]] = {}
    for number, view in patchwork.views.items():
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(things[view.window].view(np.uint8))
        for label, (left, top, width, height, area) in enumerate(boxes.tolist()[1:], 1):
            left, top = left + view.window.left, top + view.window.top
            window = Window(left, top, left + width, top + height)
            cells = labels[window.within(view.window)] == label
            if (costs := patchwork.cost(number, window)[cells]).max() < EDGE_COST:
                offer = float(costs.mean()), number, cells
                offers[window, area] = min(offers.get((window, area), offer), offer, key=lambda at: at[0])
    for (window, _), (_, number, cells) in offers.items():
        if window & sector == window and np.ptp(patchwork.owners[window][cells]):
            patchwork.owners.paint(window, np.full(window.shape, number, np.int32), cells)


def _things_in(view: View, lowest_costs: Array) -> Array:
    assert view.protected is not None and view.removed is not None
    may_show = view.cost < np.minimum(lowest_costs + AS_GOOD, EDGE_COST)
    labels: Array = cv2.connectedComponents((view.removed & (view.cost < UNSEEN)).view(np.uint8))[1].ravel()
    stays = np.bincount(labels, may_show.ravel()) > STAYING_SHARE * np.bincount(labels)
    return (view.protected & may_show) | (stays[labels] & (labels > 0)).reshape(may_show.shape)
