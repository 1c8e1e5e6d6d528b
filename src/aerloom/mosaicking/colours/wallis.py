"""Wallis's transform: each photo's bands get the mean and the contrast that its neighbours show on the same ground.

Beside a gain it has an offset, so it also evens out haze. It knows nothing of vignetting.
"""

from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.graphs import summing
from aerloom.geometry.windows import Window
from aerloom.kept import Kept
from aerloom.mosaicking.colours.tone import Tone, block_means, shared_grounds, stride_for, usable_blocks
from aerloom.mosaicking.overlap_fit import Overlaps
from aerloom.mosaicking.views import Projection, View
from aerloom.runtime.workers import Workers

PULL = 0.15  # towards no change, against a photo's overlaps; without it, the sun's gradient adds up to a ramp
NOISE = 0.01  # of the mean; a contrast below it tells nothing


def wallis_tones(projection: Projection, flights: Array, workers: Workers) -> list[Tone]:
    views = projection.views
    measured = workers.share("Evening colours", partial(_measured, stride_for(projection)), views)
    blocks, means, variances = zip(*measured, strict=True)
    shared, ground_of = shared_grounds(list(blocks))
    if not shared.any():
        return Tone.flat(projection)
    view_of = np.arange(len(views)).repeat([len(mean) for mean in means])[shared]
    mean, variance = (np.concatenate(parts)[shared].astype(float) for parts in (means, variances))
    overlaps, design = Overlaps(ground_of, np.ones(len(view_of))), summing(view_of, len(views)).T
    pulls = np.full(len(views), PULL * len(view_of) / len(views))

    def excess(values: Array) -> Array:
        overlaps.distrust(values - design @ overlaps.fit(design, values, pulls))
        return overlaps.fit(design, values, pulls)

    # One factor for all bands, because a camera's colour noise would tint them apart.
    factors = np.exp(-excess(np.log(variance.mean(axis=1, keepdims=True) + (NOISE * mean.mean()) ** 2) / 2))
    pivots = np.array([own.mean(axis=0) if len(own) else mean.mean(axis=0) for own in means]) * (1 - factors)
    offsets = pivots - excess(mean * factors[view_of] + pivots[view_of])
    return Tone.flat(
        projection, [np.array(np.broadcast_arrays(*line)) for line in zip(factors, offsets, strict=True)]
    )


def _measured(stride: int, kept: Kept[View]) -> tuple[tuple[Window, Array], Array, Array]:
    """Return a view's usable blocks, and their means and variances."""
    view = kept.get()
    window, mean = block_means(view, view.pixels)
    usable = usable_blocks(view, mean, stride)
    variance = block_means(view, np.square(view.pixels, dtype=np.float32))[1] - mean**2
    return (window, usable), mean[usable], variance[usable]
