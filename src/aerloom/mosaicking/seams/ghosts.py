"""Leaves out what moved, so that a car on its way does not show once in every photo."""

from functools import partial

import numpy as np

from aerloom.geometry.windows import Canvas
from aerloom.mosaicking.seams.expansion import expand
from aerloom.mosaicking.seams.movers import Mover, find_movers
from aerloom.mosaicking.seams.patchwork import Handover, Patchwork
from aerloom.runtime.workers import Workers

ROUNDS = 6  # in dense traffic, the patch over one car can bring in another
REACHES_CELLS = 8, 24  # the latter for a car in a queue, which goes as a whole
LEEWAY = 0.9
ATTEMPTS = 3
CLEAN_FLAW = 14.0


def remove_ghosts(patchwork: Patchwork, workers: Workers) -> None:
    changed = None
    for _ in range(ROUNDS):
        covers = list(filter(None, workers.stream(partial(_cover, patchwork), find_movers(patchwork, changed))))
        if not covers:
            return
        patchwork.apply_apart(sorted(covers, key=_area))
        changed = Canvas(False, bool)
        for cover in covers:
            changed.paint(cover.window, cover.changed, cover.changed)


def _cover(patchwork: Patchwork, mover: Mover) -> Handover | None:
    """Let one of the witnesses take the thing's place: of those whose seam is clean, the one that takes least."""
    thing = mover.window.where(mover.cells)
    witnesses = sorted(mover.witnesses, key=lambda number: patchwork.cost(number, thing).mean())[:ATTEMPTS]
    for reach in REACHES_CELLS:
        if covers := list(filter(None, (_clean_patch(patchwork, mover, number, reach) for number in witnesses))):
            return min(covers, key=_area)
    return None


def _clean_patch(patchwork: Patchwork, mover: Mover, number: int, reach: int) -> Handover | None:
    whole = mover.window.grown(reach)
    window = whole & patchwork.views[number].window
    seeds = np.pad(mover.cells, reach)[window.within(whole)]
    patch, _ = expand(patchwork, number, window, seeds, LEEWAY)
    is_covered = (patch.changed | (patchwork.owners[window] == number))[seeds].all()
    return patch if is_covered and patch.flaws[patch.seam].max(initial=0) < CLEAN_FLAW else None


def _area(patch: Handover) -> int:
    return int(np.count_nonzero(patch.changed))
