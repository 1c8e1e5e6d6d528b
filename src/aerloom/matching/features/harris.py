"""Harris corners, thinned by adaptive non-maximal suppression (Brown, Szeliski and Winder 2005)."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.matching.keypoints import Detector, Keypoints
from aerloom.matching.patches import describe, exact_places, peaks_of, smoothed

FAINTEST_RESPONSE = 1e-4
CLEARLY_WEAKER = 0.9
RIVALS = 24  # a corner with no stronger one among so many neighbours is kept anyway


def _detect(grey: Array, count: int) -> Keypoints:
    smooth = smoothed(grey)
    response = cv2.cornerHarris(smooth, 3, 3, 0.04)
    peaks = peaks_of(response, FAINTEST_RESPONSE)
    points = exact_places(response, peaks)
    if len(points) > RIVALS:
        strengths = response.ravel()[peaks]
        distances, rivals = KDTree(points).query(points, RIVALS)
        radii = np.where(strengths[:, None] < CLEARLY_WEAKER * strengths[rivals], distances, np.inf).min(axis=1)
        points = points[np.lexsort((-strengths, -radii))]
    points = points[:count]
    return Keypoints(points, describe(smooth, points), np.zeros(len(points), bool))


HARRIS = Detector(_detect)
