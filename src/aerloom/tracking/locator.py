"""Finds the target's place in a window around a pose, with a correlation filter that keeps learning."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.peaks import vertex
from aerloom.tracking.colour import Colours
from aerloom.tracking.features import CELL_PX, describe
from aerloom.tracking.frame import Frame
from aerloom.tracking.kernelized import KernelizedFilter
from aerloom.tracking.pose import Pose, Sighting
from aerloom.tracking.regularised import RegularisedFilter

CELLS = 32
SMALL_PX = 30  # a smaller target is enlarged less, and so is searched for in a wider window
ELONGATION = 0.25  # the power of the target's proportions that its cells keep
RATE = 0.011
PRIOR_SIDES = 2.0
COLOUR_SHARE = 0.15
MEMORY, REMEMBER_EVERY, REHEARSE_EVERY, REHEARSAL_RATE = 16, 20, 4, 0.026


class Sample(NamedTuple):
    middle: Pose
    spectrum: Array


class Locator:
    def __init__(
        self, frame: Frame, pose: Pose, colours: Colours | None, kind: type[RegularisedFilter | KernelizedFilter]
    ) -> None:
        ratio = min(max(pose.width / pose.height, 1 / 6), 6) ** ELONGATION
        side = kind.TARGET_CELLS * min(1, math.sqrt(pose.side / SMALL_PX))
        self._target, self._colours = (side * ratio, side / ratio), colours
        axis = np.arange(CELLS) - CELLS // 2
        self._prior = np.exp(-0.5 * (axis[:, None] ** 2 + axis**2) / (PRIOR_SIDES * side) ** 2).astype(np.float32)
        self._filter = kind(CELLS, self._target)
        self._memory = [(self._filter.spectrum(self._features(frame, pose)), (0.0, 0.0))]
        self._filter.learn(*self._memory[0], 1.0)
        self._random, self._lessons = np.random.default_rng(0), 0

    def find(self, frame: Frame, pose: Pose, reach_sides: float = math.inf) -> Sighting:
        features = self._features(frame, pose)
        spectrum = self._filter.spectrum(features)
        response = self._filter.respond(spectrum)
        merged = response + COLOUR_SHARE * cv2.blur(features[-1], [2 * round(side / 2) for side in self._target])
        first = math.ceil(max(CELLS // 2 - reach_sides * max(self._target), 1))
        column, row = (first + at for at in cv2.minMaxLoc((merged * self._prior)[first:-first, first:-first])[3])
        across, down = merged[row, column - 1 : column + 2].tolist(), merged[row - 1 : row + 2, column].tolist()
        dx, dy = (min(max(vertex(*three), -1), 1) for three in (across, down))
        score = float(response[row, column]) + (dx * (across[2] - across[0]) + dy * (down[2] - down[0])) / 4
        found = pose.moved((column + dx - CELLS // 2) / self._target[0], (row + dy - CELLS // 2) / self._target[1])
        return Sighting(found, score, Sample(pose, spectrum))

    def learn(self, sighting: Sighting, pose: Pose, weight: float) -> None:
        """Learn that the window of this sighting showed the target at this pose."""
        self._lessons += 1
        right, down = sighting.sample.middle.offset_of(pose)
        lesson = sighting.sample.spectrum, (right * self._target[0], down * self._target[1])
        self._filter.learn(*lesson, weight * max(RATE, 1 / (self._lessons + 5)))
        if isinstance(self._filter, RegularisedFilter):
            self._rehearse(self._filter, lesson)

    def _rehearse(self, learner: RegularisedFilter, lesson: tuple[Array, tuple[float, float]]) -> None:
        """Repeat an even draw from all past lessons, so that a side of the target that was long unseen stays known."""
        if self._lessons % REMEMBER_EVERY == 0:
            if len(self._memory) < MEMORY:
                self._memory.append(lesson)
            elif self._random.random() < REMEMBER_EVERY * MEMORY / self._lessons:
                self._memory[self._random.integers(1, MEMORY)] = lesson
        if self._lessons % REHEARSE_EVERY == 2:
            learner.remember(*self._memory[self._lessons // REHEARSE_EVERY % len(self._memory)], REHEARSAL_RATE)

    def _features(self, frame: Frame, pose: Pose) -> Array:
        target_px = self._target[0] * CELL_PX, self._target[1] * CELL_PX
        patch = frame.patch(pose, target_px, (CELLS * CELL_PX, CELLS * CELL_PX))
        return describe(patch, self._colours.likeness if self._colours else None)
