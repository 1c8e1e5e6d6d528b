"""Measures of registrations and of images.

Images are arrays of height x width (x bands). NaN, a masked array's mask, and pixels where `mask` is not 0 are
left out. Several bands are measured one by one and averaged, except in MAE and PSNR, which pool them.
"""

from collections.abc import Callable
from functools import reduce
from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from aerloom.arrays import Array
from aerloom.errors import InputError

SSIM_WINDOW_PX = 7
ENTROPY_BINS, JOINT_BINS = 256, 100
STRIP_PIXELS = 30_000  # whose arrays stay in the processor's cache


def checkpoint_rmse(found: ArrayLike, true: ArrayLike) -> float:
    """Return the root mean square distance between two (n, 2) sets of points."""
    return float(np.sqrt(np.mean(_distances(found, true) ** 2)))


def correct_matches(found: ArrayLike, true: ArrayLike, tolerance_px: float = 3.0) -> tuple[int, float]:
    """Return the number and the share of (n, 2) points that lie within the tolerance of their true places."""
    correct = _distances(found, true) <= tolerance_px
    return int(correct.sum()), float(correct.mean())


def mae(first: Array, second: Array, mask: Array | None = None) -> float:
    """Return the mean absolute difference."""
    return _mean_of(lambda a, b: np.abs(a - b), *_prepared(mask, first, second))


def psnr(first: Array, second: Array, mask: Array | None = None, data_range: float | None = None) -> float:
    """Return the peak signal-to-noise ratio in dB. The range is an integer type's, or that of the first's values."""
    images, valid = _prepared(mask, first, second)
    error = _mean_of(lambda a, b: np.square(a - b), images, valid)
    return float(10 * np.log10((data_range or _range_of(images[0], valid)) ** 2 / error)) if error else np.inf


def ssim(first: Array, second: Array, mask: Array | None = None, data_range: float | None = None) -> float:
    """Return the mean structural similarity (Wang et al. 2004) of the 7 x 7 windows that are wholly valid."""
    images, valid = _prepared(mask, first, second)
    size, span = (SSIM_WINDOW_PX,) * 2, data_range or _range_of(images[0], valid)
    whole = cv2.erode(valid.view(np.uint8), np.ones(size), borderType=cv2.BORDER_CONSTANT, borderValue=[0]) > 0
    if not whole.any():
        raise InputError(f"SSIM needs a valid area of {SSIM_WINDOW_PX} x {SSIM_WINDOW_PX} pixels.")
    unbiased = SSIM_WINDOW_PX**2 / (SSIM_WINDOW_PX**2 - 1)
    dark, flat = (0.01 * span) ** 2, (0.03 * span) ** 2 / unbiased

    def similarity(x: Array, y: Array) -> Array:
        mean_x, mean_y, squares, mixed = (cv2.blur(values, size) for values in (x, y, x * x + y * y, x * y))
        means, both = mean_x * mean_x + mean_y * mean_y, mean_x * mean_y
        return (2 * both + dark) * (2 * (mixed - both) + flat) / ((means + dark) * (squares - means + flat))

    return _mean_of(similarity, images, whole, SSIM_WINDOW_PX // 2)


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

    def counts_in(band: Array) -> Array:
        if _is_small(band):
            return np.bincount(_from_zero(band))
        return (
            np.unique_counts(band).counts if band.dtype.kind in "ui" else np.bincount(_binned(band, ENTROPY_BINS))
        )

    return float(np.mean([_bits(counts_in(band)) for band in _bands(values, valid)]))


def standard_deviation(image: Array, mask: Array | None = None) -> float:
    (values,), valid = _prepared(mask, image)
    return float(np.mean([band.std(dtype=float) for band in _bands(values, valid)]))


def average_gradient(image: Array, mask: Array | None = None) -> float:
    """Return the mean of sqrt((dx² + dy²) / 2), with differences to the next pixel."""
    return _mean_of(lambda band: np.sqrt(_squared_slopes(band) / 2), *_with_neighbours(image, mask), 1)


def energy_gradient(image: Array, mask: Array | None = None) -> float:
    """Return the mean of dx² + dy²: a mean rather than the usual sum, so that masks and sizes compare."""
    return _mean_of(_squared_slopes, *_with_neighbours(image, mask), 1)


def _distances(found: ArrayLike, true: ArrayLike) -> Array:
    first, second = np.asarray(found, float), np.asarray(true, float)
    if first.shape != second.shape or first.shape[1:] != (2,) or not first.size:
        raise InputError(f"Both sets of points must have one shape (n, 2), not {first.shape} and {second.shape}.")
    return np.hypot(*(first - second).T)


def _prepared(mask: Array | None, *images: Array) -> tuple[list[Array], Array]:
    """Return the images with a band axis and 0 for what is no number, and where all of them are valid."""
    values: list[Array] = [np.atleast_3d(np.ma.getdata(image)) for image in images]
    if len({image.shape for image in values}) > 1 or (mask is not None and mask.shape != values[0].shape[:2]):
        shapes = " and ".join(str(array.shape) for array in (*images, mask) if array is not None)
        raise InputError(f"The images and the mask must be of one size, not {shapes}.")
    valid = np.ones(values[0].shape[:2], bool) if mask is None else mask == 0
    for number, (image, own) in enumerate(zip(images, values, strict=True)):
        missing = np.atleast_3d(np.ma.getmaskarray(image))
        if own.dtype.kind == "f":
            missing = missing | ~np.isfinite(own)
        if missing.any():
            valid &= ~reduce(np.logical_or, np.moveaxis(missing, 2, 0))
            values[number] = np.where(missing, own.dtype.type(0), own)
    if not valid.any():
        raise InputError("There is no valid pixel to measure.")
    return values, valid


def _mean_of(measure: Callable[..., Array], images: list[Array], counted: Array, reach: int = 0) -> float:
    """Average a measure of each pixel over all bands, a strip at a time. It may look `reach` pixels around."""
    total, (height, width, bands) = 0.0, images[0].shape
    step = max(STRIP_PIXELS // width, 8 * reach, 1)
    for band, top in product(range(bands), range(0, height, step)):
        start, rows = max(top - reach, 0), counted[top : top + step]
        values = measure(*(image[start : top + step + reach, :, band].astype(float) for image in images))
        total += cv2.mean(values[top - start :][: len(rows)], rows.view(np.uint8))[0] * np.count_nonzero(rows)
    return float(total / (bands * np.count_nonzero(counted)))


def _bands(image: Array, valid: Array) -> list[Array]:
    """Return each band's valid values."""
    return [band.ravel() if valid.all() else band[valid] for band in np.moveaxis(image, 2, 0)]


def _range_of(image: Array, valid: Array) -> float:
    if image.dtype.kind in "ui":
        return float(np.iinfo(image.dtype).max) - np.iinfo(image.dtype).min
    values = image[valid]
    return float(values.max()) - float(values.min()) or 1.0


def _is_small(values: Array) -> bool:
    """Say whether a table can have a row for each value."""
    return values.dtype.kind in "bui" and values.itemsize <= 2


def _from_zero(values: Array) -> Array:
    return np.subtract(values, int(values.min()), dtype=np.intp)


def _binned(values: Array, bins: int) -> Array:
    """Return each value's bin, of equal ones from the least value to the greatest."""
    low, high = float(values.min()), float(values.max())
    if _is_small(values):
        edges = np.linspace(low, high, bins + 1)[1:-1]
        return np.searchsorted(edges, np.arange(low, high + 1), "right").take(_from_zero(values))
    return np.minimum(
        (np.subtract(values, low, dtype=float) * (bins / (high - low or 1))).astype(np.intp), bins - 1
    )


def _bits(counts: Array) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())


def _from_entropies(
    measure: Callable[[float, float, float], float], first: Array, second: Array, mask: Array | None, bins: int
) -> float:
    (a, b), valid = _prepared(mask, first, second)
    cells = (
        _binned(x, bins) * bins + _binned(y, bins) for x, y in zip(_bands(a, valid), _bands(b, valid), strict=True)
    )
    joints = [np.bincount(own, minlength=bins**2).reshape(bins, bins) for own in cells]
    return float(
        np.mean([measure(_bits(joint.sum(axis=1)), _bits(joint.sum(axis=0)), _bits(joint)) for joint in joints])
    )


def _with_neighbours(image: Array, mask: Array | None) -> tuple[list[Array], Array]:
    """As `_prepared`, but a pixel counts only if those to its right and below it are valid too."""
    images, valid = _prepared(mask, image)
    whole = np.pad(valid[:-1, :-1] & valid[1:, :-1] & valid[:-1, 1:], (0, 1))
    if not whole.any():
        raise InputError("A gradient needs valid pixels that are neighbours.")
    return images, whole


def _squared_slopes(band: Array) -> Array:
    squares = np.zeros_like(band)
    squares[:-1, :-1] = np.square(band[:-1, 1:] - band[:-1, :-1]) + np.square(band[1:, :-1] - band[:-1, :-1])
    return squares
