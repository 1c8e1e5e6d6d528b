"""Bundle adjustment: poses, lenses and points together, by Levenberg-Marquardt."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.bundle import Bundle, Sightings, errors_of
from aerloom.geometry.graphs import factorise
from aerloom.geometry.robust import cauchy_weights, sigma_of
from aerloom.geometry.rotations import from_rotation_vectors
from aerloom.geometry.schur import LENS, POSE, ReducedEquations

# Real lenses and shutters leave errors that neighbouring points share, so none counts as better than this.
LEAST_SIGMA_PX = 0.25
CAUCHY_SIGMAS = 2.5
MOST_CRAWLS = 3
SHARES = 2  # of the points, worked on at once; fixed, so that the result is the same on any number of cores


@dataclass(frozen=True)
class LinearPriors:
    """Beliefs about the unknowns near a bundle: `residuals + slopes @ step` should be standard normal."""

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
    for _ in range(steps):
        sigma = max(sigma_of(errors, 2), LEAST_SIGMA_PX / side_px)
        priors = priors_near(bundle)
        weights = np.sqrt(cauchy_weights(errors, CAUCHY_SIGMAS * sigma)) / sigma
        shares = list(
            executor.map(partial(_share, bundle, sightings, weights, priors.slopes.shape[1]), range(SHARES))
        )
        matrix = sum((share.matrix for share in shares), priors.slopes.T @ priors.slopes)
        gradient = sum((share.gradient for share in shares), priors.slopes.T @ priors.residuals)
        cost = _cost(errors / sigma, priors.residuals)
        while damping < 1e3:
            step = -factorise(matrix + sparse.diags_array(damping * matrix.diagonal() + 1e-9)).solve(gradient)
            moved = _moved(bundle, step, shares)
            moved_errors = errors_of(moved, sightings)
            gain = cost - _cost(moved_errors / sigma, priors.residuals + priors.slopes @ step)
            if gain > 0:
                break
            damping *= 30
        else:
            break
        bundle, errors = moved, moved_errors
        # Along a curved valley, as that of an unknown focal length and the height, it could crawl for ever.
        crawled = crawled + 1 if gain < (5e-3 if damping > 1e-6 else 1e-3) * cost else 0
        if (gain < 2e-3 * cost and damping < 1e-6) or crawled == MOST_CRAWLS:
            break
        damping = max(damping / 30, 1e-12)
    return bundle


def _cost(errors: Array, beliefs: Array) -> float:
    return float(CAUCHY_SIGMAS**2 * np.log1p((errors / CAUCHY_SIGMAS) ** 2).sum() + beliefs @ beliefs)


def _share(bundle: Bundle, sightings: Sightings, weights: Array, unknowns: int, number: int) -> ReducedEquations:
    ours = sightings.points % SHARES == number
    part = Sightings(sightings.cameras[ours], sightings.points[ours] // SHARES, sightings.seen[ours])
    return ReducedEquations(replace(bundle, points=bundle.points[number::SHARES]), part, weights[ours], unknowns)


def _moved(bundle: Bundle, step: Array, shares: list[ReducedEquations]) -> Bundle:
    poses = step[: POSE * len(bundle.positions)].reshape(-1, POSE)
    terms = bundle.terms + step[poses.size : poses.size + bundle.terms.size].reshape(-1, LENS)
    points = bundle.points.copy()
    for number, share in enumerate(shares):
        points[number::SHARES] += share.point_steps(step)
    return replace(
        bundle,
        attitudes=bundle.attitudes @ from_rotation_vectors(poses[:, :3]),
        positions=bundle.positions + poses[:, 3:],
        lenses=[lens.with_terms(row) for lens, row in zip(bundle.lenses, terms, strict=True)],
        points=points,
    )
