"""A correlation filter with a linear kernel, held to the target's own cells (after Danelljan et al. 2015).

It is the least-squares filter for all past frames at once. Those are kept as one covariance matrix of the channels
per frequency, so a frame costs the same however many came before.
"""

import numpy as np
from scipy import fft

from aerloom.arrays import Array
from aerloom.runtime.compiling import compiled
from aerloom.tracking.features import CHANNELS
from aerloom.tracking.spectra import centred_response, correlated, peak_spectrum, taper

SIGMA_CELLS = 0.65
PENALTY, EDGE_PENALTY = 0.7, 6.0
FIRST_ITERATIONS, ITERATIONS, SOLVE_EVERY = 25, 2, 3


class RegularisedFilter:
    TARGET_CELLS = 8.0

    def __init__(self, cells: int, target_cells: tuple[float, float]) -> None:
        self._cells, self._window = cells, taper(cells, 0.7)
        reach_x, reach_y = (max(round(side / 2), 2) for side in target_cells)
        self._support = np.s_[
            :, cells // 2 - reach_y : cells // 2 + reach_y, cells // 2 - reach_x : cells // 2 + reach_x
        ]
        x = (2 * np.arange(-reach_x, reach_x) + 1) / target_cells[0]
        y = (2 * np.arange(-reach_y, reach_y) + 1) / target_cells[1]
        self._penalty = (PENALTY + EDGE_PENALTY * (x**4 + y[:, None] ** 4)).astype(np.float32)
        self._weights = np.zeros((CHANNELS, *self._penalty.shape), np.float32)
        self._canvas = np.zeros((CHANNELS, cells, cells), np.float32)
        self._filter = self._transformed(self._weights)
        self._aim = np.zeros_like(self._filter)
        self._covariance = np.zeros((CHANNELS, CHANNELS, self._aim[0].size), np.float32)
        self._lessons = 0

    def spectrum(self, features: Array) -> Array:
        return fft.rfft2(features * self._window)

    def respond(self, spectrum: Array) -> Array:
        return centred_response(correlated(self._filter, spectrum))

    def remember(self, spectrum: Array, shift: tuple[float, float], rate: float) -> None:
        _accumulate(self._covariance, spectrum.reshape(CHANNELS, -1), rate)
        self._aim *= 1 - rate
        self._aim += spectrum * (rate * peak_spectrum(self._cells, SIGMA_CELLS, shift).conj())

    def learn(self, spectrum: Array, shift: tuple[float, float], rate: float) -> None:
        self.remember(spectrum, shift, rate)
        if self._lessons % SOLVE_EVERY == 0:
            self._solve(ITERATIONS if self._lessons else FIRST_ITERATIONS)
        self._lessons += 1

    def _transformed(self, weights: Array) -> Array:
        self._canvas[self._support] = weights
        return fft.rfft2(self._canvas)

    def _cropped(self, spectrum: Array) -> Array:
        return fft.irfft2(spectrum, overwrite_x=True)[self._support]

    def _times_covariance(self, spectrum: Array) -> Array:
        return _multiply(self._covariance, spectrum.reshape(CHANNELS, -1)).reshape(spectrum.shape)

    def _solve(self, iterations: int) -> None:
        """Take a few steps of conjugate gradients from the last solution."""
        residual = self._cropped(self._aim - self._times_covariance(self._filter)) - self._penalty * self._weights
        diagonal = self._penalty + self._covariance.diagonal().mean(axis=0)[:, None, None]
        direction, last = np.zeros_like(residual), 1.0
        for _ in range(iterations):
            eased = residual / diagonal
            size = float((eased * residual).sum()) + 1e-20
            direction, last = eased + (size / last) * direction, size
            spectrum = self._transformed(direction)
            pushed = self._cropped(self._times_covariance(spectrum)) + self._penalty * direction
            step = size / (float((pushed * direction).sum()) + 1e-20)
            self._weights += step * direction
            self._filter += step * spectrum
            residual -= step * pushed


@compiled
def _accumulate(covariance: Array, spectrum: Array, rate: float) -> None:
    """Each frequency's matrix is Hermitian: its real parts are kept above the diagonal, the imaginary ones below."""
    real, imaginary = _parts(spectrum)
    gain, keep = np.float32(rate), np.float32(1 - rate)
    floor = np.float32(1e-20)  # an unused channel must not decay into slow denormals
    for row in range(CHANNELS):
        for column in range(CHANNELS):
            entry, a, b, c, d = covariance[row, column], real[row], imaginary[row], real[column], imaginary[column]
            if row <= column:
                for f in range(len(entry)):
                    entry[f] = keep * entry[f] + gain * (a[f] * c[f] + b[f] * d[f]) + floor
            else:
                for f in range(len(entry)):
                    entry[f] = keep * entry[f] + gain * (b[f] * c[f] - a[f] * d[f]) + floor


@compiled
def _multiply(covariance: Array, spectrum: Array) -> Array:
    real, imaginary = _parts(spectrum)
    product, count = np.empty_like(spectrum), spectrum.shape[1]
    for row in range(CHANNELS):
        x, y = np.zeros(count, np.float32), np.zeros(count, np.float32)
        for column in range(CHANNELS):
            a, b = covariance[min(row, column), max(row, column)], covariance[max(row, column), min(row, column)]
            c, d, sign = real[column], imaginary[column], np.float32((row > column) - (row < column))
            for f in range(count):
                x[f] += a[f] * c[f] - sign * b[f] * d[f]
            for f in range(count):
                y[f] += a[f] * d[f] + sign * b[f] * c[f]
        for f in range(count):
            product[row, f] = complex(x[f], y[f])
    return product


@compiled
def _parts(spectrum: Array) -> tuple[Array, Array]:
    real, imaginary = np.empty(spectrum.shape, np.float32), np.empty(spectrum.shape, np.float32)
    for channel in range(CHANNELS):
        for f in range(spectrum.shape[1]):
            real[channel, f], imaginary[channel, f] = spectrum[channel, f].real, spectrum[channel, f].imag
    return real, imaginary
