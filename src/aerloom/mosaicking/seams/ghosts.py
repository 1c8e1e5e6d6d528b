"""Leaves out what moved, so that a car on its way does not show once in every photo."""

from functools import partial

import numpy as np

from aerloom.geometry.windows import Canvas
from aerloom.mosaicking.seams.expansion import expand
from aerloom.mosaicking.seams.movers import Mover, find_movers
from aerloom.mosaicking.seams.patchwork import Handover, Patchwork
from aerloom.runtime.workers import Workers

ROUNDS = 4  # in dense traffic, the patch over one car can bring in another
REACH_CELLS = 10
LEEWAY = 0.9
ATTEMPTS = 3
CLEAN_FLAW = 14.0


def remove_ghosts(patchwork: Patchwork, workers: Workers) -> None:
    changed = None
    for _ in range(ROUNDS):
        covers = list(filter(None, workers.stream(partial(_cover, patchwork), find_movers(patchwork, changed))))
        if not covers:
            return
        patchwork.apply_apart(covers)
        changed = Canvas(False, bool)
        for cover in covers:
            changed.paint(cover.window, cover.changed, cover.changed)


def _cover(patchwork: Patchwork, mover: Mover) -> Handover | None:
    """Let one of the witnesses take the thing's place: of those whose seam is clean, the one that takes least."""
    thing, whole = mover.window.where(mover.cells), mover.window.grown(REACH_CELLS)
    covers = []
    for number in sorted(mover.witnesses, key=lambda number: patchwork.cost(number, thing).mean())[:ATTEMPTS]:
        window = whole & patchwork.views[number].window
        seeds = np.pad(mover.cells, REACH_CELLS)[window.within(whole)]
        cover, _ = expand(patchwork, number, window, seeds, LEEWAY)
        is_covered = (cover.changed | (patchwork.owners[window] == number))[seeds].all()
        if is_covered and cover.flaws[cover.seam].max(initial=0) < CLEAN_FLAW:
            covers.append(cover)
    return min(covers, key=lambda cover: cover.changed.sum(), default=None)
