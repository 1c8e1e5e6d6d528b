"""SURF (Bay, Tuytelaars and Van Gool 2006): spots found by box filters, described by Haar wavelets."""

from typing import Any

import cv2

from aerloom.errors import InputError
from aerloom.matching.features.opencv import detector_of
from aerloom.runtime.contrib import contrib_module


def _create(_: int) -> Any:
    try:
        return contrib_module("xfeatures2d", "--features surf").SURF_create(hessianThreshold=100)
    except cv2.error as error:
        raise InputError(
            "--features surf is patented, and this OpenCV was built without it; "
            "use kaze or sift, or build OpenCV with OPENCV_ENABLE_NONFREE."
        ) from error


SURF = detector_of(_create)
