"""Tie points, and the simplest transform that those left out of its fit support."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.robust import cauchy_weights, weighted_median
from aerloom.geometry.transforms import FREEDOMS, TransformFitter, transformed
from aerloom.registration.consensus import peaks_near
from aerloom.registration.probing import Probe
from aerloom.registration.warp import Warp

FOLDS, PATCHES = 4, 4
CHANCE_HEIGHT = 0.7
TRUSTED_MISS_PX = 0.3
# A richer transform must cut the held-out error by this many standard errors, and by this share.
SIGNIFICANT, WORTHWHILE = 2.5, 0.08
DEFORMED_SHARE, DEFORMED_PX = 0.6, 0.8


@dataclass(frozen=True)
class Ties:
    step: float  # reference pixels per pixel at which they were measured
    reference: Array  # (n, 2)
    targets: Array  # (n, 2) where the warp's matrix should take them
    turn: Array  # (2, 2) from the targets' directions to the reference's
    weights: Array
    shapes: Array  # see `Peaks`
    clear: Array  # whether the shift was the tile's best of all

    def fit(self, kind: str) -> tuple[Array, Array]:
        """Return the robustly fitted matrix, and the weights that the tie points ended with."""
        trust = self.weights
        for _ in range(4):
            matrix = self.fit_weighted(kind, trust)
            distances = self.distances(self.misses(matrix))
            scale = max(1.5 * weighted_median(distances, self.weights), TRUSTED_MISS_PX * self.step)
            trust = self.weights * cauchy_weights(distances, scale)
        return matrix, trust

    @cached_property
    def fit_weighted(self) -> TransformFitter:
        return TransformFitter(self.reference, self.targets, self.shapes @ self.turn)

    def misses(self, matrix: Array) -> Array:
        """Return the (n, 2) residuals in the reference's pixels."""
        return transformed(np.linalg.inv(matrix), self.targets) - self.reference

    def distances(self, misses: Array) -> Array:
        """Return the lengths of residuals, as far as each tile can tell."""
        return np.hypot(*np.einsum("nij,nj->in", self.shapes, misses))


def find_ties(probe: Probe, warp: Warp, correction: Array, tolerance_px: float = 2.0) -> Ties:
    """Take each tile's peak near where the matrix `correction` expects it."""
    peaks = peaks_near(probe, transformed(correction, probe.centres) - probe.centres, tolerance_px)
    targets = transformed(warp.matrix, probe.centres + peaks.shifts)
    turn = np.linalg.inv(warp.matrix[:2, :2] / warp.matrix[2, 2])
    weights = np.maximum(peaks.heights - CHANCE_HEIGHT, 0.03) ** 2
    return Ties(probe.step, probe.centres, targets, turn, weights, peaks.shapes, peaks.highest)


def simplest_transform(ties: Ties, allow_deformable: bool) -> str:
    """Compare the transforms on tie points that their fits did not see."""
    # Neighbouring tiles share their errors, so they are left out, and counted, by patches of ground.
    extent = np.ptp(ties.reference, axis=0) + 1
    columns, rows = ((ties.reference - ties.reference.min(axis=0)) / extent * PATCHES).astype(int).T
    folds, patches = (columns + 2 * rows + rows // 2) % FOLDS, rows * PATCHES + columns
    kinds = [kind for kind, freedoms in FREEDOMS.items() if len(folds) >= 2 * freedoms or freedoms <= 4]
    matrix, trust = ties.fit(kinds[-1])
    errors = {kind: _held_out(ties, kind, trust, folds) for kind in kinds}
    cap = 3 * weighted_median(errors[kinds[-1]], ties.weights) + 0.02
    shares, best = ties.weights / ties.weights.sum(), kinds[0]
    for kind in kinds[1:]:
        before, after = np.minimum(errors[best], cap), np.minimum(errors[kind], cap)
        gain = shares @ (before - after)
        noise = np.linalg.norm(np.bincount(patches, shares * (before - after - gain)))
        if gain > max(SIGNIFICANT * noise, WORTHWHILE * (shares @ before), 0.01 * ties.step):
            best = kind
    return "deformable" if allow_deformable and _is_deformed(ties, matrix) else best


def _held_out(ties: Ties, kind: str, trust: Array, folds: Array) -> Array:
    errors = np.zeros(len(folds))
    for fold in np.unique(folds):
        matrix = ties.fit_weighted(kind, trust * np.where(folds == fold, 1e-6, 1))
        errors[folds == fold] = ties.distances(ties.misses(matrix))[folds == fold]
    return errors


def _is_deformed(ties: Ties, matrix: Array) -> bool:
    """Say whether each tie point's miss is well foretold by those of its neighbours."""
    misses = ties.misses(matrix)[ties.clear]
    places, weights = ties.reference[ties.clear], ties.weights[ties.clear]
    if len(places) < 40 or weighted_median(np.hypot(*misses.T), weights) < DEFORMED_PX * ties.step:
        return False
    squares = ((places[:, None] - places) ** 2).sum(axis=2) + np.diag(np.full(len(places), np.inf))
    votes = np.exp(-squares / np.median(squares.min(axis=1))) * weights
    for _ in range(2):
        left = np.hypot(*(misses - votes @ misses / (votes.sum(axis=1, keepdims=True) + 1e-9)).T)
        votes = votes * cauchy_weights(left, 2 * ties.step)
    return weighted_median(left, weights) < DEFORMED_SHARE * weighted_median(np.hypot(*misses.T), weights)
