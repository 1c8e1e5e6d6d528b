"""A first placing of the photos over flat ground, which uses no yaw or altitude tag.

Each photo is levelled by the ground's normal, which its homographies reveal. It is then a similarity of the
ground: turn, height and position are solved in that order over all links, and each group is fitted to its GPS.
Points on the ground are complex numbers here, east + i north.
"""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.graphs import components, differences, factorise
from aerloom.geometry.robust import cauchy_weights, fit_similarity, fit_similarity_robustly, weighted_median
from aerloom.geometry.rotations import from_rotation_vectors, turning_onto_z
from aerloom.mosaicking.links import Link, edges_of, strengths_of
from aerloom.mosaicking.telemetry import Telemetry

# What a true link may disagree with the others by, in radians, in log height and in heights.
USUAL_MISFIT, WORST_MISFIT = 0.05, 0.35
REWEIGHTINGS = 6
LOOKING_DOWN = np.diag([1.0, -1, -1])  # the attitude with north at the top
NOMINAL_HEIGHT = 50.0  # stands for metres in a flight without GPS, of which only the largest group is placed


@dataclass(frozen=True)
class Layout:
    links: list[Link]  # those that agree with each other
    dropped: list[Link]  # the others: false ones, or any if the camera turned on the spot
    groups: Array  # (n,) numbers the sets of linked photos, the largest first
    attitudes: Array  # (n, 3, 3)
    positions: Array  # (n, 2) metres; the GPS's where a photo could not be placed
    heights: Array  # (n,) metres above the ground; NaN where a photo could not be placed

    @property
    def centres(self) -> Array:
        """Where the optical axes meet the ground."""
        axes = self.attitudes[:, :, 2]
        return self.positions + np.nan_to_num(self.heights / np.maximum(-axes[:, 2], 0.3))[:, None] * axes[:, :2]


def lay_out(links: list[Link], telemetry: Telemetry) -> Layout:
    count = len(telemetry.positions)
    levelling = turning_onto_z(_ground_normals(links, count))
    factors, places = np.ones(count, complex), np.zeros(count, complex)
    measured = np.array([_measure(link, levelling) for link in links])
    dropped: list[Link] = []
    while links:
        factors, places, misfits = _solve_similarities(links, measured, count)
        agreeing = misfits < WORST_MISFIT
        if agreeing.all():
            break
        dropped += compress(links, ~agreeing)
        links, measured = list(compress(links, agreeing)), measured[agreeing]

    groups = components(edges_of(links), count)
    fixes = telemetry.positions @ [1, 1j]
    positions, heights, turns = fixes.copy(), np.full(count, np.nan), np.zeros(count)
    for group in np.flatnonzero(np.bincount(groups, telemetry.has_fix) >= 2):
        members = groups == group
        located = members & telemetry.has_fix
        factor, shift = fit_similarity_robustly(places[located], fixes[located])
        if abs(factor) > 1e-3:
            positions[members] = factor * places[members] + shift
            heights[members], turns[members] = (abs(factor * factors[members]), np.angle(factor * factors[members]))
    if links and not telemetry.has_fix.any():
        members = groups == 0
        factor = NOMINAL_HEIGHT / np.median(abs(factors[members]))
        positions[members] = factor * (places[members] - places[members].mean())
        heights[members], turns[members] = factor * abs(factors[members]), np.angle(factors[members])
    attitudes = from_rotation_vectors(np.outer(turns, [0, 0, 1])) @ LOOKING_DOWN @ levelling
    return Layout(links, dropped, groups, attitudes, np.column_stack([positions.real, positions.imag]), heights)


def _ground_normals(links: list[Link], count: int) -> Array:
    """Return the direction straight at the ground, in each camera's axes."""
    votes: list[list[tuple[float, ...]]] = [[(0, 0, 1)] for _ in range(count)]
    for link, strength in zip(links, strengths_of(links), strict=True):
        if link.ground_slopes:
            slopes, baseline = link.ground_slopes
            for photo, (x, y) in zip(link.photos, slopes, strict=True):
                votes[photo].append((x, y, strength * min(baseline, 0.4)))
    tables = [np.array(table, float).T for table in votes]
    normals = np.array([(weighted_median(x, weights), weighted_median(y, weights), 1) for x, y, weights in tables])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def _measure(link: Link, levelling: Array) -> tuple[complex, complex, complex]:
    """Return the factor from the first levelled photo to the second, and a shared point in each."""
    levelled = []
    for side, photo in enumerate(link.photos):
        x, y, z = levelling[photo, :, :2] @ link.rays[:, side].T + levelling[photo, :, 2:]
        levelled.append((x - 1j * y) / np.maximum(z, 0.1))
    return fit_similarity(levelled[0], levelled[1])[0], levelled[0].mean(), levelled[1].mean()


def _solve_similarities(links: list[Link], measured: Array, count: int) -> tuple[Array, Array, Array]:
    """Return each photo's factor and place (ground = factor * point + place), and each link's misfit."""
    edges, trust = edges_of(links), np.sqrt(np.minimum(strengths_of(links), 100) / 100)
    first, second = edges.T
    ratios, in_first, in_second = measured.T
    plain, turning = differences(edges, count), differences(edges, count, ratios / abs(ratios))
    weights, turns = trust, np.ones(count, complex)
    for _ in range(REWEIGHTINGS):
        turns = _normal_equations(turning, weights, 1e-7).solve(turns)  # a step of inverse iteration
        turns /= abs(turns)
        # Pulling the heights together keeps a small error per link from compounding along a strip.
        log_heights = _normal_equations(plain, weights, 2e-3).solve(plain.T @ (weights * np.log(abs(ratios))))
        factors = turns * np.exp(log_heights)
        steps = factors[second] * in_second - factors[first] * in_first
        pulls = plain.T @ (weights[:, None] * np.column_stack([steps.real, steps.imag]))
        places = _normal_equations(plain, weights, 1e-9).solve(pulls) @ [1, 1j]
        slips = abs(plain @ places - steps) / np.maximum(abs(factors[first]), abs(factors[second]))
        misfits = np.hypot(abs(np.log(factors[first] / (factors[second] * ratios))), 2 * slips)
        weights = trust * cauchy_weights(misfits, USUAL_MISFIT)
    return factors, places, misfits


def _normal_equations(matrix: Any, weights: Array, pull: float) -> Any:
    return factorise(matrix.conj().T @ (matrix * weights[:, None]) + pull * sparse.eye_array(matrix.shape[1]))
