"""Which view holds which cell while the seams are being moved, and how much a seam would show anywhere."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.sampling import blurred, local_mean
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.colours.tone import Tone
from aerloom.mosaicking.views import UNSEEN, View

NOBODY = -1
OBSTACLE_REACH_CELLS = 2
TONE_STEP = 0.25  # the most that evened photos differ by in tone
HIDING_TEXTURE = 0.025
# Flaws are per cell, and a plain length of seam counts 1 beside them.
DIFFERENCE_FLAW = 75.0  # per unit of logarithm
OBSTACLE_FLAW = 20.0


@dataclass(frozen=True)
class Handover:
    """New owners for some cells of a window, and the flaws along the seam that this makes."""

    window: Window
    owners: Array
    changed: Array
    flaws: Array
    seam: Array


@dataclass(frozen=True)
class Seams:
    owners: Canvas  # the number of the view that shows each cell, or NOBODY
    regions: list[Window]  # around each view's cells; empty for a view that is not shown

    @property
    def shown(self) -> list[int]:
        return [number for number, region in enumerate(self.regions) if region]


class Patchwork:
    def __init__(self, views: list[View], tones: list[Tone], obstacles: Array) -> None:
        """Start with the best view of each cell. `obstacles` are the (k, 2) cells of things that stand up."""
        self.views, self.tones = views, tones
        self.owners, self.lowest_costs = (Canvas(NOBODY, np.int32), Canvas(1e30, np.float32))
        self.seam_flaws, self._obstacles = Canvas(0, np.float32), Canvas(False, bool)
        for number, view in enumerate(views):
            better = view.cost < self.lowest_costs[view.window]
            self.lowest_costs.paint(view.window, view.cost, better)
            self.owners.paint(view.window, np.broadcast_to(np.int32(number), better.shape), better)
            if view.protected is not None:
                self._obstacles.paint(view.window, view.protected, view.protected & view.inside)
        self._obstacles.mark(obstacles, True)

    def seams(self) -> Seams:
        windows = [view.window for view in self.views]
        return Seams(self.owners, [window.where(self.owners[window] == at) for at, window in enumerate(windows)])

    def apply(self, handover: Handover) -> None:
        self.owners.paint(handover.window, handover.owners, handover.changed)
        self.seam_flaws.paint(handover.window, handover.flaws, handover.seam)

    def apply_apart(self, handovers: Iterable[Handover]) -> Canvas:
        """Apply those that do not touch an earlier one, and return where the seams changed."""
        changed = Canvas(False, bool)
        for handover in handovers:
            affected = touching(handover.changed)
            if not (changed[handover.window] & affected).any():
                self.apply(handover)
                changed.paint(handover.window, affected, affected)
        return changed

    def cost(self, number: int, window: Window) -> Array:
        view = self.views[number]
        return view.cost[window.within(view.window)]

    def look(self, number: int, window: Window) -> Array:
        """Return a view's evened levels."""
        return self.views[number].look(window) + self.tones[number].over(window)

    def flaws(self, window: Window, ours: Array, theirs: Array, highest_cost: Array) -> Array:
        """Return how much a seam between two looks would show at each cell."""
        difference = ours - theirs
        # Blending removes the smooth part.
        difference -= local_mean(
            difference.clip(-TONE_STEP, TONE_STEP), (highest_cost < UNSEEN).astype(np.float32), 16
        )
        # Widened, because the photos are mixed for about a cell on either side of a seam.
        unlike = blurred(cv2.dilate(_over_bands(np.abs(difference)), np.ones((3, 3), np.uint8)), 0.7)
        flaws = DIFFERENCE_FLAW * unlike
        flaws[touching(self._obstacles[window], OBSTACLE_REACH_CELLS)] += OBSTACLE_FLAW
        return flaws / hiding_in(ours)


def hiding_in(look: Array) -> Array:
    """A cut through foliage is lost in it, and one through a roof's edge is not. The erosion tells them apart."""
    grey = _over_bands(look)
    busy = blurred(cv2.erode(blurred(np.abs(grey - blurred(grey, 1)), 0.8), np.ones((5, 5), np.uint8)), 1.5)
    return 1 + np.square(busy / HIDING_TEXTURE)


def _over_bands(values: Array) -> Array:
    return cv2.transform(values, np.full((1, values.shape[2]), 1 / values.shape[2]))
