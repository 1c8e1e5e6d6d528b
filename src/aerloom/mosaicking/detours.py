"""Leads seams around what they still cross, by letting one photo expand over it.

A cut between two photos cannot free a roof on which three or four meet. Here each photo offers to take the
flawed stretches of its border, with the cheapest cut around them, and the best offers are accepted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import between, minimum_cut, touching
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.patchwork import NOBODY, Handover, Patchwork
from aerloom.mosaicking.views import UNSEEN
from aerloom.runtime.workers import Workers

STAGES = ("Avoiding roofs and trees", "Checking the detours")
LEEWAY = 0.45
REACH_CELLS = 26
GAP_CELLS = 8  # flaws twice this far apart may be the two edges of one roof
LARGEST_OBJECT_CELLS = 50
FLAW_LEVELS = (8, 16, 32)
UNNOTICED_FLAW, GLARING_FLAW = 5.0, 20.0
WORTH_A_DETOUR = 20.0
NEW_FLAW_WEIGHT = 4.0  # a detour must be clean, not just another way through the same wood
LEAN_FLAW = 0.5  # per cell and unit of cost lost: what leans hides the ground behind it


@dataclass(frozen=True)
class _Offer:
    gain: float
    handover: Handover


def take_detours(patchwork: Patchwork, workers: Workers) -> None:
    changed: Canvas | None = None
    for stage in STAGES:
        found = workers.map(stage, partial(_offers, patchwork, changed), range(len(patchwork.views)))
        changed = Canvas(False, bool)
        for offer in sorted((offer for offers in found for offer in offers), key=lambda offer: -offer.gain):
            window, affected = offer.handover.window, touching(offer.handover.changed)
            if not (changed[window] & affected).any():
                patchwork.apply(offer.handover)
                changed.paint(window, affected, affected)


def _offers(patchwork: Patchwork, changed: Canvas | None, number: int) -> list[_Offer]:
    """After the first round, only the places that `changed` get a new offer."""
    whole = patchwork.views[number].window
    labels = patchwork.owners[whole]
    border = between(labels == number, (labels != number) & (labels != NOBODY))
    offers = []
    for seeds in _flawed_stretches(patchwork.seam_flaws[whole] * border, whole):
        if changed is None or changed[whole.where(seeds).grown(GAP_CELLS)].any():
            window = whole.where(seeds).grown(REACH_CELLS) & whole
            offers.append(_expand(patchwork, number, window, seeds[window.within(whole)]))
    return [offer for offer in offers if offer.gain > 0]


def _flawed_stretches(flaws: Array, whole: Window) -> Iterator[Array]:
    """Yield masks of flaws that lie close together. Of a stretch too long to be one object, only its worst parts."""
    for level in FLAW_LEVELS:
        flawed = flaws > level
        if not flawed.any():
            return
        count, clusters = cv2.connectedComponents(touching(flawed, GAP_CELLS).view(np.uint8))
        for cluster in np.flatnonzero(
            np.bincount(clusters[flawed], _noticed(flaws[flawed]), count) > WORTH_A_DETOUR
        ):
            seeds = flawed & (clusters == cluster)
            if max(whole.where(seeds).shape) <= LARGEST_OBJECT_CELLS:
                flaws = flaws * ~seeds
                yield seeds


def _expand(patchwork: Patchwork, number: int, window: Window, seeds: Array) -> _Offer:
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

    free = others & (cost - patchwork.lowest_costs[window] < LEEWAY)
    free[[0, -1]] = free[:, [0, -1]] = False
    loss = np.subtract(cost, their_cost, out=np.zeros_like(cost), where=free)
    expanded = minimum_cut(1 + flaws, ours | (seeds & free), others & ~(seeds & free), free & ~seeds)
    taken = expanded & ~ours
    near = touching(taken)
    old_seams = near & (cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0)
    new_seam = near & between(expanded, others & ~taken)
    removed = _noticed(patchwork.seam_flaws[window])[old_seams].sum()
    gain = removed - NEW_FLAW_WEIGHT * _noticed(flaws)[new_seam].sum() - LEAN_FLAW * loss[taken].sum()
    return _Offer(float(gain), Handover(window, np.full(window.shape, number, np.int32), taken, flaws, new_seam))


def _noticed(flaws: Array) -> Array:
    """One glaring step counts for more than a long, faint line. Halved, as a seam has a cell on each side."""
    return np.maximum(flaws - UNNOTICED_FLAW, 0) * np.minimum(flaws / GLARING_FLAW, 1.5) / 2
