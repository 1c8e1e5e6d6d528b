"""Phase correlation of the brightness (Kuglin and Hines 1975), for images from like sensors."""

import numpy as np
from scipy import fft

from aerloom.arrays import Array
from aerloom.geometry.sampling import local_mean
from aerloom.matching.correlation import Tiling

PEAK_PX = 0.7  # the finest frequencies are mostly noise; fading them also rounds the peak for interpolation


def score(first: Array, second: Array, tiling: Tiling) -> Array:
    products = tiling.spectra(tiling.tiles(_detail(first))).conj() * tiling.spectra(
        tiling.surroundings(_detail(second))
    )
    size = products.shape[2]
    fade = np.exp(-2 * (np.pi * PEAK_PX) ** 2 * (fft.fftfreq(size)[:, None] ** 2 + fft.rfftfreq(size) ** 2))
    return tiling.surfaces(products[:, 0] / (np.abs(products[:, 0]) + 1e-3) * fade.astype(np.float32))


def _detail(grey: Array) -> Array:
    values, known = np.nan_to_num(grey)[..., None], np.isfinite(grey).astype(np.float32)
    return (values - local_mean(values, known, 3)) * known[..., None]
