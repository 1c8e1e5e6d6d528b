"""What the correlation filters share: the window on their features, and the peak they are taught to answer with."""

from functools import cache

import numpy as np
from scipy import fft

from aerloom.arrays import Array


def taper(cells: int, power: float) -> Array:
    """Return a square Hann window, raised to a power."""
    side = np.sin(np.pi * (np.arange(cells) + 0.5) / cells) ** (2 * power)
    return np.outer(side, side).astype(np.float32)


def peak_spectrum(cells: int, sigma: float, shift: tuple[float, float]) -> Array:
    """Return the half spectrum of a Gaussian of height 1, `shift` cells right of and below the first."""
    height, phase = _gaussian(cells, sigma)
    across, down = height * np.exp(phase * np.array(shift, np.float32)[:, None])
    return down[:, None] * across[: cells // 2 + 1]


def correlated(template: Array, sample: Array) -> Array:
    """Return the spectrum of the correlation of two (channels, ...) spectra."""
    return np.vecdot(template, sample, axis=0)  # type: ignore[call-overload]  # the stubs lack `axis`


def centred_response(spectrum: Array) -> Array:
    """Return a filter's answer at every shift, with no shift at cell `cells // 2`."""
    response = fft.irfft2(spectrum)
    order = np.arange(len(response)) - len(response) // 2
    return response.take(order, 0).take(order, 1)


@cache
def _gaussian(cells: int, sigma: float) -> tuple[Array, Array]:
    phase = -2j * np.pi * fft.fftfreq(cells)
    height = np.sqrt(2 * np.pi) * sigma * np.exp((sigma * phase) ** 2 / 2)
    return height.astype(np.complex64), phase.astype(np.complex64)
