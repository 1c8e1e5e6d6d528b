"""Bundle adjustment: poses, lenses and points together, by Levenberg-Marquardt with the Schur complement.

The unknowns other than points are ordered: six per camera (a turn in its own axes, then a shift), the
`TERMS` of each lens, and last whatever the priors add.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.camera import Camera
from aerloom.geometry.graphs import factorise, summing
from aerloom.geometry.lens import TERMS, Lens, project_rays, projection_slopes
from aerloom.geometry.robust import cauchy_weights, sigma_of
from aerloom.geometry.rotations import from_rotation_vectors

POSE, LENS = 6, len(TERMS)
# Real lenses and shutters leave errors that neighbouring points share, so a point counts for no more than this.
LEAST_SIGMA_PX = 0.25
CAUCHY_SIGMAS = 2.5


@dataclass(frozen=True)
class Bundle:
    attitudes: Array  # (n, 3, 3)
    positions: Array  # (n, 3)
    lens_of: Array  # (n,)
    lenses: list[Lens]
    points: Array  # (p, 3)

    @property
    def terms(self) -> Array:
        return np.array([lens.terms for lens in self.lenses])

    @property
    def cameras(self) -> list[Camera]:
        poses = zip(self.lens_of, self.attitudes, self.positions, strict=True)
        return [Camera(self.lenses[lens], attitude, position) for lens, attitude, position in poses]


@dataclass(frozen=True)
class Sightings:
    """Where the cameras saw the points, sorted by camera."""

    cameras: Array  # (m,)
    points: Array  # (m,)
    seen: Array  # (m, 2) frame coordinates

    def by_camera(self, values: Array, count: int) -> list[Array]:
        """Split values of the sightings among `count` cameras."""
        return np.split(values, np.searchsorted(self.cameras, np.arange(1, count)))

    def subset(self, kept: Array) -> "Sightings":
        """Keep some sightings, and renumber the points that are still seen twice or more."""
        survives = np.bincount(self.points, kept) >= 2
        kept = kept & survives[self.points]
        return Sightings(self.cameras[kept], (np.cumsum(survives) - 1)[self.points[kept]], self.seen[kept])


@dataclass(frozen=True)
class LinearPriors:
    """Beliefs about the unknowns near a bundle: `residuals + slopes @ step` should be standard normal."""

    residuals: Array
    slopes: Any


def errors_of(bundle: Bundle, sightings: Sightings) -> Array:
    """Return the length of each sighting's error, in frame units."""
    x, y, _, terms = _rays(bundle, sightings)
    return np.hypot(*(project_rays(terms, x, y) - sightings.seen.T))


def adjust(
    bundle: Bundle,
    sightings: Sightings,
    priors_near: Callable[[Bundle], LinearPriors],
    side_px: int,
    steps: int,
) -> Bundle:
    """Refine the bundle under a Cauchy loss whose scale follows the errors down."""
    damping = 1e-9
    errors = errors_of(bundle, sightings)
    for _ in range(steps):
        sigma = max(sigma_of(errors, 2), LEAST_SIGMA_PX / side_px)
        scale = CAUCHY_SIGMAS * sigma
        priors = priors_near(bundle)
        cost = CAUCHY_SIGMAS**2 * np.log1p((errors / scale) ** 2).sum() + priors.residuals @ priors.residuals
        system = _NormalEquations(bundle, sightings, np.sqrt(cauchy_weights(errors, scale)) / sigma, priors)
        while damping < 1e3:
            step, point_steps = system.solve(damping)
            moved = _moved(bundle, step, point_steps)
            moved_errors = errors_of(moved, sightings)
            beliefs = priors.residuals + priors.slopes @ step
            gain = cost - CAUCHY_SIGMAS**2 * np.log1p((moved_errors / scale) ** 2).sum() - beliefs @ beliefs
            if gain > 0:
                break
            damping *= 30
        else:
            break
        bundle, errors = moved, moved_errors
        if gain < 2e-3 * cost and damping < 1e-6:
            break
        damping = max(damping / 30, 1e-12)
    return bundle


def _rays(bundle: Bundle, sightings: Sightings) -> tuple[Array, Array, Array, Array]:
    cameras = sightings.cameras
    offsets = bundle.points.take(sightings.points, 0) - bundle.positions.take(cameras, 0)
    x, y, depth = np.einsum("mij,mi->jm", bundle.attitudes.take(cameras, 0), offsets)
    nearness = 1 / np.maximum(depth, 0.1 * np.hypot(x, y) + 1e-6)
    terms = bundle.terms.T if len(bundle.lenses) == 1 else bundle.terms.T.take(bundle.lens_of[cameras], 1)
    return x * nearness, y * nearness, nearness, terms


def _moved(bundle: Bundle, step: Array, point_steps: Array) -> Bundle:
    poses = step[: POSE * len(bundle.positions)].reshape(-1, POSE)
    terms = bundle.terms + step[poses.size : poses.size + bundle.terms.size].reshape(-1, LENS)
    return replace(
        bundle,
        attitudes=bundle.attitudes @ from_rotation_vectors(poses[:, :3]),
        positions=bundle.positions + poses[:, 3:],
        lenses=[lens.with_terms(row) for lens, row in zip(bundle.lenses, terms, strict=True)],
        points=bundle.points + point_steps,
    )


def _slopes(bundle: Bundle, sightings: Sightings, weights: Array) -> tuple[Array, Array]:
    """Return each sighting's weighted derivatives: (m, 2, 16) pose, lens and error; (m, 2, 3) point."""
    x, y, nearness, terms = _rays(bundle, sightings)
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


class _NormalEquations:
    """One linearisation, with the points eliminated."""

    def __init__(self, bundle: Bundle, sightings: Sightings, weights: Array, priors: LinearPriors) -> None:
        rows, by_point = _slopes(bundle, sightings, weights)
        cameras, points = len(bundle.positions), len(bundle.points)
        starts = np.searchsorted(sightings.cameras, np.arange(cameras + 1))
        products = np.array(
            [part.T @ part for part in np.split(rows.reshape(-1, POSE + LENS + 1), 2 * starts[1:-1])]
        )
        unknowns = priors.slopes.shape[1]
        places = np.hstack([
            POSE * np.arange(cameras)[:, None] + np.arange(POSE),
            POSE * cameras + LENS * bundle.lens_of[:, None] + np.arange(LENS),
        ])  # fmt: skip
        index = places.repeat(POSE + LENS, 1).ravel(), np.tile(places, POSE + LENS).ravel()
        direct = sparse.coo_array((products[:, :-1, :-1].ravel(), index), (unknowns, unknowns))
        gradient = np.bincount(places.ravel(), products[:, :-1, -1].ravel(), unknowns)

        per_point = summing(sightings.points, points)
        stiffness = (per_point @ (by_point.mT @ by_point).reshape(-1, 9)).reshape(-1, 3, 3)
        # A point seen twice from one spot has no depth; this keeps it where it is.
        # Others are left free, or together they would hold the whole block against its GPS.
        size = np.trace(stiffness, axis1=1, axis2=2) + 1e-30
        volume = np.einsum("pi,pi->p", stiffness[:, 0], np.cross(stiffness[:, 1], stiffness[:, 2]))
        stiffness += np.eye(3) * (np.where(volume < 1e-5 * size**3, 1e-5, 1e-12) * size)[:, None, None]
        self.whitening = _inverse_cholesky(stiffness)
        coupling = rows.mT @ (by_point @ self.whitening.take(sightings.points, 0))
        self.point_gradient = (per_point @ coupling[:, -1]).ravel()
        self.poses = sparse.bsr_array(
            (coupling[:, :POSE], sightings.points, starts), (POSE * cameras, 3 * points)
        )
        keys, key_of = np.unique(
            bundle.lens_of[sightings.cameras] * points + sightings.points, return_inverse=True
        )
        blocks = (summing(key_of, len(keys)) @ coupling[:, POSE:-1].reshape(-1, 3 * LENS)).reshape(
            -1, LENS, 3
        )
        lens_starts = np.searchsorted(keys, points * np.arange(len(bundle.lenses) + 1))
        self.lenses = sparse.bsr_array((blocks, keys % points, lens_starts), (bundle.terms.size, 3 * points))

        lenses_across = self.lenses.T
        self.poses_across, self.lenses_across = self.poses.T, lenses_across
        mixed = self.poses @ lenses_across
        through_points = sparse.block_array(
            [[self.poses @ self.poses_across, mixed], [mixed.T, self.lenses @ lenses_across]]
        )
        through_points.resize(unknowns, unknowns)
        self.matrix = direct.tocsc() - through_points.tocsc() + priors.slopes.T @ priors.slopes
        self.gradient = gradient + priors.slopes.T @ priors.residuals
        eliminated = np.concatenate([self.poses @ self.point_gradient, self.lenses @ self.point_gradient])
        self.gradient[: len(eliminated)] -= eliminated

    def solve(self, damping: float) -> tuple[Array, Array]:
        step = -factorise(self.matrix + sparse.diags_array(damping * self.matrix.diagonal() + 1e-9)).solve(
            self.gradient
        )
        of_poses, of_lenses, _ = np.split(step, np.cumsum([self.poses.shape[0], self.lenses.shape[0]]))
        pull = self.point_gradient + self.poses_across @ of_poses + self.lenses_across @ of_lenses
        return step, -np.einsum("pij,pj->pi", self.whitening, pull.reshape(-1, 3))


def _inverse_cholesky(matrices: Array) -> Array:
    """Return the upper triangular W with W @ W.T = inverse(matrix), for (p, 3, 3) positive definite matrices."""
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
