"""The default keypoints: spots found by the Hessian's determinant, spread evenly over the image.

Neighbouring photos of a flight share one scale, so a single level of the scale space is enough for most,
at a fraction of SIFT's cost.
"""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.matching.keypoints import Detector, Keypoints
from aerloom.matching.patches import STRIP_PX, best_spread, describe, exact_places, peaks_of, smoothed

FAINTEST_RESPONSE = 0.5  # about one grey level of contrast


def _detect(grey: Array, count: int) -> Keypoints:
    smooth = smoothed(grey)
    points, dark = _spots(smooth, count)
    return Keypoints(points, describe(smooth, points), dark)


def _spots(smooth: Array, count: int) -> tuple[Array, Array]:
    response, is_dark = np.empty_like(smooth), np.empty(smooth.shape, bool)
    for top in range(0, len(smooth), STRIP_PX):
        rows, above = slice(top, top + STRIP_PX), min(top, 1)
        strip = smooth[top - above : rows.stop + 1]
        xx, yy, xy = (cv2.Sobel(strip, -1, *order)[above : above + STRIP_PX] for order in ((2, 0), (0, 2), (1, 1)))
        np.subtract(xx * yy, xy * xy, out=response[rows])
        np.greater(xx, 0, out=is_dark[rows])
    peaks = best_spread(response, peaks_of(response, FAINTEST_RESPONSE), count)
    return exact_places(response, peaks), is_dark.ravel()[peaks]


HESSIAN = Detector(_detect)
