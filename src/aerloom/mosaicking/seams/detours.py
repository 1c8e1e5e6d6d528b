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
from aerloom.geometry.cuts import between, touching
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.seams.expansion import expand
from aerloom.mosaicking.seams.patchwork import NOBODY, Handover, Patchwork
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
        found = workers.map(stage, partial(_offers, patchwork, changed), patchwork.own)
        best_first = sorted((offer for offers in found for offer in offers), key=lambda offer: -offer.gain)
        changed = patchwork.apply_apart(offer.handover for offer in best_first)


def _offers(patchwork: Patchwork, changed: Canvas | None, number: int) -> list[_Offer]:
    """After the first round, only the places that `changed` get a new offer."""
    whole = patchwork.views[number].window
    labels = patchwork.owners[whole]
    border = between(labels == number, (labels != number) & (labels != NOBODY))
    offers = []
    for seeds in _flawed_stretches(patchwork.seam_flaws[whole] * border, whole):
        if changed is None or changed[whole.where(seeds).grown(GAP_CELLS)].any():
            window = whole.where(seeds).grown(REACH_CELLS) & whole
            offers.append(_offer(patchwork, number, window, seeds[window.within(whole)]))
    return [offer for offer in offers if offer.gain > 0]


def _flawed_stretches(flaws: Array, whole: Window) -> Iterator[Array]:
    """Yield masks of flaws that lie close together. Of a stretch too long to be one object, only its worst parts."""
    for level in FLAW_LEVELS:
        flawed = flaws > level
        if not flawed.any():
            return
        count, clusters = cv2.connectedComponents(touching(flawed, GAP_CELLS).view(np.uint8))
        for cluster in np.flatnonzero(
            np.bincount(clusters[flawed].astype(int), _noticed(flaws[flawed]), count) > WORTH_A_DETOUR
        ):
            seeds = flawed & (clusters == cluster)
            if max(whole.where(seeds).shape) <= LARGEST_OBJECT_CELLS:
                flaws = flaws * ~seeds
                yield seeds


def _offer(patchwork: Patchwork, number: int, window: Window, seeds: Array) -> _Offer:
    handover, loss = expand(patchwork, number, window, seeds, LEEWAY)
    borders = cv2.morphologyEx(patchwork.owners[window].astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
    removed = _noticed(patchwork.seam_flaws[window])[touching(handover.changed) & borders].sum()
    added = _noticed(handover.flaws)[handover.seam].sum()
    return _Offer(float(removed - NEW_FLAW_WEIGHT * added - LEAN_FLAW * loss[handover.changed].sum()), handover)


def _noticed(flaws: Array) -> Array:
    """One glaring step counts for more than a long, faint line. Halved, as a seam has a cell on each side."""
    return np.maximum(flaws - UNNOTICED_FLAW, 0) * np.minimum(flaws / GLARING_FLAW, 1.5) / 2
