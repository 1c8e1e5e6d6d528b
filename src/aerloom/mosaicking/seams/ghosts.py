"""Leaves out what moved, so that a car on its way does not show once in every photo.

Such a thing has a colour that most other photos have nowhere near that place. So has the top of a pole, but they
show that further along the line between the cameras.
"""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.sampling import sample
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.seams.expansion import expand
from aerloom.mosaicking.seams.patchwork import Handover, Patchwork
from aerloom.runtime.workers import Workers

NEARBY = np.ones((5, 5), np.uint8)
CONTRAST = 0.2  # in levels
FEWEST_CELLS, LARGEST_CELLS = 4, 45
REACH_CELLS = 10
HIGHEST_SHIFT = 0.7  # of the way between two cameras, for a thing 40 % as high as they are
LIKENESS = 0.4  # of its difference from the ground
LEEWAY = 0.9
CLEAN_FLAW = 12.0


def remove_ghosts(patchwork: Patchwork, workers: Workers) -> None:
    seams, views = patchwork.seams(), patchwork.views
    shown, doubts = Canvas(0, np.float32, views[0].pixels.shape[2]), Canvas(0, np.int16)
    for number in seams.shown:
        region = seams.regions[number]
        shown.paint(region, patchwork.look(number, region), seams.owners[region] == number)
    for view, votes in zip(
        views, workers.stream(partial(_votes, patchwork, shown), range(len(views))), strict=True
    ):
        doubts.put(view.window, doubts[view.window] + votes)
    bounds = np.array(
        [(view.window.left, view.window.top, view.window.right, view.window.bottom) for view in views]
    )
    suspects = [
        suspect for number in seams.shown for suspect in _suspects(patchwork, doubts, number, seams.regions[number])
    ]
    for handover in workers.map(
        "Leaving out what moved", partial(_replacement, patchwork, shown, bounds), suspects
    ):
        if handover:
            patchwork.apply(handover)


def _votes(patchwork: Patchwork, shown: Canvas, number: int) -> Array:
    """Return 1 where a view has nothing nearby of the colour that another one shows, and -1 where it has."""
    view = patchwork.views[number]
    look, there = patchwork.look(number, view.window), shown[view.window]
    excess = cv2.max(
        cv2.subtract(there, cv2.dilate(look, NEARBY).reshape(look.shape)),
        cv2.subtract(cv2.erode(look, NEARBY).reshape(look.shape), there),
    )
    lacking = np.maximum.reduce(list(np.moveaxis(np.atleast_3d(excess), 2, 0))) > CONTRAST
    return (2 * lacking.view(np.int8) - 1) * (view.inside & (patchwork.owners[view.window] != number))


def _suspects(
    patchwork: Patchwork, doubts: Canvas, number: int, region: Window
) -> Iterator[tuple[int, Window, Array]]:
    """Yield the doubted things that are mostly a view's: its number, a window around each, and its cells."""
    whole = region.grown(LARGEST_CELLS)
    doubted = doubts[whole] > 0
    count, clusters = cv2.connectedComponents(touching(doubted).view(np.uint8))
    sizes, own = (
        np.bincount(clusters[cells], minlength=count)
        for cells in (doubted, doubted & (patchwork.owners[whole] == number))
    )
    for cluster in np.flatnonzero((sizes >= FEWEST_CELLS) & (2 * own >= sizes)):
        cells = doubted & (clusters == cluster)
        if max((around := whole.where(cells)).shape) <= LARGEST_CELLS:
            window = around.grown(REACH_CELLS) & whole
            yield number, window, cells[window.within(whole)]


def _replacement(
    patchwork: Patchwork, shown: Canvas, bounds: Array, suspect: tuple[int, Window, Array]
) -> Handover | None:
    owner, window, cells = suspect
    around = window.where(cells)
    covering = (bounds[:, :2] <= [around.left, around.top]) & (bounds[:, 2:] >= [around.right, around.bottom])
    costs, still = {}, 0
    for number in np.flatnonzero(covering.all(axis=1)).tolist():
        view = patchwork.views[number]
        if number != owner and view.inside[around.within(view.window)].all():
            if _stands_up(
                patchwork,
                shown[window][cells],
                np.argwhere(cells)[:, ::-1] + [window.left, window.top],
                owner,
                number,
            ):
                still += 1
            else:
                costs[number] = patchwork.cost(number, around).mean()
    for number in sorted(costs, key=costs.__getitem__)[:2] if len(costs) > still else ():
        part = window & patchwork.views[number].window
        seeds = touching(cells)[part.within(window)]
        handover, _ = expand(patchwork, number, part, seeds, LEEWAY)
        is_whole = (handover.changed | (patchwork.owners[part] == number))[seeds].all()
        if is_whole and handover.flaws[handover.seam].max(initial=0) < CLEAN_FLAW:
            return handover
    return None


def _stands_up(patchwork: Patchwork, colours: Array, cells: Array, owner: int, witness: int) -> bool:
    """Say whether the witness shows the cells' colours, as it would at some height above the ground."""
    view = patchwork.views[witness]
    way = (patchwork.views[owner].eye_cells - view.eye_cells) * HIGHEST_SHIFT
    places = cells + np.linspace([0, 0], way, int(np.hypot(*way)) + 2)[:, None]
    window = Window.around(places.reshape(-1, 2)) & view.window
    seen = sample(patchwork.look(witness, window), places[..., 0] - window.left, places[..., 1] - window.top)
    differences = np.abs(seen - colours).mean(axis=(1, 2))
    return bool(differences.min() < max(LIKENESS * differences[0], CONTRAST / 3))
