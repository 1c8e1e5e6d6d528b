"""How the ground moves through the picture, which says where a pad that cannot be seen has gone."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.landing.view import View

WIDTH_PX, CORNERS, FEWEST_AGREEING = 320, 60, 10


def ground_motion(before: View, now: View) -> Array | None:
    """Return the (3, 3) similarity of rays from one frame to the next, or None if it cannot be told."""
    level = max(round(np.log2(now.width / WIDTH_PX)), 0)
    first, second = before.grey.level(level), now.grey.level(level)
    corners = cv2.goodFeaturesToTrack(first, CORNERS, 0.01, 12)
    if corners is None:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, corners, corners.copy(), winSize=(11, 11), maxLevel=3)
    starts, ends = (
        now.to_rays((points.reshape(-1, 2)[found.ravel() > 0] + 0.5) * 2**level - 0.5) * now.focal_px
        for points in (corners, moved)
    )
    if len(starts) < FEWEST_AGREEING:
        return None
    matrix, agreeing = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=2**level, maxIters=200)
    if matrix is None or agreeing.sum() < FEWEST_AGREEING:
        return None
    return np.vstack([matrix / [1, 1, now.focal_px], [0, 0, 1]])
