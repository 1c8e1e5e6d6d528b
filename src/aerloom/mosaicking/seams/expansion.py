"""Lets one photo take some cells from the others, with the cheapest cut around them."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import between, minimum_cut, touching
from aerloom.geometry.windows import Window
from aerloom.mosaicking.seams.patchwork import NOBODY, Handover, Patchwork
from aerloom.mosaicking.views import UNSEEN


def expand(
    patchwork: Patchwork, number: int, window: Window, seeds: Array, leeway: float
) -> tuple[Handover, Array]:
    """Also return by how much worse each cell would be seen. `leeway` bounds that."""
    labels, cost = patchwork.owners[window], patchwork.cost(number, window)
    ours, others = labels == number, (labels != number) & (labels != NOBODY)
    our_look = patchwork.look(number, window)
    # Inside our own cells, the other side of a seam would be the nearest neighbour's view.
    their_look, their_cost = our_look.copy(), np.full(window.shape, UNSEEN, np.float32)
    for other in np.unique(labels[others]).tolist():
        shared = window & patchwork.views[other].window
        part, held, other_cost = shared.within(window), labels == other, patchwork.cost(other, shared)
        shows = held[part] | (ours[part] & (other_cost < their_cost[part]))
        cv2.copyTo(patchwork.look(other, shared), shows.view(np.uint8), their_look[part])
        np.copyto(their_cost[part], other_cost, where=shows)
    flaws = patchwork.flaws(window, our_look, their_look, np.maximum(cost, their_cost))

    free = others & (cost - patchwork.lowest_costs[window] < leeway)
    free[[0, -1]] = free[:, [0, -1]] = False
    loss = np.subtract(cost, their_cost, out=np.zeros_like(cost), where=free)
    expanded = minimum_cut(1 + flaws, ours | (seeds & free), others & ~(seeds & free), free & ~seeds)
    taken = expanded & ~ours
    new_seam = touching(taken) & between(expanded, others & ~taken)
    return Handover(window, np.full(window.shape, number, np.int32), taken, flaws, new_seam), loss
