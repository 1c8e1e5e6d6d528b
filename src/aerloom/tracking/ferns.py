"""The cascade's first two stages, which look at every window: its variance, then an ensemble of ferns.

A fern is a few comparisons between a window's pixels. Their outcomes make a code, and each code has a vote: how much
more often it was seen on the target than elsewhere (Ozuysal et al. 2007).
"""

import math

import numpy as np

from aerloom.arrays import Array
from aerloom.runtime.compiling import compiled
from aerloom.tracking.pose import Pose

FERNS, BITS = 12, 8
WINDOW_PX = 11
MARGIN_PX = 10  # from a window's centre to its farthest comparison, for a long target
LEAST_VARIANCE = 0.15  # of the target's
RATE = 0.03
REJECTED = -1e3
FLOOR = 0.3


class Ferns:
    """Works on grey patches in which the target's side is `WINDOW_PX`, with `MARGIN_PX` around the windows' centres."""

    def __init__(self) -> None:
        random = np.random.default_rng(0)
        first = random.uniform(-0.45, 0.45, (FERNS, BITS, 2))
        angle, length = random.uniform(0, 2 * np.pi, (FERNS, BITS)), random.uniform(0.2, 0.6, (FERNS, BITS, 1))
        second = first + length * np.dstack([np.cos(angle), np.sin(angle)])
        self._pairs = np.stack([first, second.clip(-0.55, 0.55)], axis=2).reshape(-1, 2)
        self._seen = np.full((2, FERNS, 2**BITS), 2.0**-BITS, np.float32)  # elsewhere, and on the target
        self._lessons = [0, 0]
        self._votes = np.zeros((FERNS, 2**BITS), np.float32)
        self._variance = 0.0

    def codes(self, grey: Array, pose: Pose) -> Array:
        """Return (FERNS, rows, columns) for windows of the pose's proportions and turn."""
        cos, sin = math.cos(pose.angle), math.sin(pose.angle)
        points = self._pairs * np.array([pose.width, pose.height]) @ np.array([[cos, sin], [-sin, cos]])
        x, y = np.rint(points * (WINDOW_PX / pose.side)).clip(-MARGIN_PX, MARGIN_PX).astype(int).T + MARGIN_PX
        rows, columns = (side - 2 * MARGIN_PX for side in grey.shape)
        codes = _codes(grey.ravel(), (y * grey.shape[1] + x).reshape(FERNS, BITS, 2), rows, grey.shape[1])
        return codes.reshape(FERNS, rows, -1)[:, :, :columns]

    def votes(self, codes: Array, variances: Array) -> Array:
        return _vote(codes, variances > LEAST_VARIANCE * self._variance, self._votes)

    def learn_target(self, codes: Array, variance: float) -> None:
        self._variance += self._learn(1, codes) * (variance - self._variance)

    def learn_background(self, codes: Array) -> None:
        self._learn(0, codes)

    def _learn(self, kind: int, codes: Array) -> float:
        self._lessons[kind] += 1
        rate = max(RATE, 1 / self._lessons[kind])
        counts = np.bincount((codes + np.arange(FERNS)[:, None] * 2**BITS).ravel(), minlength=self._votes.size)
        self._seen[kind] += rate * (counts.reshape(FERNS, -1) / codes.shape[1] + FLOOR / 2**BITS - self._seen[kind])
        self._votes = np.log(self._seen[1] / self._seen[0]) / FERNS
        return rate


@compiled
def _codes(line: Array, offsets: Array, rows: int, stride: int) -> Array:
    """The rows are run through as one line, which is long enough for vector instructions."""
    codes = np.zeros((FERNS, rows * stride), np.uint8)
    for fern in range(FERNS):
        code = codes[fern]
        for bit in range(BITS):
            one, other, value = line[offsets[fern, bit, 0] :], line[offsets[fern, bit, 1] :], np.uint8(1 << bit)
            for index in range(rows * stride - 2 * MARGIN_PX):
                code[index] |= value if one[index] > other[index] else np.uint8(0)
    return codes


@compiled
def _vote(codes: Array, varied: Array, votes: Array) -> Array:
    total = np.full(varied.shape, REJECTED, np.float32)
    for y in range(varied.shape[0]):
        for x in range(varied.shape[1]):
            if varied[y, x]:
                vote = np.float32(0)
                for fern in range(FERNS):
                    vote += votes[fern, codes[fern, y, x]]
                total[y, x] = vote
    return total
