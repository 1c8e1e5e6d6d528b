"""What no rigid camera explains in a photo, such as the wobble of a rolling shutter.

It is a smooth field of small shifts that takes the photo's tie points on the ground to where all photos agree
that they are, so that roads and lines meet at the seams.
"""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.robust import cauchy_weights, sigma_of
from aerloom.geometry.sampling import blurred, sample
from aerloom.kept import Kept

NODES = 48
REACHES = (6.0, 2.5)  # in nodes
DOUBT_POINTS = 3.0  # where a shift rests on this few points, half of it is believed


@dataclass(frozen=True)
class Correction:
    shifts: Kept[Array]  # (NODES, NODES, 2) float32 over the frame's square

    def __call__(self, x: Array, y: Array) -> tuple[Array, Array]:
        shifts = sample(self.shifts.get(), _nodes(x), _nodes(y))
        return x + shifts[..., 0], y + shifts[..., 1]


def fit_correction(projected: Array, seen: Array) -> Correction:
    """Both are (n, 2) points of the frame."""
    shifts = np.zeros((NODES, NODES, 2), np.float32)
    x, y = _nodes(projected).clip(0, NODES - 1).T
    nodes = np.rint(y).astype(int) * NODES + np.rint(x).astype(int)
    for reach in REACHES if len(nodes) else ():
        misses = seen - projected - sample(shifts, x, y)
        lengths = np.hypot(*misses.T)
        weights = cauchy_weights(lengths, 2.5 * sigma_of(lengths, 2) + 1e-9)
        sums: Array = np.column_stack(
            [np.bincount(nodes, part, NODES**2) for part in (*(misses.T * weights), weights)]
        )
        sums = blurred(sums.reshape(NODES, NODES, 3).astype(np.float32), reach) * (2 * np.pi * reach**2)
        shifts += sums[..., :2] / (sums[..., 2:] + DOUBT_POINTS)
    return Correction(Kept(shifts))


def _nodes(coordinates: Array) -> Array:
    return (coordinates + 0.5) * (NODES - 1)
