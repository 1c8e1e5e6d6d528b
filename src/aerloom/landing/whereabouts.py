"""Where the followed pad must be while it cannot be seen, and which pads are others."""

import numpy as np

from aerloom.arrays import Array
from aerloom.landing.finders import sizes_apart
from aerloom.landing.view import similarity

NEAR_SIZES, SIZES_PER_S = 0.7, 1.0  # how far from its expected place the pad may turn up, and how fast that grows
UNPLACED_SIZES_PER_S = 40.0  # once the ground's motion was missed, unless there is another pad to mistake it for
MOST_OTHERS = 8


class Whereabouts:
    def __init__(self, homography: Array) -> None:
        self.expected = homography
        self._others: list[Array] = []  # as homographies after this pad's
        self._speed = np.zeros(2)  # over the ground, in the pad's own axes and sizes per second
        self.is_placed = True

    def see(self, homography: Array) -> None:
        # A symmetric pad may have been found half a turn round.
        if np.trace(np.linalg.solve(self.expected, homography)[:2, :2]) < 0:
            self._others, self._speed = [similarity(-1) @ other for other in self._others], -self._speed
        self.expected, self.is_placed = homography, True

    def note_speed(self, at_rest: Array, homography: Array, seconds: float) -> None:
        moved = np.linalg.solve(at_rest, homography[:, 2])
        self._speed += (moved[:2] / moved[2] / seconds - self._speed) / 2

    def carry(self, ground_motion: Array | None, seconds: float) -> None:
        drift = similarity(1, 0, *self._speed * seconds)
        self._others = [np.linalg.solve(drift, other) for other in self._others]
        self.expected = (np.eye(3) if ground_motion is None else ground_motion) @ self.expected @ drift
        self.is_placed &= ground_motion is not None

    def note_others(self, homographies: list[Array]) -> None:
        """Those that have left the view are kept too."""
        others = [np.linalg.solve(self.expected, other) for other in homographies]
        kept = [old for old in self._others if all(sizes_apart(old, new) > 1 for new in others)]
        self._others = (others + kept)[:MOST_OTHERS]

    def is_ours(self, homography: Array, unseen_s: float) -> bool:
        apart = sizes_apart(self.expected, homography)
        reach = NEAR_SIZES + unseen_s * (SIZES_PER_S if self.is_placed or self._others else UNPLACED_SIZES_PER_S)
        return apart < reach and all(
            apart < sizes_apart(self.expected @ other, homography) for other in self._others
        )
