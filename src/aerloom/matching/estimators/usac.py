"""OpenCV's framework of robust estimators."""

import cv2
import numpy as np

from aerloom.arrays import Array

SIDE_PX = 1000  # its inner thresholds are meant for pixels
MOST_DRAWS = 5000


def by_usac(method: int, first: Array, second: Array, tolerance: float) -> Array | None:
    found = cv2.findHomography(first * SIDE_PX, second * SIDE_PX, method, tolerance * SIDE_PX, maxIters=MOST_DRAWS)[
        0
    ]
    return None if found is None else np.diag([1, 1, SIDE_PX]) @ found @ np.diag([SIDE_PX, SIDE_PX, 1]) / SIDE_PX
