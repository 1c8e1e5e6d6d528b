"""The cascade's last stage: the nearest neighbour among remembered views of the target and of its impostors."""

from typing import NamedTuple

import numpy as np

from aerloom.arrays import Array
from aerloom.tracking.features import CELL_PX, CHANNELS, describe
from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Pose

CELLS, TARGET_PX = 6, 24
CAPACITY = 96
RECENT_RATE = 0.45


class View(NamedTuple):
    """What a pose shows, with its cosines to the nearest view of each kind, and to the target's last few."""

    pose: Pose
    features: Array
    target: float
    impostor: float
    recent: float


class Exemplars:
    def __init__(self) -> None:
        self._views = np.zeros((2, CAPACITY, CHANNELS * CELLS**2), np.float32)
        self._counts = [0, 0]
        self._recent = np.zeros(CHANNELS * CELLS**2, np.float32)
        self._random = np.random.default_rng(0)

    def view(self, frame: Frame, pose: Pose) -> View:
        patch = frame.patch(pose, (TARGET_PX, TARGET_PX), (CELLS * CELL_PX, CELLS * CELL_PX))
        features = _unit(describe(patch).ravel())
        target, impostor = (
            float(np.vecdot(views[: max(count, 1)], features).max())
            for views, count in zip(self._views, self._counts, strict=True)
        )
        return View(pose, features, target, impostor, float(self._recent @ features))

    def note_recent(self, view: View, weight: float) -> None:
        self._recent = _unit(self._recent + RECENT_RATE * weight * (view.features - self._recent))

    def add(self, view: View, is_target: bool) -> None:
        """The earliest views are the surest, so a full memory keeps them."""
        kind = int(not is_target)
        count = self._counts[kind]
        slot = count if count < CAPACITY else self._random.integers(CAPACITY // 8, CAPACITY)
        self._views[kind, slot], self._counts[kind] = view.features, min(count + 1, CAPACITY)


def _unit(vector: Array) -> Array:
    return vector / (float(vector @ vector) ** 0.5 + 1e-6)
