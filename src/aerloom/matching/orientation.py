"""The gradient with its angle doubled, so that an edge is the same whichever side is brighter.

After Fitch et al. 2002, "Orientation correlation". Like every dense descriptor here, it takes a float32 image
with NaN where nothing is known, and returns height x width x channels with 0 there.
"""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred

SMOOTHING_PX = 0.55
SURROUNDINGS_PX = 2.5
FAINT_SHARE = 0.25


def gradients(grey: Array, sigma: float = SMOOTHING_PX) -> tuple[Array, Array]:
    """Return the slopes across and down, 0 wherever they would touch an unknown pixel."""
    smooth = cv2.GaussianBlur(grey, (3, 3), sigma)
    across, down = cv2.Scharr(smooth, -1, 1, 0), cv2.Scharr(smooth, -1, 0, 1)
    return cv2.patchNaNs(across), cv2.patchNaNs(down)


def evened(channels: Array, strength: Array) -> Array:
    """Divide by the local strength, so that faint and strong structure count alike, but noise does not."""
    local = blurred(strength, SURROUNDINGS_PX)
    local += FAINT_SHARE * float(local.mean()) + 1e-6
    return cv2.multiply(channels, cv2.merge([1 / local] * channels.shape[2]))


def describe(grey: Array) -> Array:
    across, down = gradients(grey)
    across_squared, down_squared = across * across, down * down
    strength = np.sqrt(across_squared + down_squared)  # cv2.magnitude's last bit depends on the arrays' addresses
    inverse = 1 / (strength + np.float32(1e-6))
    return evened(cv2.merge([(across_squared - down_squared) * inverse, 2 * across * down * inverse]), strength)
