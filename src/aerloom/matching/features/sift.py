"""SIFT (Lowe 2004), with the roots of its histograms as descriptors (Arandjelović and Zisserman 2012)."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.grey import to_bytes
from aerloom.matching.features.opencv import detected, detector_of
from aerloom.matching.keypoints import Keypoints, quantised

REGISTRATION_COUNT = 2000


def _create(count: int) -> cv2.SIFT:
    return cv2.SIFT.create(count, contrastThreshold=0.02, enable_precise_upscale=True)


def _rooted(histograms: Array) -> Array:
    return quantised(np.sqrt(histograms))


def find(grey: Array) -> Keypoints:
    """Take a float32 image with NaN where nothing is known. The points are in its pixels."""
    usable = ~touching(np.isnan(grey), 4)
    image = to_bytes(np.nan_to_num(grey, nan=float(np.nanmean(grey))))
    return detected(_create(REGISTRATION_COUNT), image, usable.view(np.uint8), REGISTRATION_COUNT, _rooted)


SIFT = detector_of(_create, _rooted)
