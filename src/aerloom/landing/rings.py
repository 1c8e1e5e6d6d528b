"""Proposes rings: ellipses that lie around a blob, past a plain gap, or that are a blob's own contour."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aerloom.arrays import Array
from aerloom.landing.blobs import EVERYTHING, Blobs, Scope, blobs_of
from aerloom.landing.edge_search import compiled_vertex, grey_at
from aerloom.runtime.compiling import compiled
from aerloom.tracking.frame import Frame

RAYS, FIRST_RAYS = 40, 10  # most blobs are given up after the first
GAP_PX = 2.5
FARTHEST = 6.5  # in radii of the blob
# Of the blob's depth: a ring that is bold, and the grain of a gap that is no gap and of one that would show any line.
BOLD, ROUGH, SMOOTH = 0.12, 0.05, 0.02
SMALLEST_RADIUS_PX, LONGEST = 7.0, 2.9
LEAST_FAINT_SHARE, LEAST_SHARE, LEAST_OWN_SHARE = 0.45, 0.6, 0.8  # of the rays, that end on the ellipse
LEAST_DEPTH = 12  # of a mark, in grey levels
MOST_RINGS = 12

_WAYS = np.column_stack([np.cos(np.arange(RAYS) * 2 * np.pi / RAYS), np.sin(np.arange(RAYS) * 2 * np.pi / RAYS)])
_SPREAD_OUT = np.argsort(np.arange(RAYS) % (RAYS // FIRST_RAYS), kind="stable")
_DRAWS = (np.random.default_rng(0).integers(3, 10, (150, 5)).cumsum(axis=1) + np.arange(150)[:, None]) % RAYS


class Ring(NamedTuple):
    frame: Array  # (2, 3), taking the unit circle to one of the ring's edges in the frame
    is_light: bool
    merit: float


def rings_of(frame: Frame, scope: Scope = EVERYTHING) -> list[Ring]:
    """Return the most exact ones, each once."""
    rings: list[Ring] = []
    for ring in sorted(
        (ring for blobs in blobs_of(frame, scope) for ring in _rings(blobs)), key=lambda ring: -ring.merit
    ):
        reach = 0.15 * ring.frame[0, 0]
        if not any(
            other.is_light == ring.is_light and abs(other.frame - ring.frame).max() < reach for other in rings
        ):
            rings.append(ring)
        if len(rings) == MOST_RINGS:
            break
    return rings


def _rings(blobs: Blobs) -> Iterator[Ring]:
    for merit, ellipse in _ellipses(blobs.grey, blobs.labels, blobs.frames, blobs.darkest):
        yield Ring(ellipse * blobs.shrink + np.array([0, 0, (blobs.shrink - 1) / 2]), blobs.is_light, merit)


@compiled
def _ellipses(grey: Array, labels: Array, frames: Array, darkest: Array) -> list[tuple[float, Array]]:
    found = [(0.0, frames[0].copy()) for _ in range(0)]  # so that numba knows its type
    ways, lengths, grains, ends = np.empty((RAYS, 2)), np.empty(RAYS), np.empty(RAYS), np.empty(4 * RAYS)
    own, bold, faint = ends[:RAYS], ends[RAYS : 2 * RAYS], ends[2 * RAYS :]
    for index in range(len(frames)):
        (a, b, x), (_, d, y) = frames[index]
        plain, hope = _cast_rays(grey, labels, index, frames[index], darkest[index], ways, lengths, own, grains)
        depth = plain - darkest[index]
        if depth < LEAST_DEPTH or hope < FIRST_RAYS:
            continue
        has_gap, is_alone = (grains < ROUGH * depth).mean() > 0.3, (grains < SMOOTH * depth).mean() > 0.6
        for ray in range(RAYS):
            line, reach = (x, y, ways[ray, 0], ways[ray, 1]), FARTHEST * lengths[ray]
            bold[ray] = _next_edge(grey, *line, own[ray], reach * has_gap, BOLD * depth)
            faint[ray], faint[RAYS + ray] = _deepest_lines(
                grey, *line, lengths[ray], reach * is_alone, plain - depth / 2
            )
        for radii, least_share, least_area, is_likely in (
            (own, LEAST_OWN_SHARE, 0.4, _evenness(own) > 0.6),
            (bold, LEAST_SHARE, 1.2, _evenness(bold) > 0.35),
            (faint, LEAST_FAINT_SHARE, 4.0, is_alone and _evenness(faint[:RAYS]) > 0.1),
        ):
            if is_likely:
                share, ellipse = _ellipse(ways, radii)
                area = ellipse[0, 0] * ellipse[1, 1] - ellipse[0, 1] ** 2
                if share >= least_share and area > max(least_area * (a * d - b * b), SMALLEST_RADIUS_PX**2):
                    ellipse[0, 2] += x
                    ellipse[1, 2] += y
                    found.append((share * area**0.125, ellipse))  # a large one is less likely to be chance
    return found


@compiled
def _cast_rays(
    grey: Array,
    labels: Array,
    index: int,
    frame: Array,
    darkest: float,
    ways: Array,
    lengths: Array,
    own: Array,
    grains: Array,
) -> tuple[float, int]:
    """Fill the last four for each ray. Return the grey around the blob, and how many rays promise a ring."""
    (a, b, x), (_, d, y) = frame
    plain, hope = 0.0, 0
    for done in range(RAYS):
        ray = int(_SPREAD_OUT[done])
        if done == FIRST_RAYS and hope < 0.3 * FIRST_RAYS:
            break
        # The blob is about as foreshortened as its ring, so these rays meet the ring at even steps.
        right, down = a * _WAYS[ray, 0] + b * _WAYS[ray, 1], b * _WAYS[ray, 0] + d * _WAYS[ray, 1]
        lengths[ray] = length = np.sqrt(right * right + down * down)
        ways[ray] = right, down = right / length, down / length
        own[ray] = _contour(labels, np.uint16(index + 1), x, y, right, down, 1.3 * length)
        gap_x, gap_y = x + (own[ray] + GAP_PX) * right, y + (own[ray] + GAP_PX) * down
        gap = grey_at(grey, gap_x, gap_y)
        grains[ray], plain = abs(grey_at(grey, gap_x + down, gap_y - right) - gap), plain + gap / RAYS
        depth = gap - darkest
        is_round = length > SMALLEST_RADIUS_PX and 0.65 * length < own[ray] < length
        hope += depth > LEAST_DEPTH and (grains[ray] < ROUGH * depth or is_round)
    return plain, hope


@compiled
def _contour(
    labels: Array, number: np.uint16, x: float, y: float, right: float, down: float, reach: float
) -> float:
    for step in range(int(reach), 0, -1):
        column, row = int(x + 0.5 + step * right), int(y + 0.5 + step * down)
        if 0 <= column < labels.shape[1] and 0 <= row < labels.shape[0] and labels[row, column] == number:
            return step + 0.5
    return 0.5


@compiled
def _next_edge(
    grey: Array, x: float, y: float, right: float, down: float, start: float, end: float, drop: float
) -> float:
    """Return how far along a ray the grey first falls by more than `drop`, or 0."""
    older = old = last = 0.0
    steepest, where, has_dropped = 0.0, 0.0, False
    for step in range(int(end - start)):
        value = grey_at(grey, x + (start + step) * right, y + (start + step) * down)
        if has_dropped and last - value < steepest / 2:
            return where
        steepest = steepest if has_dropped or old > last else 0.0
        if last - value > steepest:
            steepest, where = last - value, start + step - 0.5
        has_dropped = has_dropped or max(older, old) - value > drop
        older, old, last = old, last, value
    return 0.0


@compiled
def _deepest_lines(
    grey: Array, x: float, y: float, right: float, down: float, start: float, end: float, dark: float
) -> tuple[float, float]:
    """Return how far along a ray the two deepest thin lines cross it, however faint, before the ground turns dark."""
    deepest, runner_up, dark_steps = (0.3, 0.0), (0.3, 0.0), 0
    first = second = middle = fourth = 0.0
    for step in range(int(end - start)):
        at_x, at_y, aside_x, aside_y = (
            x + (start + step) * right,
            y + (start + step) * down,
            0.7 * down,
            -0.7 * right,
        )
        fifth = (grey_at(grey, at_x + aside_x, at_y + aside_y) + grey_at(grey, at_x - aside_x, at_y - aside_y)) / 2
        if step > 3 + start / 2 and second > middle <= fourth:  # JPEG's echoes lie nearer
            line = (
                min(max(first, second), max(fourth, fifth)) - middle,
                start + step - 2 + compiled_vertex(second, middle, fourth),
            )
            if line[0] > runner_up[0]:
                deepest, runner_up = (line, deepest) if line[0] > deepest[0] else (deepest, line)
        first, second, middle, fourth = second, middle, fourth, fifth
        dark_steps = (dark_steps + 1) * (fifth < dark)
        if dark_steps > 2:
            break
    return deepest[1], runner_up[1]


@compiled
def _evenness(radii: Array) -> float:
    """Return the share of rays that go on from their neighbours and match the opposite one, which is quick."""
    count = 0
    for ray in range(RAYS):
        here, between = radii[ray], (radii[ray - 1] + radii[(ray + 1) % RAYS]) / 2
        is_smooth = abs(here - between) < 0.5 + 0.05 * here
        count += here > 0.6 * SMALLEST_RADIUS_PX and is_smooth and abs(here - radii[ray - RAYS // 2]) < 0.35 * here
    return count / RAYS


@compiled
def _ellipse(ways: Array, radii: Array) -> tuple[float, Array]:
    """Return the share of the rays' ends that lie on the best ellipse (RANSAC), and that ellipse.

    Each ray may have a second end, after all the first.
    """
    scale, rays = np.median(radii[:RAYS]) + 1e-9, np.arange(len(radii)) % RAYS
    x, y = ways[rays, 0] * radii / scale, ways[rays, 1] * radii / scale
    terms, tolerance = np.column_stack((x * x, x * y, y * y, x, y)), 2 * (0.015 + 0.55 / scale)
    agreeing = np.zeros(len(terms), np.bool_)
    for draw in _DRAWS[: len(_DRAWS) if len(radii) > RAYS else 40]:
        on_it = _on_conic(terms, _conic(terms[draw]), tolerance)
        if on_it.sum() > agreeing.sum():
            refined = _on_conic(terms, _conic(terms[on_it]), tolerance)
            agreeing = refined if refined.sum() >= on_it.sum() else on_it
    a, b, c, d, e = conic = _conic(terms[agreeing])
    share, root = _on_conic(terms, conic, tolerance).sum() / RAYS, np.sqrt(max(a * c - b * b / 4, 1e-12))
    x0, y0 = (b * e / 2 - c * d) / (2 * root**2), (b * d / 2 - a * e) / (2 * root**2)
    stretch = np.sqrt((1 - (d * x0 + e * y0) / 2) / (a + c + 2 * root)) / root
    shear = -b / 2 * stretch
    return share, scale * np.array([[(c + root) * stretch, shear, x0], [shear, (a + root) * stretch, y0]])


@compiled
def _on_conic(terms: Array, conic: Array, tolerance: float) -> Array:
    """None is, unless the conic is an ellipse that a tilted ring around the blob could give."""
    a, b, c, d, e = conic
    on_it = np.zeros(len(terms), np.bool_)
    if 0 < a + c < (LONGEST + 1 / LONGEST) * np.sqrt(max(a * c - b * b / 4, 0)) and d * d + e * e < 0.25 * (a + c):
        for ray in range(len(terms)):
            xx, xy, yy, x, y = terms[ray]
            on_it[ray] = abs(a * xx + b * xy + c * yy + d * x + e * y - 1) < tolerance
    return on_it


@compiled
def _conic(terms: Array) -> Array:
    """Solve `terms @ conic = 1` by least squares. For five unknowns, a call of LAPACK costs more than the sums."""
    rows = np.zeros((5, 6))
    for one in range(5):
        rows[one, one] = 1e-9
        for point in terms:
            rows[one, 5] += point[one]
            for other in range(5):
                rows[one, other] += point[one] * point[other]
    for pivot in range(5):
        for row in range(5):
            factor = (rows[row, pivot] - (row == pivot)) / rows[pivot, pivot]
            for column in range(5, pivot, -1):
                rows[row, column] -= factor * rows[pivot, column] if row != pivot else 0.0
    return rows[:, 5] / np.diag(rows)
