"""Channel features of oriented gradients (Ye et al. 2019). Its authors state that it is patented."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.matching.orientation import evened, gradients

DIRECTIONS = 9


def describe(grey: Array) -> Array:
    across, down = gradients(grey, sigma=0.5)
    angles = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
    channels = [np.abs(cv2.addWeighted(across, np.cos(angle), down, np.sin(angle), 0)) for angle in angles]
    mixed = cv2.merge(
        [channels[k - 1] + 2 * channels[k] + channels[(k + 1) % DIRECTIONS] for k in range(DIRECTIONS)]
    )
    mixed = blurred(mixed, 0.8)
    level = mixed @ np.full(DIRECTIONS, 1 / DIRECTIONS, np.float32)
    return evened(mixed - level[..., None], level)
