"""RANSAC (Fischler and Bolles 1981), first for a similarity and then for the homography."""

import cv2
import numpy as np

from aerloom.arrays import Array

SIMILARITY_TOLERANCE = 0.05  # of the image's side
FEWEST_INLIERS = 8


def ransac(first: Array, second: Array, tolerance: float) -> Array | None:
    # A similarity needs only two points, so it finds the overlap even among many false matches.
    _, mask = cv2.estimateAffinePartial2D(
        first, second, ransacReprojThreshold=SIMILARITY_TOLERANCE, maxIters=400, refineIters=0
    )
    if np.count_nonzero(inliers := mask.ravel() > 0) < FEWEST_INLIERS:
        return None
    return cv2.findHomography(first[inliers], second[inliers], cv2.RANSAC, tolerance, maxIters=100)[0]
