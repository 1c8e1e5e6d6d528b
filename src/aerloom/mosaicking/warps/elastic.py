"""Robust elastic warping (Li et al. 2018): a thin-plate spline takes up the parallax, and fades beyond the overlap."""

import numpy as np
from scipy.spatial.distance import cdist

from aerloom.arrays import Array
from aerloom.geometry.graphs import summing
from aerloom.geometry.mesh_warp import MeshWarp
from aerloom.geometry.robust import cauchy_weights, sigma_of
from aerloom.mosaicking.warps.bending import Bender, Leaf, bend
from aerloom.mosaicking.warps.block import LEAST_ERROR, Block

KNOT_SPACING = 0.04  # in lengths of the frame; the ties in such a square share a knot
STIFFNESS = 0.0015
FADE = 0.1, 0.4  # between these distances from the nearest tie


def fit_elastic(block: Block) -> list[MeshWarp]:
    return bend(block, _spline)


def _spline(leaf: Leaf) -> Bender:
    _, knot_of, counts = np.unique(
        np.floor(leaf.points / KNOT_SPACING) @ [1, 1000], return_inverse=True, return_counts=True
    )
    per_knot = summing(knot_of, len(counts))
    knots, vertices = per_knot @ leaf.points / counts[:, None], leaf.mesh.vertices.reshape(-1, 2)
    fade = np.interp(leaf.mesh.distances_to(leaf.points), FADE, (1, 0))[..., None]
    shifts = np.zeros(leaf.mesh.vertices.shape)

    def bender(wanted: Array) -> Array:
        # The paper drops the ties that strain the spline. Here they count less, by their miss in the last round.
        misses = wanted - leaf.mesh.at(shifts, leaf.points)
        lengths = np.hypot(*misses.T)
        weights = cauchy_weights(lengths, 6 * sigma_of(lengths, 2) + LEAST_ERROR)
        totals, terms = per_knot @ weights, _terms(knots, knots)
        system = np.vstack([terms, np.hstack([terms[:, -3:].T, -1e-6 * np.eye(3)])])
        system[np.diag_indices(len(knots))] += STIFFNESS / totals
        means = per_knot @ (wanted * weights[:, None]) / totals[:, None]
        solution = np.linalg.solve(system, np.vstack([means, np.zeros((3, 2))]))
        shifts[:] = fade * (_terms(vertices, knots) @ solution).reshape(shifts.shape)
        return shifts.copy()

    return bender


def _terms(points: Array, knots: Array) -> Array:
    squares = cdist(points, knots, "sqeuclidean").astype(np.float32)
    return np.column_stack([squares * np.log(squares + np.float32(1e-12)), points, np.ones(len(points))])
