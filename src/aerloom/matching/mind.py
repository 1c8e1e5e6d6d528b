"""The modality independent neighbourhood descriptor (Heinrich et al. 2012): how like its neighbours a patch is."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred

NEIGHBOURS = ((1, 0), (1, 1), (0, 1), (-1, 1))  # and their opposites
PATCH_PX = 0.8


def describe(grey: Array) -> Array:
    centre, distances = cv2.GaussianBlur(grey, (3, 3), 0.6), []
    for x, y in NEIGHBOURS:
        ahead = blurred(np.square(centre - _beside(centre, x, y)), PATCH_PX) / (x * x + y * y)
        # The distance to the opposite neighbour is that neighbour's own distance to this pixel.
        distances += [ahead, _beside(ahead, -x, -y)]
    variance = sum(distances) / np.float32(len(distances))
    variance += 0.05 * float(np.mean(cv2.patchNaNs(np.sqrt(variance)))) ** 2 + 1e-6
    rate = -1 / variance
    likeness = [np.exp(distance * rate) for distance in distances]
    # Centred, so that flat and unknown ground add nothing to a correlation.
    mean = sum(likeness) / np.float32(len(likeness))
    return cv2.merge([cv2.patchNaNs(channel - mean) for channel in likeness])


def _beside(image: Array, x: int, y: int) -> Array:
    height, width = image.shape
    return cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_REPLICATE)[
        1 + y : 1 + y + height, 1 + x : 1 + x + width
    ]
