"""SIFT (Lowe 2004), for images from like sensors."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.matching.keypoints import Keypoints, quantised

COUNT = 2000


def find(grey: Array) -> Keypoints:
    """Take a float32 image with NaN where nothing is known. The points are in its pixels."""
    usable = ~touching(np.isnan(grey), 4)
    image = np.nan_to_num(grey, nan=float(np.nanmean(grey))).clip(0, 255).astype(np.uint8)
    found, descriptors = cv2.SIFT.create(
        COUNT, contrastThreshold=0.02, enable_precise_upscale=True
    ).detectAndCompute(image, usable.view(np.uint8))
    points = np.reshape([keypoint.pt for keypoint in found], (-1, 2)).astype(np.float32)
    return Keypoints(
        points, quantised(np.sqrt(descriptors) if found else np.empty((0, 128))), np.zeros(len(points), bool)
    )
