"""Between the pixel types of photos, and grey on a scale of 0 to 255."""

import cv2
import numpy as np

from aerloom.arrays import Array

_GREY_VALUES = np.array([np.nan, *range(1, 256)], np.float32)


def with_gaps(grey: Array) -> Array:
    """Turn uint8 with 0 for the unknown into float32 with NaN."""
    return cv2.LUT(grey, _GREY_VALUES)


def to_grey(pixels: Array) -> Array:
    """Return float32 brightness on a scale of 0 to 255, from any number and type of bands."""
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = np.nan_to_num(pixels.mean(axis=2, dtype=np.float32), posinf=0, neginf=0)
    if pixels.dtype == np.uint8:
        return grey
    low, high = np.percentile(grey[::4, ::4], [0.5, 99.5]).tolist()
    return np.clip((grey - low) * (255 / max(high - low, 1e-12)), -255, 510)


def to_bytes(grey: Array) -> Array:
    return grey.clip(0, 255).astype(np.uint8)
