"""What the keypoint network is given of a photo. Stored models depend on it: it must not change."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.networks.planes import contrast_of

LEVELS, ANGLES = 4, 32
RADII_PX = (1.5, 3.0, 4.5, 6.0, 7.5)  # in each level's own pixels
RINGS = LEVELS * len(RADII_PX)
SMOOTHING_PX, SURROUNDINGS_PX, FAINT_CONTRAST = 0.7, 5, 1.0
_OFFSETS = (np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)[:, None] * RADII_PX).ravel().astype(np.complex64)


def contrast_levels(grey: Array) -> list[Array]:
    """Even out the contrast at each scale, so that faint soil counts as much as the road beside it."""
    greys = [blurred(grey, SMOOTHING_PX)]
    while len(greys) < LEVELS:
        greys.append(cv2.pyrDown(greys[-1]))
    # Less the mean, or the rounding of a bright and even area would pass for texture.
    middle = np.median(cv2.patchNaNs(greys[-1].copy()))
    return [contrast_of(level - middle, SURROUNDINGS_PX, FAINT_CONTRAST) for level in greys]


def rings_around(levels: list[Array], points: Array) -> Array:
    """Return (n, angles, rings) samples. Turning the photo only rolls them along the angles."""
    rings = np.empty((len(points), ANGLES, LEVELS, len(RADII_PX)), np.float32)
    for number, level in enumerate(levels if len(points) else []):
        x, y = points.T[..., None].astype(np.float32) / 2**number
        samples = cv2.remap(level, x + _OFFSETS.real, y + _OFFSETS.imag, cv2.INTER_LINEAR)
        rings[:, :, number] = samples.reshape(len(points), ANGLES, -1)
    return rings.reshape(-1, ANGLES, RINGS)
