"""What every network of ours is given in place of a grey image. Stored models depend on it: it must not change."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred

PLANES = 3
MULTIPLE_PX = 8  # an image of such sides can be halved as often as any of the networks does
SURROUNDINGS_PX = 10
FAINT_CONTRAST = 4.0  # grey levels


def planes_of(grey: Array) -> Array:
    """Take float32 from 0 to 255, NaN where unknown. Return its local contrast, its brightness and what is known."""
    known = np.isfinite(grey).astype(np.float32)
    values = cv2.patchNaNs(grey.copy())
    share = blurred(known, SURROUNDINGS_PX) + 1e-3
    detail = (values - blurred(values, SURROUNDINGS_PX) / share) * known
    contrast = np.sqrt(blurred(detail * detail, SURROUNDINGS_PX) / share + FAINT_CONTRAST**2)
    return np.stack([detail / contrast, (values / 128 - 1) * known, known])


def padded(planes: Array) -> Array:
    """Add unknown pixels below and to the right, and make a batch of one."""
    rows, columns = planes.shape[-2:]
    return np.pad(planes, [(0, 0), (0, -rows % MULTIPLE_PX), (0, -columns % MULTIPLE_PX)])[None]
