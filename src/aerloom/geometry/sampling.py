"""OpenCV's resampling, for arrays of any number of bands and keeping their band axis."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.windows import Window

_NATIVE_TYPES = "BHhfd"  # uint8, uint16, int16, float32 and float64


def sample(image: Array, x: Array, y: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
    """Return the image at the points of two equally shaped arrays. Past its border, the border repeats."""
    if x.ndim < 2:  # OpenCV's maps are limited to 32,767 a side
        if 0 < x.size < 32_767:
            return sample(image, x.reshape(1, -1), y.reshape(1, -1), interpolation).reshape(
                *x.shape, *image.shape[2:]
            )
        shape = x.size // 1024 + 1, min(x.size + 1, 1024)
        folded = sample(image, np.resize(x, shape), np.resize(y, shape), interpolation)
        return folded.reshape(-1, *image.shape[2:])[: x.size].reshape(*x.shape, *image.shape[2:])
    x, y = np.asarray(x, np.float32), np.asarray(y, np.float32)
    return _by_opencv(lambda part: cv2.remap(part, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE), image)


def nearest(image: Array, x: Array, y: Array) -> Array:
    """As `sample`, but exactly the nearest pixel's values."""
    rows, columns = (
        np.floor(axis + 0.5).astype(np.intp).clip(0, side - 1)
        for axis, side in zip((y, x), image.shape, strict=False)
    )
    return image[rows, columns]


def resized(image: Array, shape: tuple[int, ...], interpolation: int = cv2.INTER_LINEAR) -> Array:
    return _by_opencv(lambda part: cv2.resize(part, (shape[1], shape[0]), interpolation=interpolation), image)


def at_shape(image: Array, shape: tuple[int, ...]) -> Array:
    """Resize without aliasing."""
    return resized(image, shape, cv2.INTER_AREA if image.shape[0] > shape[0] else cv2.INTER_LINEAR)


@dataclass(frozen=True)
class NodeLattice:
    """Points every few pixels over a window and one past its border, from which smooth values are interpolated."""

    window: Window
    step_px: int

    @property
    def points(self) -> Array:
        return self._nodes.centres(self.step_px)

    @property
    def axes(self) -> tuple[Array, Array]:
        """The same as a row of x and a column of y."""
        nodes, step = self._nodes, self.step_px
        x, y = (
            (np.arange(*ends) + 0.5) * step - 0.5 for ends in ((nodes.left, nodes.right), (nodes.top, nodes.bottom))
        )
        return x, y[:, None]

    def at_pixels(self, values: Array) -> Array:
        full = self._nodes.scaled(self.step_px)
        return resized(np.asarray(values, np.float32), full.shape)[self.window.within(full)]

    @property
    def _nodes(self) -> Window:
        return self.window.in_blocks(self.step_px).grown(1)


def _by_opencv(operation: Callable[[Array], Array], image: Array) -> Array:
    """OpenCV takes at most four bands of a few types, and drops the axis of a single band."""
    if image.ndim == 3 and image.shape[2] > 4:
        return np.dstack([_by_opencv(operation, image[..., band]) for band in range(image.shape[2])])
    if image.dtype.char in _NATIVE_TYPES:
        result = operation(image)
    else:
        limits = np.iinfo(image.dtype)
        result = np.rint(operation(image.astype(float))).clip(limits.min, limits.max).astype(image.dtype)
    return result.reshape(*result.shape[:2], *image.shape[2:])


def halved(image: Array) -> Array:
    """Return the means of two by two pixels; an odd side is stretched to fit."""
    return resized(image, ((image.shape[0] + 1) // 2, (image.shape[1] + 1) // 2))


def blurred(image: Array, sigma: float) -> Array:
    """Gaussian blur. A wide one is done at a lower resolution, where it costs next to nothing."""
    if sigma > 3:
        return resized(blurred(halved(image), sigma / 2), image.shape)
    size = 2 * max(round(2.5 * sigma), 1) + 1
    return _by_opencv(lambda part: cv2.GaussianBlur(part, (size, size), sigma), image)


def local_mean(values: Array, weights: Array, sigma: float, doubt: float = 1e-4) -> Array:
    """Return the weighted mean of (h, w, bands) values around each pixel. It fades to 0 where weights do."""
    return blurred(values * weights[..., None], sigma) / (blurred(weights, sigma) + doubt)[..., None]


def nearest_known(values: Array, known: Array) -> tuple[Array, Array]:
    """Return each pixel's nearest known value, and how far away that is."""
    unknown = (~known).view(np.uint8)
    distances, labels = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    return values[known][labels.astype(np.intp) - 1], distances
