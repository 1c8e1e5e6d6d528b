"""The default keypoints: spots found by the Hessian's determinant, spread evenly over the image.

Neighbouring photos of a flight share one scale, so a single level of the scale space is enough for most,
at a fraction of SIFT's cost.
"""

import cv2

from aerloom.arrays import Array
from aerloom.matching.keypoints import Detector, Keypoints
from aerloom.matching.patches import best_spread, describe, exact_places, peaks_of, smoothed

FAINTEST_RESPONSE = 0.5  # about one grey level of contrast


def _detect(grey: Array, count: int) -> Keypoints:
    smooth = smoothed(grey)
    points, dark = _spots(smooth, count)
    return Keypoints(points, describe(smooth, points), dark)


def _spots(smooth: Array, count: int) -> tuple[Array, Array]:
    xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    response: Array = cv2.multiply(xx, yy, dst=yy)
    response -= cv2.multiply(xy, xy, dst=xy)
    peaks = best_spread(response, peaks_of(response, FAINTEST_RESPONSE, scratch=xy), count)
    return exact_places(response, peaks), xx.ravel()[peaks] > 0


HESSIAN = Detector(_detect)
