"""Describes a point by the low frequencies of its patch, turned to the commonest gradient."""

from functools import cache

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.peaks import vertex
from aerloom.matching.keypoints import quantised, spread_out

SMOOTHING_PX = 1.4
BORDER_PX = 8
DIRECTION_SAMPLES, DIRECTION_BINS = 13, 36
PATCH_SAMPLES, SAMPLE_STEP_PX = 16, 1.8
DESCRIPTOR_LENGTH = 64
STRIP_PX, BATCH_POINTS = 64, 270  # work goes strip by strip, so that it stays in a core's own cache


def smoothed(grey: Array) -> Array:
    return cv2.GaussianBlur(grey, (9, 9), SMOOTHING_PX)


def peaks_of(response: Array, faintest: float) -> Array:
    """Return the flat indexes of the local maxima that have room for a patch."""
    is_peak = (response >= cv2.dilate(response, np.ones((5, 5), np.uint8))) & (response > faintest)
    is_peak[:BORDER_PX] = is_peak[-BORDER_PX:] = is_peak[:, :BORDER_PX] = is_peak[:, -BORDER_PX:] = False
    return np.flatnonzero(is_peak)


def best_spread(response: Array, peaks: Array, count: int) -> Array:
    rows, columns = np.divmod(peaks, response.shape[1])
    return peaks[spread_out(columns, rows, response.ravel()[peaks], max(response.shape), count)]


def exact_places(response: Array, peaks: Array) -> Array:
    flat, width = response.ravel(), response.shape[1]
    rows, columns = np.divmod(peaks, width)
    offsets = [vertex(flat[peaks - step], flat[peaks], flat[peaks + step]) for step in (1, width)]
    return np.column_stack([columns + offsets[0], rows + offsets[1]]).astype(np.float32)


def describe(smooth: Array, points: Array) -> Array:
    spectrum = np.empty((len(points), DESCRIPTOR_LENGTH), np.float32)
    order = np.lexsort((points[:, 0], points[:, 1] // STRIP_PX))
    for start in range(0, len(points), BATCH_POINTS):
        near = points[batch := order[start : start + BATCH_POINTS]]
        spectrum[batch] = _patches(smooth, near, _directions(smooth, near), PATCH_SAMPLES) @ _cosine_basis()
    # As in RootSIFT, the square root keeps one strong edge from deciding the match.
    return quantised(np.copysign(np.sqrt(np.abs(spectrum)), spectrum))


def _directions(smooth: Array, points: Array) -> Array:
    """Return the commonest direction of the gradient around each point."""
    count = len(points)
    patches = _patches(smooth, points, np.zeros(count, np.float32), DIRECTION_SAMPLES)
    patches = patches.reshape(count, DIRECTION_SAMPLES, DIRECTION_SAMPLES)
    across = (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]).reshape(count, -1)
    down = (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]).reshape(count, -1)
    strength, angle = cv2.cartToPolar(across, down)
    strength *= _window(DIRECTION_SAMPLES - 2, 2.5)
    bins = np.minimum(angle * (DIRECTION_BINS / (2 * np.pi)), DIRECTION_BINS - 1).astype(np.intp)
    each = np.arange(count)
    bins += each[:, None] * DIRECTION_BINS
    sums = np.bincount(bins.ravel(), strength.ravel(), count * DIRECTION_BINS).reshape(count, -1)
    votes = sums.astype(np.float32) @ _circular_blur()
    best = votes.argmax(axis=1)
    offsets = vertex(votes[each, best - 1], votes[each, best], votes[each, (best + 1) % DIRECTION_BINS])
    return ((best + 0.5 + offsets) * (2 * np.pi / DIRECTION_BINS)).astype(np.float32)


def _patches(smooth: Array, points: Array, directions: Array, samples: int) -> Array:
    grid = np.vstack([_offsets(samples) * SAMPLE_STEP_PX, np.ones(samples**2, np.float32)])
    cosine, sine = np.cos(directions), np.sin(directions)
    x = np.column_stack([cosine, -sine, points[:, 0]]) @ grid
    y = np.column_stack([sine, cosine, points[:, 1]]) @ grid
    return cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


@cache
def _offsets(samples: int) -> Array:
    return np.indices((samples, samples), np.float32)[::-1].reshape(2, -1) - (samples - 1) / 2


def _window(samples: int, sigma: float) -> Array:
    return np.exp(-(_offsets(samples) ** 2).sum(axis=0) / (2 * sigma**2))


@cache
def _circular_blur() -> Array:
    steps = np.abs(np.arange(DIRECTION_BINS) - np.arange(DIRECTION_BINS)[:, None])
    return np.exp(-(np.minimum(steps, DIRECTION_BINS - steps) ** 2) / 8, dtype=np.float32)


@cache
def _cosine_basis() -> Array:
    """The lowest cosine waves under a window, blind to brightness and raised against the fall of spectra."""
    steps = np.arange(PATCH_SAMPLES)
    waves = np.cos(np.pi * (steps[:, None] + 0.5) * steps / PATCH_SAMPLES)
    frequency = np.hypot(steps, steps[:, None]).ravel()
    lowest = np.argsort(frequency, kind="stable")[1 : DESCRIPTOR_LENGTH + 1]
    window = _window(PATCH_SAMPLES, 0.35 * PATCH_SAMPLES)[:, None]
    basis = np.kron(waves, waves)[:, lowest] * frequency[lowest] ** 0.7 * window
    return (basis - window * basis.sum(axis=0) / window.sum()).astype(np.float32)
