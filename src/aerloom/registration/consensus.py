"""What the tiles of a probe say together.

Between sensors, a single tile's best shift is often wrong. The sum of all surfaces, each moved as a trial
transform would move its tile, still peaks at the right one.
"""

import math
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aerloom.arrays import Array
from aerloom.registration.probing import Probe

TURN_AND_ZOOM = np.array([[[1, 0], [0, 1]], [[0, -1], [1, 0]]])
STRETCH_AND_SHEAR = np.array([[[1, 0], [0, -1]], [[0, 1], [1, 0]]])
TRIALS = np.array(sorted(product(range(-3, 4), repeat=2), key=lambda steps: math.hypot(*steps)))[:37]
TRIAL_STEP_PX = 0.9  # by which a step moves a typical tile
FLATTEST = 0.02
DISTINCT_PX = 3.5


@dataclass(frozen=True)
class Peaks:
    shifts: Array  # (n, 2) reference pixels
    heights: Array
    shapes: Array  # (n, 2, 2); a tile on a straight edge says nothing about a shift along it
    highest: Array  # whether it is the tile's best of all


def best_correction(probe: Probe, families: list[Array]) -> tuple[float, Array]:
    """Return the best sum, in standard deviations of chance, and the matrix that moves the tiles to it."""
    count, reach = len(probe.centres), probe.reach
    if count < 3:
        return 0.0, np.eye(3)
    middle = probe.centres.mean(axis=0)
    offsets = (probe.centres - middle) / probe.step
    unit = TRIAL_STEP_PX / np.sqrt((offsets**2).sum(axis=1).mean())
    near = reach - 1
    views = sliding_window_view(
        np.pad(probe.surfaces, [(0, 0), (reach, reach), (reach, reach)]), (2 * near + 1,) * 2, (1, 2)
    )
    linear = np.zeros((2, 2))
    for family in families:
        trials = linear + unit * np.tensordot(TRIALS, family, 1)
        moves = np.clip(np.rint(offsets @ trials.mT).astype(int) + 2 * reach - near, 0, views.shape[1] - 1)
        sums = views[np.arange(count), moves[..., 1], moves[..., 0]].sum(axis=1)
        best, row, column = np.unravel_index(sums.argmax(), sums.shape)
        linear = trials[best]
    shift = (np.array([column, row]) - near) * probe.step
    return float(sums.max() / np.sqrt(count)), np.vstack(
        [np.column_stack([np.eye(2) + linear, shift - linear @ middle]), [0, 0, 1]]
    )


def peaks_near(probe: Probe, expected: Array, tolerance_px: float) -> Peaks:
    """Return each tile's best peak around its (n, 2) expected shift.

    A peak loses one standard deviation of height at the tolerance, and four at twice that.
    """
    surfaces, reach, tiles = probe.surfaces, probe.reach, np.arange(len(probe.centres))
    size = 2 * reach + 1
    tall = surfaces.reshape(-1, size)
    is_peak = (tall >= cv2.dilate(tall, np.ones((3, 3), np.uint8))).reshape(surfaces.shape)[:, 1:-1, 1:-1]
    away = ((np.arange(1 - reach, reach) - expected[..., None] / probe.step) / tolerance_px) ** 2
    merits = np.where(is_peak, surfaces[:, 1:-1, 1:-1] - away[:, 0, None] - away[:, 1, :, None], -np.inf)
    rows, columns = np.add(np.divmod(merits.reshape(len(tiles), -1).argmax(axis=1), size - 2), 1)
    heights = surfaces[tiles, rows, columns]
    padded = np.pad(surfaces, [(0, 0), (1, 1), (1, 1)], "edge")
    patches = sliding_window_view(padded, (5, 5), (1, 2))[tiles, rows - 1, columns - 1]
    slopes = np.column_stack([patches[:, 2, 3] - patches[:, 2, 1], patches[:, 3, 2] - patches[:, 1, 2]]) / 2
    offsets = np.linalg.solve(_curvature(patches[:, 1:4, 1:4], 1), slopes[..., None])[..., 0].clip(-0.7, 0.7)
    shapes = _curvature(patches[:, ::2, ::2], 0.5)
    shapes /= np.linalg.norm(shapes, axis=(1, 2), keepdims=True) / np.sqrt(2)
    shifts = (np.column_stack([columns, rows]) + offsets - reach) * probe.step
    return Peaks(shifts, heights * is_peak.any(axis=(1, 2)), shapes, heights >= surfaces.max(axis=(1, 2)))


def _curvature(patches: Array, power: float) -> Array:
    """Return a power of the (n, 2, 2) curvature of 3 x 3 patches, as if each fell off in every direction."""
    xx, yy = (
        2 * patches[:, 1, 1] - a - b
        for a, b in ((patches[:, 1, 0], patches[:, 1, 2]), (patches[:, 0, 1], patches[:, 2, 1]))
    )
    xy = (patches[:, 0, 2] + patches[:, 2, 0] - patches[:, 0, 0] - patches[:, 2, 2]) / 4
    values, axes = np.linalg.eigh(np.array([[xx, xy], [xy, yy]], float).transpose(2, 0, 1))
    values = np.maximum(values, np.maximum(FLATTEST * values[:, 1:], 1e-6))
    return (axes * values[:, None] ** power) @ axes.mT


def evidence(probe: Probe) -> tuple[float, float]:
    """Return the sum of the surfaces at no shift, and at the best distinct shift."""
    if len(probe.centres) < 3:
        return 0.0, 0.0
    total = probe.surfaces.sum(axis=0) / np.sqrt(len(probe.centres))
    distances = np.hypot(*(np.indices(total.shape) - probe.reach))
    return float(total[distances < 1.1].max()), float(total[distances > DISTINCT_PX].max())
