"""Leaves out what moved, so that a car on its way does not show once in every photo."""

from functools import partial

import numpy as np

from aerloom.geometry.windows import Canvas
from aerloom.mosaicking.seams.expansion import expand
from aerloom.mosaicking.seams.movers import Mover, find_movers
from aerloom.mosaicking.seams.patchwork import Handover, Patchwork, hiding_in
from aerloom.runtime.workers import Workers

ROUNDS = 6  # in dense traffic, the patch over one car can bring in another
ATTEMPTS = {8: 3, 24: 2}  # how many witnesses try at each reach in cells; the wide one takes in a queue
LEEWAY = 0.9
CLEAN_FLAW = 19.0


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
    witnesses = sorted(mover.witnesses, key=lambda number: patchwork.cost(number, thing).mean())
    for reach, count in ATTEMPTS.items():
        if covers := list(
            filter(None, (_clean_patch(patchwork, mover, number, reach) for number in witnesses[:count]))
        ):
            return min(covers, key=_area)
    return None


def _clean_patch(patchwork: Patchwork, mover: Mover, number: int, reach: int) -> Handover | None:
    whole = mover.window.grown(reach)
    window = whole & patchwork.views[number].window
    seeds = np.pad(mover.cells, reach)[window.within(whole)]
    patch, _ = expand(patchwork, number, window, seeds, LEEWAY)
    if not (patch.changed | (patchwork.owners[window] == number))[seeds].all():
        return None
    # Busy streets hide a cut less than foliage does, and a patch is made only if it is surely better.
    flaws = patch.flaws * np.sqrt(hiding_in(patchwork.look(number, window)))
    return patch if flaws[patch.seam].max(initial=0) < CLEAN_FLAW else None


def _area(patch: Handover) -> int:
    return int(np.count_nonzero(patch.changed))
