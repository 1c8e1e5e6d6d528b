"""Bundle adjustment: poses, lenses and points together, by Levenberg-Marquardt."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.bundle import Bundle, Sightings, errors_of
from aerloom.geometry.normal_equations import NormalEquations
from aerloom.geometry.robust import cauchy_weights, sigma_of
from aerloom.geometry.rotations import from_rotation_vectors
from aerloom.geometry.schur import LENS, POSE, Elimination, Reduced

# Real lenses and shutters leave errors that neighbouring points share, so none counts as better than this.
LEAST_SIGMA_PX = 0.25
CAUCHY_SIGMAS = 2.5
MOST_CRAWLS = 3
# The points are worked on in shares. Their number does not depend on the cores, so neither does the result.
FEWEST_SHARES, SIGHTINGS_PER_SHARE = 2, 25_000
HELD_SHARES = 16  # the others are eliminated a second time to move their points, which saves their memory


@dataclass(frozen=True)
class LinearPriors:
    """Beliefs about the unknowns near a bundle: `residuals + slopes @ step` should be standard normal.

    None may concern the poses of two cameras.
    """

    residuals: Array
    slopes: Any


def adjust(
    bundle: Bundle,
    sightings: Sightings,
    priors_near: Callable[[Bundle], LinearPriors],
    *,
    side_px: int,
    steps: int,
    executor: Executor,
) -> Bundle:
    """Refine the bundle under a Cauchy loss whose scale follows the errors down."""
    damping, errors, crawled = 1e-9, errors_of(bundle, sightings), 0
    shares = _shares_of(sightings)
    pairs = _seeing_together(shares, len(bundle.positions))
    for _ in range(steps):
        sigma = max(sigma_of(errors, 2), LEAST_SIGMA_PX / side_px)
        priors = priors_near(bundle)
        weights = np.sqrt(cauchy_weights(errors, CAUCHY_SIGMAS * sigma)) / sigma
        linearised = _Linearised(bundle, shares, weights, priors, pairs, executor)
        cost = _cost(errors / sigma, priors.residuals)
        while damping < 1e3:
            step = linearised.equations.step(damping, bundle)
            moved = linearised.moved(step)
            moved_errors = errors_of(moved, sightings)
            gain = cost - _cost(moved_errors / sigma, priors.residuals + priors.slopes @ step)
            if gain > 0:
                break
            damping *= 30
        else:
            break
        bundle, errors = moved, moved_errors
        del linearised  # before the next one is made
        # Along a curved valley, as that of an unknown focal length and the height, it could crawl for ever.
        crawled = crawled + 1 if gain < (5e-3 if damping > 1e-6 else 1e-3) * cost else 0
        if (gain < 2e-3 * cost and damping < 1e-6) or crawled == MOST_CRAWLS:
            break
        damping = max(damping / 30, 1e-12)
    return bundle


def _cost(errors: Array, beliefs: Array) -> float:
    return float(CAUCHY_SIGMAS**2 * np.log1p((errors / CAUCHY_SIGMAS) ** 2).sum() + beliefs @ beliefs)


@dataclass(frozen=True)
class _Share:
    """A run of points. Its sightings number their cameras and points from 0."""

    rows: Array
    cameras: Array
    points: slice
    sightings: Sightings


def _shares_of(sightings: Sightings) -> list[_Share]:
    total, ends = len(sightings.points), np.cumsum(np.bincount(sightings.points))
    count = max(total // SIGHTINGS_PER_SHARE, FEWEST_SHARES)
    firsts = np.unique([0, *np.searchsorted(ends, np.arange(1, count) * total / count), len(ends)])
    order, starts = np.argsort(sightings.points), np.append(0, ends)
    shares = []
    for first, last in pairwise(firsts.tolist()):
        rows = np.sort(order[starts[first] : starts[last]]).astype(np.int32)
        cameras, own = np.unique(sightings.cameras[rows], return_inverse=True)
        part = Sightings(own.astype(np.int32), sightings.points[rows] - first, sightings.seen[rows])
        shares.append(_Share(rows, cameras.astype(int), np.s_[first:last], part))
    return shares


def _seeing_together(shares: list[_Share], count: int) -> Any:
    pairs = sparse.eye_array(count, dtype=bool, format="csr")
    for share in shares:
        own = share.sightings
        sees = sparse.csr_array(
            (np.ones(len(own.points), bool), (share.cameras[own.cameras], own.points)),
            (count, own.points.max() + 1),
        )
        pairs += sees @ sees.T
    return pairs.sorted_indices()


class _Linearised:
    def __init__(
        self,
        bundle: Bundle,
        shares: list[_Share],
        weights: Array,
        priors: LinearPriors,
        pairs: Any,
        executor: Executor,
    ) -> None:
        self._bundle, self._shares, self._weights, self._executor = bundle, shares, weights, executor
        self._held: dict[int, Elimination] = {}
        self.equations, size = NormalEquations(pairs, priors.slopes.shape[1]), POSE * len(bundle.positions)
        for share, own in zip(shares, executor.map(self._reduced, range(len(shares))), strict=True):
            self.equations.add(own.poses, own.border, own.gradient, share.cameras)
        believed = (priors.slopes.T @ priors.slopes).tocsc()
        self.equations.add(
            believed[:size, :size].tobsr((POSE, POSE)),
            believed[:, size:],
            priors.residuals @ priors.slopes,
            np.arange(len(bundle.positions)),
        )

    def moved(self, step: Array) -> Bundle:
        bundle = self._bundle
        poses = step[: POSE * len(bundle.positions)].reshape(-1, POSE)
        terms = step[poses.size : poses.size + bundle.terms.size]
        points = bundle.points.copy()

        def move_points(number: int) -> None:
            share, own = self._shares[number], self._held.get(number) or self._eliminated(number)
            points[share.points] += own.point_steps(poses[share.cameras].ravel(), terms)

        list(self._executor.map(move_points, range(len(self._shares))))
        return replace(
            bundle,
            attitudes=bundle.attitudes @ from_rotation_vectors(poses[:, :3]),
            positions=bundle.positions + poses[:, 3:],
            lenses=[
                lens.with_terms(lens.terms + row)
                for lens, row in zip(bundle.lenses, terms.reshape(-1, LENS), strict=True)
            ],
            points=points,
        )

    def _eliminated(self, number: int) -> Elimination:
        share = self._shares[number]
        return Elimination(self._bundle.of(share.cameras, share.points), share.sightings, self._weights[share.rows])

    def _reduced(self, number: int) -> Reduced:
        elimination = self._eliminated(number)
        if number < HELD_SHARES:
            self._held[number] = elimination
        return elimination.reduced()
