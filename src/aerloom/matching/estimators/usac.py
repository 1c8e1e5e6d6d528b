"""OpenCV's framework of robust estimators. On degenerate points it raises an error, or returns None."""

from contextlib import suppress

import cv2
import numpy as np

from aerloom.arrays import Array

SIDE_PX = 1000  # its inner thresholds are meant for pixels
MOST_DRAWS = 5000


def by_usac(method: int, first: Array, second: Array, tolerance: float) -> Array | None:
    with suppress(cv2.error):
        found, _ = cv2.findHomography(
            first * SIDE_PX, second * SIDE_PX, method, tolerance * SIDE_PX, maxIters=MOST_DRAWS
        )
        if found is not None:
            return np.diag([1, 1, SIDE_PX]) @ found @ np.diag([1, 1, 1 / SIDE_PX])
    return None


def on_epipolar_lines(first: Array, second: Array, tolerance: float) -> Array:
    """Say which matches fit one rigid scene. All do if they show no depth."""
    with suppress(cv2.error):
        found, mask = cv2.findFundamentalMat(
            first * SIDE_PX, second * SIDE_PX, cv2.USAC_DEFAULT, tolerance * SIDE_PX, 0.99
        )
        if found is not None:
            return mask.ravel() > 0
    return np.ones(len(first), bool)
