"""Looks for edges along short lines across where they are expected."""

from collections.abc import Callable

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.peaks import vertex
from aerloom.runtime.compiling import compiled

ALONG_PER_ACROSS = 0.7  # the most that an edge may slope along its own line

compiled_vertex: Callable[..., float] = compiled(vertex)


@compiled
def grey_at(grey: Array, x: float, y: float) -> float:
    x, y = min(max(x, 0.0), grey.shape[1] - 1.001), min(max(y, 0.0), grey.shape[0] - 1.001)
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = grey[row, column] * (1 - right) + grey[row, column + 1] * right
    return upper * (1 - down) + (grey[row + 1, column] * (1 - right) + grey[row + 1, column + 1] * right) * down


@compiled
def slopes_across(grey: Array, points: Array, normals: Array, reach: int) -> Array:
    """Return (n, 2 * reach + 1): how fast the grey rises along each normal, at whole pixels from its point."""
    slopes, line = np.empty((len(points), 2 * reach + 1)), np.empty(2 * reach + 3)
    for index in range(len(points)):
        (x, y), (right, down) = points[index], normals[index]
        for step in range(len(line)):
            at_x, at_y = x + (step - reach - 1) * right, y + (step - reach - 1) * down
            line[step] = grey_at(grey, at_x + down / 2, at_y - right / 2) + grey_at(
                grey, at_x - down / 2, at_y + right / 2
            )
        for step in range(2 * reach + 1):
            slopes[index, step] = (line[step + 2] - line[step]) / 4
    return slopes


@compiled
def best_shift(slopes: Array, normals: Array) -> tuple[int, int]:
    """Return the shift of all points together that puts most of them on a rising edge."""
    reach = slopes.shape[1] // 2
    votes = np.sign(slopes) * np.sqrt(
        np.abs(slopes)
    )  # so that a few hard edges of a shadow cannot outvote the rest
    most, best = -np.inf, (0, 0)
    for down in range(-reach, reach + 1):
        for right in range(-reach, reach + 1):
            if right * right + down * down <= reach * reach:
                total = 0.0
                for index in range(len(slopes)):
                    total += votes[index, int(reach + 0.5 + right * normals[index, 0] + down * normals[index, 1])]
                if total > most:
                    most, best = total, (right, down)
    return best


@compiled
def nearest_edges(grey: Array, points: Array, normals: Array, reach: int) -> tuple[Array, Array]:
    """Return each edge's distance along its normal, and its slope, which is 0 where there is no such edge."""
    slopes = slopes_across(grey, points, normals, reach + 1)
    offsets, found = np.zeros(len(points)), np.zeros(len(points))
    for index in range(len(points)):
        (x, y), (right, down), best = points[index], normals[index], 0.0
        for step in range(-reach, reach + 1):
            before, peak, after = slopes[index, step + reach : step + reach + 3]
            merit = peak / (1 + (step / reach) ** 2)
            if peak > before and peak >= after and merit > best:
                at_x, at_y = x + step * right, y + step * down
                along = grey_at(grey, at_x + down, at_y - right) - grey_at(grey, at_x - down, at_y + right)
                if abs(along) / 2 < ALONG_PER_ACROSS * peak:
                    best, found[index] = merit, peak
                    offsets[index] = step + compiled_vertex(before, peak, after)
    return offsets, found
