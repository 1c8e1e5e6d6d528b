"""The kernelized correlation filter as published, with a Gaussian kernel (Henriques et al. 2015)."""

import numpy as np
from scipy import fft

from aerloom.arrays import Array
from aerloom.tracking.spectra import centred_response, correlated, peak_spectrum, taper

SIGMA_CELLS = 1.2
BANDWIDTH = 0.5
RIDGE = 1e-4


class KernelizedFilter:
    TARGET_CELLS = 12.8  # the window is two and a half times the target

    def __init__(self, cells: int, target_cells: tuple[float, float]) -> None:
        self._cells, self._window = cells, taper(cells, 1.0)
        self._template = self._duals = np.zeros(1, np.complex64)

    def spectrum(self, features: Array) -> Array:
        return fft.rfft2(features * self._window)

    def respond(self, spectrum: Array) -> Array:
        return centred_response(self._duals * self._kernel(spectrum, self._template))

    def learn(self, spectrum: Array, shift: tuple[float, float], rate: float) -> None:
        # Templates are averaged, so each must first be moved to the middle.
        back = peak_spectrum(self._cells, 1e-3, (-shift[0], -shift[1]))
        centred = spectrum * (back / np.abs(back))
        duals = peak_spectrum(self._cells, SIGMA_CELLS, (0, 0)) / (self._kernel(centred, centred) + RIDGE)
        self._template = (1 - rate) * self._template + rate * centred
        self._duals = (1 - rate) * self._duals + rate * duals

    def _kernel(self, spectrum: Array, template: Array) -> Array:
        """Return the spectrum of the kernel between the template and every cyclic shift of the sample."""
        pairs = (template, spectrum), (spectrum, spectrum), (template, template)
        cross, own, its = fft.irfft2(np.array([correlated(*pair) for pair in pairs]))
        distances = (own[0, 0] + its[0, 0] - 2 * cross).clip(0) / (len(spectrum) * self._cells**2)
        return fft.rfft2(np.exp(-distances / BANDWIDTH**2))
