"""Contrast-limited adaptive histogram equalisation (Zuiderveld 1994)."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grey import to_bytes, to_grey

CLIP_LIMIT, TILES = 3.0, (8, 8)


def clahe(pixels: Array) -> Array:
    return cv2.createCLAHE(CLIP_LIMIT, TILES).apply(to_bytes(to_grey(pixels))).astype(np.float32)
