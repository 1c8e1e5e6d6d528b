"""PROSAC (Chum and Matas 2005), which draws from the clearest matches first."""

import cv2

from aerloom.arrays import Array
from aerloom.matching.estimators.usac import by_usac


def prosac(first: Array, second: Array, tolerance: float) -> Array | None:
    return by_usac(cv2.USAC_PROSAC, first, second, tolerance)
