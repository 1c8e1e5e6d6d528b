"""Mutual information of every tile at every shift. The joint histograms are correlations, so FFT counts them."""

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.matching.correlation import Tiling

BINS = 4


def score(first: Array, second: Array, tiling: Tiling) -> Array:
    first, second = (blurred(image, 0.6)[..., None] for image in (first, second))
    ours, theirs = (
        tiling.spectra(_memberships(patches)) for patches in (tiling.tiles(first), tiling.surroundings(second))
    )
    joint = np.maximum(tiling.surfaces(ours.conj()[:, :, None] * theirs[:, None]), 0) + 0.1
    joint /= joint.sum(axis=(1, 2), keepdims=True)
    return (joint * np.log(joint / (joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)))).sum(
        axis=(1, 2)
    )


def _memberships(patches: Array) -> Array:
    """Share each pixel between the two nearest bins of its patch's own range."""
    known = np.isfinite(patches)
    count = known.sum(axis=(2, 3), keepdims=True, dtype=np.float32) + 1
    centred = np.nan_to_num(patches - np.nansum(patches, axis=(2, 3), keepdims=True) / count)
    spread = np.sqrt((centred**2).sum(axis=(2, 3), keepdims=True) / count) + 1e-3
    levels = np.clip(centred / spread + (BINS - 1) / 2, 0, BINS - 1)
    return np.maximum(1 - np.abs(levels - np.arange(BINS, dtype=np.float32)[:, None, None]), 0) * known
