"""The default keypoints: spots found by the Hessian's determinant, spread evenly over the image.

Neighbouring photos of a flight share one scale, so a single level of the scale space is enough for most,
at a fraction of SIFT's cost. Each spot is described by the low frequencies of its upright patch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.graphs import ranks_within
from aerloom.geometry.lens import pixels_to_frame
from aerloom.geometry.peaks import vertex

SMOOTHING_PX = 1.4
BORDER_PX = 8
FAINTEST_RESPONSE = 0.5  # about one grey level of contrast
CELLS_ACROSS = 14
DIRECTION_SAMPLES, DIRECTION_BINS = 13, 36
PATCH_SAMPLES, SAMPLE_STEP_PX = 16, 1.8
DESCRIPTOR_LENGTH = 64


@dataclass(frozen=True)
class Keypoints:
    points: Array  # (n, 2) float32, in frame coordinates (see geometry.lens)
    descriptors: Array  # (n, length) int8, vectors of length 127
    dark: Array  # (n,) bool; a dark spot never matches a bright one


def to_grey(pixels: Array) -> Array:
    """Return float32 brightness on a scale of 0 to 255, from any number and type of bands."""
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = np.nan_to_num(pixels.mean(axis=2, dtype=np.float32), posinf=0, neginf=0)
    if pixels.dtype == np.uint8:
        return grey
    low, high = np.percentile(grey[::4, ::4], [0.5, 99.5]).tolist()
    return np.clip((grey - low) * (255 / max(high - low, 1e-12)), -255, 510)


def find_keypoints(grey: Array, sides_px: Sequence[int], count: int) -> Keypoints:
    """Find up to `count` keypoints, shared by area among copies of the image with the given long sides."""
    levels = [_at_side(grey, side, count * side**2 // sum(s**2 for s in sides_px)) for side in sides_px]
    return Keypoints(*(np.concatenate(parts) for parts in zip(*levels, strict=True)))


def _at_side(grey: Array, side_px: int, count: int) -> tuple[Array, Array, Array]:
    height, width = grey.shape
    zoom = side_px / max(height, width)
    size = round(width * zoom), round(height * zoom)
    if zoom != 1:
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    smooth = cv2.GaussianBlur(grey, (9, 9), SMOOTHING_PX)
    points, dark = _find_spots(smooth, count)
    if not len(points):
        return points, np.empty((0, DESCRIPTOR_LENGTH), np.int8), dark
    descriptors = _describe(smooth, points, _directions(smooth, points))
    unzoomed = (points + 0.5) * np.divide((width, height), size) - 0.5
    return pixels_to_frame(unzoomed, width, height).astype(np.float32), descriptors, dark


def _find_spots(smooth: Array, count: int) -> tuple[Array, Array]:
    xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    response: Array = cv2.multiply(xx, yy, dst=yy)
    response -= cv2.multiply(xy, xy, dst=xy)
    highest = cv2.dilate(response, np.ones((5, 5), np.uint8), dst=xy)
    is_peak = (response >= highest) & (response > FAINTEST_RESPONSE)
    is_peak[:BORDER_PX] = is_peak[-BORDER_PX:] = is_peak[:, :BORDER_PX] = is_peak[:, -BORDER_PX:] = False

    peaks, flat, width = np.flatnonzero(is_peak), response.ravel(), smooth.shape[1]
    rows, columns = np.divmod(peaks, width)
    cell_px = max(smooth.shape) // CELLS_ACROSS + 1
    ranks = ranks_within((rows // cell_px * CELLS_ACROSS + columns // cell_px).astype(np.int16), flat[peaks])
    chosen = np.argsort(ranks.astype(np.int16), kind="stable")[:count]
    peaks = peaks[chosen]
    offsets = [vertex(flat[peaks - step], flat[peaks], flat[peaks + step]) for step in (1, width)]
    points = np.column_stack([columns[chosen] + offsets[0], rows[chosen] + offsets[1]])
    return points.astype(np.float32), xx.ravel()[peaks] > 0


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
    votes = np.bincount(bins.ravel(), strength.ravel(), count * DIRECTION_BINS).reshape(count, -1)
    votes = votes @ _circular_blur()
    best = votes.argmax(axis=1)
    offsets = vertex(votes[each, best - 1], votes[each, best], votes[each, (best + 1) % DIRECTION_BINS])
    return ((best + 0.5 + offsets) * (2 * np.pi / DIRECTION_BINS)).astype(np.float32)


def _describe(smooth: Array, points: Array, directions: Array) -> Array:
    spectrum = _patches(smooth, points, directions, PATCH_SAMPLES) @ _cosine_basis()
    # As in RootSIFT, the square root keeps one strong edge from deciding the match.
    return quantised(np.copysign(np.sqrt(np.abs(spectrum)), spectrum))


def quantised(descriptors: Array) -> Array:
    return np.rint(descriptors * (127 / (np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-9))).astype(
        np.int8
    )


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
    return np.exp(-(np.minimum(steps, DIRECTION_BINS - steps) ** 2) / 8)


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
