"""Which view holds which cell while the seams are being moved, and how much a seam would show anywhere."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.sampling import blurred, local_mean
from aerloom.geometry.windows import Blocks, Canvas, Window, blocks_in
from aerloom.mosaicking.sectors import Evened
from aerloom.mosaicking.views import UNSEEN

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
    blocks: Blocks
    regions: dict[int, Window]  # around the cells of each view that is shown

    @cached_property
    def owners(self) -> Canvas:
        """The number of the view that shows each cell, or NOBODY."""
        return Canvas(NOBODY, np.int32, kept=self.blocks)

    @property
    def shown(self) -> list[int]:
        return list(self.regions)


@dataclass(frozen=True)
class State:
    """Some blocks of each of a patchwork's canvases."""

    owners: Blocks = field(default_factory=dict)
    lowest_costs: Blocks = field(default_factory=dict)
    seam_flaws: Blocks = field(default_factory=dict)
    obstacles: Blocks = field(default_factory=dict)

    def within(self, window: Window) -> State:
        return State(*(blocks_in(blocks, window) for blocks in vars(self).values()))

    def update(self, newer: State) -> None:
        for name, blocks in vars(newer).items():
            getattr(self, name).update(blocks)


class Patchwork:
    def __init__(self, evened: Evened, own: list[int], state: State) -> None:
        """The seams of the `own` views are to be moved. The others are those around them."""
        self.views, self.tones, self.own = evened.views(), evened.tones, own
        self.owners = Canvas(NOBODY, np.int32, kept=state.owners)
        self.lowest_costs = Canvas(1e30, np.float32, kept=state.lowest_costs)
        self.seam_flaws = Canvas(0, np.float32, kept=state.seam_flaws)
        self._obstacles = Canvas(False, bool, kept=state.obstacles)

    def start(self, area: Window, obstacles: Array) -> None:
        """Give each cell to its best view. `obstacles` are the (k, 2) cells of things that stand up."""
        for number, view in self.views.items():
            window = view.window & area
            part = window.within(view.window)
            better = view.cost[part] < self.lowest_costs[window]
            self.lowest_costs.paint(window, view.cost[part], better)
            self.owners.paint(window, np.broadcast_to(np.int32(number), better.shape), better)
            if view.protected is not None:
                self._obstacles.paint(window, view.protected[part], (view.protected & view.inside)[part])
        self._obstacles.mark(obstacles, True)

    def changes(self) -> State:
        return State(*(at.painted() for at in (self.owners, self.lowest_costs, self.seam_flaws, self._obstacles)))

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
