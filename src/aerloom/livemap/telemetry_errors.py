"""Foretells the telemetry's error, such as a late fix or a lean into the wind, from how the drone is flying."""

from collections.abc import Callable

import numpy as np

from aerloom.arrays import Array

Model = Callable[[Array], Array]

RECENT = 5  # samples from which the constant part is taken
FEWEST_SAMPLES, HELD_OUT_RUN = 24, 8
HIDDEN, STEPS, RATE, DECAY = 12, 150, 0.03, 1e-3
WORTHWHILE = 0.85


def fit_errors(features: Array, errors: Array) -> tuple[Model, bool]:
    """Return a model of the errors that follow these, in their order, and whether it is the network's.

    The network is kept only if it beats the constant correction on runs of samples that it did not see.
    """
    constant = errors[-RECENT:].mean(axis=0)
    if len(errors) >= FEWEST_SAMPLES:
        runs = np.arange(len(errors)) // HELD_OUT_RUN
        is_held_out = runs % 3 == 1
        left = errors - _trained(features[~is_held_out], errors[~is_held_out])(features)
        starts = runs[is_held_out] * HELD_OUT_RUN

        def miss(values: Array) -> float:
            before = values[starts[:, None] - np.arange(1, RECENT + 1)].mean(axis=1)
            return float(np.linalg.norm(values[is_held_out] - before, axis=1).mean())

        if miss(left) < WORTHWHILE * miss(errors):
            network = _trained(features, errors)
            offset = constant - network(features[-RECENT:]).mean(axis=0)
            return lambda inputs: network(inputs) + offset, True
    return lambda inputs: constant, False


def _trained(features: Array, targets: Array) -> Model:
    """One hidden layer beside a linear path, by Adam."""
    middle, spread = features.mean(axis=0), features.std(axis=0) + 0.1 * features.std(axis=0).max() + 1e-9
    level, size = targets.mean(axis=0), targets.std(axis=0).max() + 1e-9

    def layers(inputs: Array) -> tuple[Array, Array]:
        plain = np.concatenate(
            [((inputs - middle) / spread).clip(-4, 4), np.ones((*inputs.shape[:-1], 1))], axis=-1
        )
        return plain, np.concatenate([np.tanh(plain @ weights[0]), plain], axis=-1)

    width = features.shape[1] + 1
    weights = [
        np.random.default_rng(0).normal(0, 0.3, (width, HIDDEN)),
        np.zeros((HIDDEN + width, targets.shape[1])),
    ]
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    for step in range(1, STEPS + 1):
        plain, hidden = layers(features)
        misses = (hidden @ weights[1] - (targets - level) / size) / len(targets)
        slopes = plain.T @ (misses @ weights[1][:HIDDEN].T * (1 - hidden[:, :HIDDEN] ** 2)), hidden.T @ misses
        for part, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            slope = slope + DECAY * part
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            part -= RATE * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return lambda inputs: layers(inputs)[1] @ weights[1] * size + level
