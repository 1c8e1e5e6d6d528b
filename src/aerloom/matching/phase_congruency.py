"""Phase congruency from log-Gabor filters (Kovesi 1999): where all scales agree on an edge, whatever its contrast."""

from functools import lru_cache

import numpy as np
from scipy import fft

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.sampling import local_mean

DIRECTIONS = 6
WAVELENGTHS_PX = (3.5, 6.5, 12.0)
BANDWIDTH = 0.65


def phase_congruency(grey: Array) -> tuple[Array, Array]:
    """Return the congruency and the summed amplitude, each (directions, height, width) and 0 where unknown."""
    known = np.isfinite(grey)
    values = np.nan_to_num(grey)
    filled = np.where(known, values, local_mean(values[..., None], known.astype(np.float32), 6, 1e-6)[..., 0])
    padded = np.pad(filled, [(8, fft.next_fast_len(side + 16) - side - 8) for side in grey.shape], "reflect")
    spectrum, part = fft.fft2(padded), np.s_[:, 8 : 8 + grey.shape[0], 8 : 8 + grey.shape[1]]
    inner = ~touching(~known, 2)
    congruencies, amplitudes = [], []
    for filters in _filters(padded.shape):
        responses = fft.ifft2(spectrum * filters)[part]
        sizes = np.abs(responses)
        noise = np.median(sizes[0, ::4, ::4])
        amplitudes.append(sizes.sum(axis=0) * inner)
        congruencies.append(np.maximum(np.abs(responses.sum(axis=0)) - noise, 0) * inner)
    total = np.sum(amplitudes, axis=0)
    return np.array(congruencies) / (total + 0.1 * total.mean() + 1e-6), np.array(amplitudes)


@lru_cache(maxsize=4)
def _filters(shape: tuple[int, int]) -> Array:
    frequencies = fft.fftfreq(shape[1]) + 1j * fft.fftfreq(shape[0])[:, None]
    radius = np.maximum(np.abs(frequencies), 1e-9)
    rings = [np.exp(-(np.log(radius * length) ** 2) / (2 * np.log(BANDWIDTH) ** 2)) for length in WAVELENGTHS_PX]
    turns = np.exp(-1j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
    wedges = [
        (1 + np.cos(np.minimum(np.abs(np.angle(frequencies * turn)) * DIRECTIONS / 2, np.pi))) / 2 for turn in turns
    ]
    return (np.array(wedges)[:, None] * np.array(rings)).astype(np.float32)
