"""A bundle's normal equations, with the points eliminated by the Schur complement.

The unknowns that remain are ordered: six per camera (a turn in its own axes, then a shift), the `TERMS` of each
lens, and last whatever the priors add.
"""

from typing import Any

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.bundle import Bundle, Sightings, rays_of
from aerloom.geometry.graphs import summing
from aerloom.geometry.lens import TERMS, project_rays, projection_slopes

POSE, LENS = 6, len(TERMS)


class ReducedEquations:
    """`matrix @ step = -gradient`, from some sightings. Those of different points simply add up."""

    def __init__(self, bundle: Bundle, sightings: Sightings, weights: Array, unknowns: int) -> None:
        rows, by_point = slopes_of(bundle, sightings, weights)
        count = len(bundle.points)
        per_point = summing(sightings.points, count)
        self._whitening = _whitening((per_point @ (by_point.mT @ by_point).reshape(-1, 9)).reshape(-1, 3, 3))
        coupling = rows.mT @ (by_point @ self._whitening.take(sightings.points, 0))
        self._point_gradient = (per_point @ coupling[:, -1]).ravel()

        poses = _blocks(coupling[:, :POSE], sightings.cameras, sightings.points, len(bundle.positions), count)
        keys, key_of = np.unique(bundle.lens_of[sightings.cameras] * count + sightings.points, return_inverse=True)
        summed = summing(key_of, len(keys)) @ coupling[:, POSE:-1].reshape(-1, 3 * LENS)
        lenses = _blocks(summed.reshape(-1, LENS, 3), keys // count, keys % count, len(bundle.lenses), count)
        self._to_poses, self._to_lenses = poses.T, lenses.T
        mixed = poses @ self._to_lenses
        through_points = sparse.block_array([[poses @ self._to_poses, mixed], [mixed.T, lenses @ self._to_lenses]])
        through_points.resize(unknowns, unknowns)
        eliminated = np.concatenate([poses @ self._point_gradient, lenses @ self._point_gradient])

        direct, self.gradient = _with_points_fixed(bundle, sightings, rows, unknowns)
        self.matrix = direct - through_points.tocsc()
        self.gradient[: len(eliminated)] -= eliminated

    def point_steps(self, step: Array) -> Array:
        """Return how the points move when the other unknowns take this step."""
        of_poses, of_lenses, _ = np.split(step, np.cumsum([self._to_poses.shape[1], self._to_lenses.shape[1]]))
        pull = self._point_gradient + self._to_poses @ of_poses + self._to_lenses @ of_lenses
        return -np.einsum("pij,pj->pi", self._whitening, pull.reshape(-1, 3))


def slopes_of(bundle: Bundle, sightings: Sightings, weights: Array) -> tuple[Array, Array]:
    """Return each sighting's weighted derivatives: (m, 2, 16) pose, lens and error; (m, 2, 3) point."""
    x, y, nearness, terms = rays_of(bundle, sightings)
    by_ray, by_lens = projection_slopes(terms, x, y)
    by_x, by_y = by_ray[:, 0], by_ray[:, 1]
    by_depth = -(by_x * x + by_y * y)
    axes = bundle.attitudes.transpose(2, 1, 0).take(sightings.cameras, 2)
    by_point = (by_x[:, None] * axes[0] + by_y[:, None] * axes[1] + by_depth[:, None] * axes[2]) * nearness
    by_turn = np.stack([by_y - by_depth * y, by_depth * x - by_x, by_x * y - by_y * x], axis=1)
    misses = project_rays(terms, x, y) - sightings.seen.T
    rows = np.concatenate([by_turn, -by_point, by_lens, misses[:, None]], axis=1) * weights
    rows = np.ascontiguousarray(rows.transpose(2, 0, 1))
    return rows, -rows[:, :, 3:POSE]


def _blocks(blocks: Array, rows: Array, points: Array, row_count: int, point_count: int) -> Any:
    """Return the sparse matrix with the blocks at their (sorted) rows and their points' columns."""
    starts = np.searchsorted(rows, np.arange(row_count + 1))
    return sparse.bsr_array((blocks, points, starts), (blocks.shape[1] * row_count, 3 * point_count))


def _with_points_fixed(bundle: Bundle, sightings: Sightings, rows: Array, unknowns: int) -> tuple[Any, Array]:
    count, width = len(bundle.positions), POSE + LENS
    parts = (part.reshape(-1, width + 1) for part in sightings.by_camera(rows, count))
    products = np.array([part.T @ part for part in parts])
    of_poses = POSE * np.arange(count)[:, None] + np.arange(POSE)
    places = np.hstack([of_poses, POSE * count + LENS * bundle.lens_of[:, None] + np.arange(LENS)])
    index = places.repeat(width, 1).ravel(), np.tile(places, width).ravel()
    matrix = sparse.csc_array((products[:, :-1, :-1].ravel(), index), (unknowns, unknowns))
    return matrix, np.bincount(places.ravel(), products[:, :-1, -1].ravel(), unknowns)


def _whitening(stiffness: Array) -> Array:
    """Return the upper triangular W with W @ W.T = inverse(stiffness), for (p, 3, 3) matrices."""
    # A point seen twice from one spot has no depth, so it is held where it is. The others must stay free, or
    # together they would hold the whole block against its GPS.
    size = np.trace(stiffness, axis1=1, axis2=2) + 1e-30
    volume = np.einsum("pi,pi->p", stiffness[:, 0], np.cross(stiffness[:, 1], stiffness[:, 2]))
    matrices = stiffness + np.eye(3) * (np.where(volume < 1e-5 * size**3, 1e-5, 1e-12) * size)[:, None, None]
    (a, b, c), (_, d, e), (_, _, f) = matrices.transpose(1, 2, 0)
    first = a**-0.5
    b, c = b * first, c * first
    second = (d - b * b) ** -0.5
    e = (e - b * c) * second
    third = (f - c * c - e * e) ** -0.5
    zero = np.zeros_like(a)
    rows = [
        [first, -b * first * second, (b * e * second - c) * first * third],
        [zero, second, -e * second * third],
        [zero, zero, third],
    ]
    return np.ascontiguousarray(np.transpose(rows, (2, 0, 1)))
