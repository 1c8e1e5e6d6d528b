"""MAGSAC++ (Barath et al. 2020), which weighs each match over all levels of noise up to the tolerance."""

import cv2

from aerloom.arrays import Array
from aerloom.matching.estimators.usac import by_usac


def magsac(first: Array, second: Array, tolerance: float) -> Array | None:
    return by_usac(cv2.USAC_MAGSAC, first, second, tolerance)
