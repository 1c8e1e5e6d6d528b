"""The modality independent neighbourhood descriptor (Heinrich et al. 2012): how like its neighbours a patch is."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred

NEIGHBOURS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))
PATCH_PX = 0.8


def describe(grey: Array) -> Array:
    height, width = grey.shape
    padded = np.pad(cv2.GaussianBlur(grey, (3, 3), 0.6), 1, "edge")
    centre = padded[1:-1, 1:-1]
    distances = [
        blurred(
            np.square(centre - padded[1 + y : 1 + y + height, 1 + x : 1 + x + width]) / (x * x + y * y), PATCH_PX
        )
        for x, y in NEIGHBOURS
    ]
    variance = sum(distances) / np.float32(len(distances))
    variance += 0.05 * float(np.mean(cv2.patchNaNs(np.sqrt(variance)))) ** 2 + 1e-6
    likeness = [np.exp(-distance / variance) for distance in distances]
    # Centred, so that flat and unknown ground add nothing to a correlation.
    mean = sum(likeness) / np.float32(len(likeness))
    return cv2.merge([cv2.patchNaNs(channel - mean) for channel in likeness])
