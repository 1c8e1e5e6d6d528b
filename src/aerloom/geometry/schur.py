"""A bundle's normal equations, with the points eliminated by the Schur complement.

The unknowns that remain are ordered: six per camera (a turn in its own axes, then a shift), the `TERMS` of each
lens, and last whatever the priors add.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.bundle import Bundle, Sightings, rays_of
from aerloom.geometry.graphs import summing
from aerloom.geometry.lens import TERMS, project_rays, projection_slopes

POSE, LENS = 6, len(TERMS)


@dataclass(frozen=True)
class Reduced:
    """`matrix @ step = -gradient` for the poses and lenses. Those of different points simply add up."""

    poses: Any  # the matrix among the poses, in blocks
    border: Any  # its columns of the lenses
    gradient: Array


class Elimination:
    def __init__(self, bundle: Bundle, sightings: Sightings, weights: Array) -> None:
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
        self._unreduced: tuple[Any, ...] = bundle, sightings, rows, poses, lenses

    def reduced(self) -> Reduced:
        """Only once, since it lets go of what it needs."""
        (bundle, sightings, rows, poses, lenses), self._unreduced = self._unreduced, ()
        direct = _with_points_fixed(bundle, sightings, rows)
        return Reduced(
            direct.poses - poses @ self._to_poses,
            direct.border - sparse.vstack([(part @ self._to_lenses).tocsr() for part in (poses, lenses)]),
            direct.gradient - np.concatenate([poses @ self._point_gradient, lenses @ self._point_gradient]),
        )

    def point_steps(self, of_poses: Array, of_lenses: Array) -> Array:
        """Return how the points move when the poses and the lenses take these steps."""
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


def _with_points_fixed(bundle: Bundle, sightings: Sightings, rows: Array) -> Reduced:
    count, width = len(bundle.positions), POSE + LENS
    parts = (part.reshape(-1, width + 1) for part in sightings.by_camera(rows, count))
    products = np.array([part.T @ part for part in parts])
    poses = sparse.bsr_array((products[:, :POSE, :POSE], np.arange(count), np.arange(count + 1)))
    of_lenses = LENS * bundle.lens_of[:, None] + np.arange(LENS)
    places = np.hstack([POSE * np.arange(count)[:, None] + np.arange(POSE), POSE * count + of_lenses])
    index = places.repeat(LENS, 1).ravel(), np.tile(of_lenses, width).ravel()
    shape = POSE * count + bundle.terms.size, bundle.terms.size
    border = sparse.csr_array((products[:, :-1, POSE:-1].ravel(), index), shape)
    return Reduced(poses, border, np.bincount(places.ravel(), products[:, :-1, -1].ravel(), shape[0]))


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
