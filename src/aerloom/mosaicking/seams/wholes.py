"""Gives each protected thing to one photo, wherever the seams were led."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.seams.patchwork import Patchwork

MIXED_CELLS = 2


def keep_whole(patchwork: Patchwork) -> None:
    """A thing leans another way in each photo, and all of those places count as one."""
    things = Canvas(False, bool)
    marking = {number: view for number, view in enumerate(patchwork.views) if view.protected is not None}
    for view in marking.values():
        assert view.protected is not None
        cells = touching(view.protected & (view.cost < patchwork.lowest_costs[view.window] + 1), MIXED_CELLS)
        things.paint(view.window, cells, cells)
    offers: dict[tuple[Window, int], tuple[float, int, Array]] = {}
    for number, view in marking.items():
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(things[view.window].view(np.uint8))
        for label, (left, top, width, height, area) in enumerate(boxes.tolist()[1:], 1):
            left, top = left + view.window.left, top + view.window.top
            window = Window(left, top, left + width, top + height)
            part = window.within(view.window)
            cells = labels[part] == label
            if view.inside[part][cells].all():
                offer = float(view.cost[part][cells].mean()), number, cells
                offers[window, area] = min(offers.get((window, area), offer), offer, key=lambda at: at[0])
    for (window, _), (_, number, cells) in offers.items():
        if np.ptp(patchwork.owners[window][cells]):
            patchwork.owners.paint(window, np.full(window.shape, number, np.int32), cells)
