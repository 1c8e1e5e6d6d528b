"""Estimates that a minority of gross errors cannot spoil."""

import numpy as np

from aerloom.arrays import Array

# The median length of a standard normal error in one and in two dimensions.
_MEDIAN_LENGTH = {1: 0.6745, 2: 1.1774}


def sigma_of(lengths: Array, dimensions: int) -> float:
    """Return the standard deviation per axis that explains the median of the errors' lengths."""
    return float(np.median(np.abs(lengths))) / _MEDIAN_LENGTH[dimensions]


def cauchy_weights(lengths: Array, scale: float | Array) -> Array:
    return 1 / (1 + (lengths / scale) ** 2)


def weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return float(np.interp(reached[-1] / 2, reached - weights[order] / 2, values[order]))


def fit_similarity(source: Array, target: Array, weights: Array | None = None) -> tuple[complex, complex]:
    """Return the factor and shift for which `factor * source + shift` best fits complex `target` points."""
    weights = np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum()
    source_centre, target_centre = weights @ source, weights @ target
    spread = source - source_centre
    factor = weights @ (spread.conj() * (target - target_centre)) / (weights @ np.abs(spread) ** 2 + 1e-300)
    return factor, target_centre - factor * source_centre


def fit_similarity_robustly(source: Array, target: Array, trials: int = 200) -> tuple[complex, complex]:
    """As `fit_similarity`, by least median of squares and then reweighting."""
    if len(source) < 4:
        return fit_similarity(source, target)
    random = np.random.default_rng(0)
    first = random.integers(len(source), size=trials)
    second = (first + random.integers(1, len(source), size=trials)) % len(source)
    factors = (target[first] - target[second]) / (source[first] - source[second] + 1e-12)
    errors = np.abs(target - target[first, None] - factors[:, None] * (source - source[first, None]))
    best = errors[np.quantile(errors, 0.6, axis=1, method="higher").argmin()]
    for _ in range(5):
        factor, shift = fit_similarity(source, target, cauchy_weights(best, 3 * sigma_of(best, 2) + 1e-9))
        best = np.abs(target - factor * source - shift)
    return factor, shift
