"""Removes haze by the dark channel prior (He, Sun and Tang 2009): clear ground is somewhere nearly black."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grey import to_grey
from aerloom.geometry.sampling import blurred

PATCH_PX = 15
REMOVED, LEAST_TRANSMISSION = 0.95, 0.1
HAZIEST = 0.999


def dehaze(pixels: Array) -> Array:
    grey = to_grey(pixels)
    darkest = np.minimum.reduce(list(np.moveaxis(pixels, 2, 0))) if pixels.dtype == np.uint8 else grey
    dark = cv2.erode(darkest, np.ones((PATCH_PX, PATCH_PX), np.uint8)).astype(np.float32)
    airlight = max(float(grey[dark >= np.quantile(dark[::4, ::4], HAZIEST)].max()), 1)
    # A halo beside an edge does no harm to matching, so the transmission is only smoothed, not matted.
    transmission = np.maximum(1 - REMOVED / airlight * blurred(dark, PATCH_PX), LEAST_TRANSMISSION)
    return (grey - airlight) / transmission + airlight
