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
    return np.stack([contrast_of(grey, SURROUNDINGS_PX, FAINT_CONTRAST), cv2.patchNaNs(grey / 128 - 1), known])


def faint_planes(grey: Array) -> Array:
    """Return even the faintest contrast, and what is known. Brightness would show vignetting and the sun's hot spot."""
    return np.stack([contrast_of(grey - 128, 4, 0.7), np.isfinite(grey)], dtype=np.float32)


def contrast_of(grey: Array, surroundings_px: float, faint: float) -> Array:
    known = np.isfinite(grey).astype(np.float32)
    values = cv2.patchNaNs(grey.copy())
    share = blurred(known, surroundings_px) + 1e-3
    detail = (values - blurred(values, surroundings_px) / share) * known
    return detail / np.sqrt(blurred(detail * detail, surroundings_px) / share + faint**2)


def padded(planes: Array) -> Array:
    """Add unknown pixels below and to the right, and make a batch of one."""
    rows, columns = planes.shape[-2:]
    return np.pad(planes, [(0, 0), (0, -rows % MULTIPLE_PX), (0, -columns % MULTIPLE_PX)])[None]
