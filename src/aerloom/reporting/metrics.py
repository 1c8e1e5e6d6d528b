"""Measures of registrations and of images.

Images are arrays of height x width (x bands). NaN, a masked array's mask, and pixels where `mask` is not 0 are
left out. Several bands are measured one by one and averaged, except in MAE and PSNR, which pool them.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from aerloom.arrays import Array
from aerloom.errors import InputError

SSIM_WINDOW_PX = 7
ENTROPY_BINS, JOINT_BINS = 256, 100


def checkpoint_rmse(found: ArrayLike, true: ArrayLike) -> float:
    """Return the root mean square distance between two (n, 2) sets of points."""
    return float(np.sqrt(np.mean(_distances(found, true) ** 2)))


def correct_matches(found: ArrayLike, true: ArrayLike, tolerance_px: float = 3.0) -> tuple[int, float]:
    """Return the number and the share of (n, 2) points that lie within the tolerance of their true places."""
    correct = _distances(found, true) <= tolerance_px
    return int(correct.sum()), float(correct.mean())


def mae(first: Array, second: Array, mask: Array | None = None) -> float:
    """Return the mean absolute difference."""
    (a, b), valid = _prepared(mask, first, second)
    return float(np.abs(a - b)[valid].mean())


def psnr(first: Array, second: Array, mask: Array | None = None, data_range: float | None = None) -> float:
    """Return the peak signal-to-noise ratio in dB. The range is an integer type's, or that of the first's values."""
    (a, b), valid = _prepared(mask, first, second)
    error = np.mean((a - b)[valid] ** 2)
    return float(10 * np.log10((data_range or _range_of(first, a[valid])) ** 2 / error)) if error else np.inf


def ssim(first: Array, second: Array, mask: Array | None = None, data_range: float | None = None) -> float:
    """Return the mean structural similarity (Wang et al. 2004) of the 7 x 7 windows that are wholly valid."""
    (a, b), valid = _prepared(mask, first, second)
    size, span = (SSIM_WINDOW_PX,) * 2, data_range or _range_of(first, a[valid])
    whole = cv2.erode(valid.view(np.uint8), np.ones(size), borderType=cv2.BORDER_CONSTANT, borderValue=[0]) > 0
    if not whole.any():
        raise InputError(f"SSIM needs a valid area of {SSIM_WINDOW_PX} x {SSIM_WINDOW_PX} pixels.")
    unbiased, scores = np.prod(size) / (np.prod(size) - 1), []
    for x, y in zip(np.moveaxis(a, 2, 0), np.moveaxis(b, 2, 0), strict=True):
        mean_x, mean_y, squares, product = (
            cv2.blur(values, size)[whole] for values in (x, y, x * x + y * y, x * y)
        )
        means, variances = mean_x**2 + mean_y**2, unbiased * (squares - mean_x**2 - mean_y**2)
        brightness = (2 * mean_x * mean_y + (0.01 * span) ** 2) / (means + (0.01 * span) ** 2)
        structure = (2 * unbiased * (product - mean_x * mean_y) + (0.03 * span) ** 2) / (
            variances + (0.03 * span) ** 2
        )
        scores.append(np.mean(brightness * structure))
    return float(np.mean(scores))


def mutual_information(first: Array, second: Array, mask: Array | None = None, bins: int = JOINT_BINS) -> float:
    """Return H(A) + H(B) - H(A, B), in bits."""
    return _from_entropies(lambda a, b, joint: a + b - joint, first, second, mask, bins)


def normalised_mutual_information(
    first: Array, second: Array, mask: Array | None = None, bins: int = JOINT_BINS
) -> float:
    """Return (H(A) + H(B)) / H(A, B) (Studholme et al. 1999): 1 for unrelated images, 2 for equal ones."""
    return _from_entropies(lambda a, b, joint: (a + b) / joint if joint else 1.0, first, second, mask, bins)


def entropy(image: Array, mask: Array | None = None) -> float:
    """Return the Shannon entropy in bits: of the values themselves for integers, or else of 256 bins."""
    (values,), valid = _prepared(mask, image)
    exact = image.dtype.kind in "bui"
    counts = (
        np.unique(band, return_counts=True)[1] if exact else np.histogram(band, ENTROPY_BINS)[0]
        for band in values[valid].T
    )
    return float(np.mean([_bits(count) for count in counts]))


def standard_deviation(image: Array, mask: Array | None = None) -> float:
    (values,), valid = _prepared(mask, image)
    return float(values[valid].std(axis=0).mean())


def average_gradient(image: Array, mask: Array | None = None) -> float:
    """Return the mean of sqrt((dx² + dy²) / 2), with differences to the next pixel."""
    return float(np.sqrt(_squared_slopes(image, mask) / 2).mean())


def energy_gradient(image: Array, mask: Array | None = None) -> float:
    """Return the mean of dx² + dy²: a mean rather than the usual sum, so that masks and sizes compare."""
    return float(_squared_slopes(image, mask).mean())


def _distances(found: ArrayLike, true: ArrayLike) -> Array:
    first, second = np.asarray(found, float), np.asarray(true, float)
    if first.shape != second.shape or first.shape[1:] != (2,) or not first.size:
        raise InputError(f"Both sets of points must have one shape (n, 2), not {first.shape} and {second.shape}.")
    return np.hypot(*(first - second).T)


def _prepared(mask: Array | None, *images: Array) -> tuple[list[Array], Array]:
    """Return the images as float with a band axis and 0 where invalid, and where all of them are valid."""
    values: list[Array] = [np.atleast_3d(np.ma.filled(np.ma.asarray(image, float), np.nan)) for image in images]
    if len({image.shape for image in values}) > 1 or (mask is not None and mask.shape != values[0].shape[:2]):
        shapes = " and ".join(str(array.shape) for array in (*images, mask) if array is not None)
        raise InputError(f"The images and the mask must be of one size, not {shapes}.")
    valid = np.logical_and.reduce([np.isfinite(image).all(axis=2) for image in values]) & (
        True if mask is None else mask == 0
    )
    if not valid.any():
        raise InputError("There is no valid pixel to measure.")
    return [np.where(valid[..., None], image, 0) for image in values], valid


def _range_of(image: Array, values: Array) -> float:
    if image.dtype.kind in "ui":
        return float(np.iinfo(image.dtype).max) - np.iinfo(image.dtype).min
    return float(np.ptp(values)) or 1.0


def _bits(counts: Array) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())


def _from_entropies(
    measure: Callable[[float, float, float], float], first: Array, second: Array, mask: Array | None, bins: int
) -> float:
    (a, b), valid = _prepared(mask, first, second)
    joints = [np.histogram2d(x, y, bins)[0] for x, y in zip(a[valid].T, b[valid].T, strict=True)]
    return float(
        np.mean([measure(_bits(joint.sum(axis=1)), _bits(joint.sum(axis=0)), _bits(joint)) for joint in joints])
    )


def _squared_slopes(image: Array, mask: Array | None) -> Array:
    (values,), valid = _prepared(mask, image)
    whole = valid[:-1, :-1] & valid[1:, :-1] & valid[:-1, 1:]
    if not whole.any():
        raise InputError("A gradient needs valid pixels that are neighbours.")
    return ((values[:-1, 1:] - values[:-1, :-1]) ** 2 + (values[1:, :-1] - values[:-1, :-1]) ** 2)[whole]
