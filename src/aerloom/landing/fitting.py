"""Lays a pad's edges on those of a frame, from a rough guess, and says whether they are really there."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from aerloom.arrays import Array
from aerloom.landing.edge_search import best_shift, nearest_edges, slopes_across
from aerloom.landing.look import SMALLEST_PX, Edges, Look
from aerloom.landing.projection import lines_of
from aerloom.landing.view import View, as_doubles, similarity
from aerloom.runtime.compiling import compiled

WORKING_PX = 110  # a larger pad is measured on a halved frame, which is as exact and forgives more
POINTS, FEWEST_POINTS = 180, 24
SHIFT_REACH_PX, REACHES_PX, ON_EDGE_PX = 8, (3, 2), 1.0
EDGE_NOISE_PX = 0.4
FAINTEST, NOISE_SLOPE = 0.2, 1.0  # an edge's least slope: of the others', and in grey levels per pixel
MOST_AIM_ERROR, MOST_SIZE_ERROR = 0.01, 0.04  # of the distance


class Fit(NamedTuple):
    homography: Array
    support: float  # the share of the edges in view that were found
    error: float  # of the middle, in pad sizes
    places: Array  # of the edges that were found
    pixels: Array
    normals: Array


class _Lines(NamedTuple):
    """Edges as the guess puts them into a level of the frame."""

    edges: Edges
    points: Array
    normals: Array
    px_per_size: Array  # across each edge


def fitted(view: View, look: Look, guess: Array) -> Fit | None:
    """Return None unless the edges that are found fix the pad's place and size."""
    if not _is_plausible(guess) or not SMALLEST_PX < (size_px := view.size_px(guess)) < 100 * view.width:
        return None
    level = max(int(math.log2(min(size_px, view.width, view.height) / WORKING_PX)), 0)
    homography = _shifted(view, look, guess / guess[2, 2], level + (size_px > 3 * SMALLEST_PX))
    edges, shrink = _in_view(view, look, homography, level), 2**level
    if len(edges.places) < FEWEST_POINTS:
        return None
    for reach in REACHES_PX:
        lines = _lines(view, edges, homography, shrink)
        offsets, slopes = nearest_edges(view.grey.level(level), lines.points, lines.normals, reach)
        gains = slopes / edges.slopes
        seen = (slopes > NOISE_SLOPE) & (gains > FAINTEST * np.sort(gains)[3 * len(gains) // 4])
        normals, nearness = edges.normals * lines.px_per_size[:, None], size_px / view.focal_px
        change, misses, covariance = _solved(
            edges.places, normals, offsets, seen, reach, homography[2, :2].copy(), nearness
        )
        homography = homography @ (np.eye(3) + np.append(change, 0).reshape(3, 3))
        if not _is_plausible(homography):
            return None
        homography /= homography[2, 2]
    found = seen & (np.abs(misses) < ON_EDGE_PX)
    counted = ~edges.optional if (~edges.optional).sum() >= FEWEST_POINTS else np.ones_like(found)
    error, size_error = (math.sqrt(covariance[a, a] + covariance[b, b]) for a, b in ((2, 5), (0, 4)))
    if (
        found.sum() < FEWEST_POINTS
        or error * size_px > MOST_AIM_ERROR * view.focal_px
        or size_error > MOST_SIZE_ERROR
    ):
        return None
    pixels = (lines.points + offsets[:, None] * lines.normals + 0.5) * shrink - 0.5
    return Fit(
        homography, float(found[counted].mean()), error, edges.places[found], pixels[found], lines.normals[found]
    )


def best_of(fits: Iterable[Fit | None]) -> Fit | None:
    return max(filter(None, fits), key=lambda fit: fit.support, default=None)


def _is_plausible(homography: Array) -> bool:
    """Whether the pad's middle is ahead, and its face towards the camera and not on edge."""
    (a, b), (c, d) = (
        homography[:2, :2] * homography[2, 2] - np.outer(homography[:2, 2], homography[2, :2])
    ).tolist()
    return bool(homography[2, 2] > 0 and a * d - b * c > 0.2 * (a * a + b * b + c * c + d * d))


def _in_view(view: View, look: Look, homography: Array, level: int) -> Edges:
    edges = look.edges(view.size_px(homography) / 2**level)
    for count in (POINTS, len(edges.places)):
        inside = np.flatnonzero(view.holds(view.to_pixels(homography, edges.places[:count]), 2 * 2**level))
        if len(inside) > 0.8 * POINTS:
            break
    return edges.pick(inside[:POINTS])


def _lines(view: View, edges: Edges, homography: Array, shrink: int) -> _Lines:
    return _Lines(edges, *lines_of(view.projection, as_doubles(homography), edges.places, edges.normals, shrink))


def _shifted(view: View, look: Look, homography: Array, level: int) -> Array:
    lines = _lines(view, _in_view(view, look, homography, level), homography, 2**level)
    slopes = slopes_across(view.grey.level(level), lines.points, lines.normals, SHIFT_REACH_PX)
    right, down = (step * 2**level / view.focal_px for step in best_shift(slopes, lines.normals))
    return similarity(x=right, y=down) @ homography


@compiled
def _solved(
    places: Array, normals: Array, offsets: Array, seen: Array, reach: int, perspective: Array, nearness: float
) -> tuple[Array, Array, Array]:
    """Return the robust change of the homography's eight terms, on the pad's side, the misses, and its covariance.

    The normals are as long as a pad size is in pixels across them.
    """
    slopes, misses = np.empty((len(places), 8)), offsets
    for index in range(len(places)):
        x, y, right, down = places[index, 0], places[index, 1], normals[index, 0], normals[index, 1]
        outward = -(x * right + y * down)
        slopes[index] = x * right, y * right, right, x * down, y * down, down, x * outward, y * outward
    # A far pad shows next to no perspective, and its edges cannot tell how much.
    prior, pull = np.full(8, 4 * EDGE_NOISE_PX**2), np.zeros(8)
    prior[6:] = (2 * EDGE_NOISE_PX / nearness) ** 2
    pull[6:] = -prior[6:] * perspective
    for limit in (2.0 * reach, 1.0 * reach, 1.5):
        weighted = (slopes * (seen * np.maximum(1 - (misses / limit) ** 2, 0) ** 2).reshape(-1, 1)).T
        inverse = np.linalg.inv(weighted @ slopes + np.diag(prior))
        change = inverse @ (weighted @ offsets + pull)
        misses = offsets - slopes @ change
    return change, misses, inverse * EDGE_NOISE_PX**2
