"""The Wallis filter (Wallis 1976): every neighbourhood gets about one brightness and one contrast."""

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grey import to_grey
from aerloom.geometry.sampling import blurred

REACH = 0.02  # of the long side
MEAN, DEVIATION = 127, 50
CONTRAST = 0.9  # the rest limits the gain where there is only noise


def wallis(pixels: Array) -> Array:
    grey = to_grey(pixels)
    reach_px = REACH * max(grey.shape)
    detail = grey - blurred(grey, reach_px)
    deviation = np.sqrt(blurred(detail * detail, reach_px))
    return MEAN + detail * (CONTRAST * DEVIATION / (CONTRAST * deviation + (1 - CONTRAST) * DEVIATION))
