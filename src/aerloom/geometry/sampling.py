"""OpenCV's resampling, for arrays of any number of bands and keeping their band axis."""

import cv2
import numpy as np

from aerloom.arrays import Array


def sample(image: Array, x: Array, y: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """Return the image at the points of two equally shaped arrays. Past its border, the border repeats."""
    if x.ndim == 1:  # OpenCV's maps are limited to 32,767 a side
        shape = len(x) // 1024 + 1, min(len(x) + 1, 1024)
        folded = sample(image, np.resize(x, shape), np.resize(y, shape), interpolation)
        return folded.reshape(-1, *image.shape[2:])[: len(x)]
    if image.ndim == 3 and image.shape[2] > 4:
        return np.dstack([sample(band, x, y, interpolation) for band in np.moveaxis(image, 2, 0)])
    x, y = np.asarray(x, np.float32), np.asarray(y, np.float32)
    return cv2.remap(image, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE).reshape(
        *x.shape, *image.shape[2:]
    )


def resized(image: Array, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> Array:
    return cv2.resize(image, (shape[1], shape[0]), interpolation=interpolation).reshape(
        *shape[:2], *image.shape[2:]
    )


def halved(image: Array) -> Array:
    """Return the means of two by two pixels; an odd side is stretched to fit."""
    return resized(image, ((image.shape[0] + 1) // 2, (image.shape[1] + 1) // 2))


def blurred(image: Array, sigma: float) -> Array:
    """Gaussian blur. A wide one is done at a lower resolution, where it costs next to nothing."""
    if sigma > 3:
        return resized(blurred(halved(image), sigma / 2), image.shape)
    size = 2 * max(round(2.5 * sigma), 1) + 1
    return cv2.GaussianBlur(image, (size, size), sigma).reshape(image.shape)


def local_mean(values: Array, weights: Array, sigma: float, doubt: float = 1e-4) -> Array:
    """Return the weighted mean of (h, w, bands) values around each pixel. It fades to 0 where weights do."""
    return blurred(values * weights[..., None], sigma) / (blurred(weights, sigma) + doubt)[..., None]
