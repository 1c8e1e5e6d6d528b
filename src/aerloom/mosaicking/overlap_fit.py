"""Robust least squares in which every sample also holds the unknown value of the ground that it shows."""

from typing import Any

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.graphs import factorise, summing
from aerloom.geometry.robust import cauchy_weights, sigma_of

LEAST_MISS = 0.01


class Overlaps:
    def __init__(self, ground_of: Array, importance: Array) -> None:
        """Samples with the same number in `ground_of` show the same ground."""
        self._ground_of, self._importance = ground_of, importance
        self._per_ground = summing(ground_of, ground_of.max() + 1).tocsr()
        self.weights = importance

    def disagreement(self, values: Array) -> Array:
        """Return how far (m, bands) values lie from the mean of those for the same ground."""
        means = self._per_ground @ (values * self.weights[:, None]) / (self._per_ground @ self.weights)[:, None]
        return values - means[self._ground_of]

    def fit(self, design: Any, values: Array, pulls: Array) -> Array:
        """Return the unknowns, each pulled towards 0, for which `values - design @ unknowns` agree best."""
        weighted = sparse.diags_array(self.weights) @ design
        grounds = self._per_ground @ weighted
        through_ground = grounds.T @ (sparse.diags_array(1 / (self._per_ground @ self.weights)) @ grounds)
        matrix = design.T @ weighted - through_ground + sparse.diags_array(pulls)
        return factorise(matrix).solve(weighted.T @ self.disagreement(values))

    def distrust(self, values: Array) -> None:
        """Weight down the samples whose values disagree: they show things that lean or moved."""
        misses = np.abs(self.disagreement(values)).mean(axis=1)
        self.weights = self._importance * cauchy_weights(misses, 3 * sigma_of(misses, 1) + LEAST_MISS)
