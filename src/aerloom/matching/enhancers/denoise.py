"""Non-local means (Buades, Coll and Morel 2005), as strong as the photo's own noise asks for."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grey import to_bytes, to_grey
from aerloom.geometry.robust import sigma_of

PATCH_PX, SEARCH_PX = 5, 7
_CURVATURE = np.outer([1, -2, 1], [1, -2, 1]) / 6  # passes noise at its own strength, and little else


def denoise(pixels: Array) -> Array:
    grey = to_grey(pixels)
    noise = sigma_of(cv2.filter2D(grey, -1, _CURVATURE)[::3, ::3], 1)
    return cv2.fastNlMeansDenoising(to_bytes(grey), None, max(noise, 1), PATCH_PX, SEARCH_PX).astype(np.float32)
