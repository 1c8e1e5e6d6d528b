"""What the composing network is given of an overlap. Stored models depend on it: it must not change."""

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import signed_depths
from aerloom.geometry.sampling import blurred, local_mean

REACH_CELLS = 4  # the photos are not mixed farther from the seam
NOTICEABLE = 0.05  # in levels


def overlap_planes(ours: Array, theirs: Array, both: Array, own: Array) -> Array:
    """Take two looks, where both see the ground, and which cells the seam gave to the first.

    Return how the two differ in tone and in detail, how much detail there is, and the depth behind the seam. Only the
    last changes if the photos change places.
    """
    step = (ours - theirs) * both[..., None]
    tone, mean = local_mean(step, both.astype(np.float32), 2), ours - step / 2
    sizes = [np.abs(part).mean(axis=2) * both for part in (tone, step - tone, mean - blurred(mean, 1))]
    depth = (signed_depths(own) / (REACH_CELLS + 1)).clip(-1, 1)
    return np.stack([*np.log1p(np.array(sizes) / NOTICEABLE), depth], dtype=np.float32)
