"""Takes places of a pad to pixels, compiled, since a frame needs that for a few hundred points many times over."""

import numpy as np
from numba.extending import register_jitable

from aerloom.arrays import Array
from aerloom.geometry.lens import project_rays, tangential_pull
from aerloom.runtime.compiling import compiled

register_jitable(project_rays)
register_jitable(tangential_pull)

Projection = tuple[tuple[float, ...], float, float, float, float]
"""A lens's terms and its widest ray squared, and the frame's longer side and middle in pixels."""


@compiled
def pixels_of(projection: Projection, homography: Array, places: Array) -> Array:
    pixels = np.empty((len(places), 2))
    for index in range(len(places)):
        pixels[index] = _pixel(projection, homography, places[index, 0], places[index, 1])
    return pixels


@compiled
def lines_of(
    projection: Projection, homography: Array, places: Array, normals: Array, shrink: int
) -> tuple[Array, Array, Array]:
    """Return edges' points and normals in a smaller level of the frame, and its pixels per pad size across them."""
    points, turned, scales, step = (
        np.empty((len(places), 2)),
        np.empty((len(places), 2)),
        np.empty(len(places)),
        1e-4,
    )
    for index in range(len(places)):
        x, y, right, down = places[index, 0], places[index, 1], step * normals[index, 0], step * normals[index, 1]
        here_x, here_y = _pixel(projection, homography, x, y)
        beyond_x, beyond_y = _pixel(projection, homography, x + right, y + down)
        aside_x, aside_y = _pixel(projection, homography, x + down, y - right)
        length = np.sqrt((aside_x - here_x) ** 2 + (aside_y - here_y) ** 2) + 1e-12
        turned[index] = right, down = (here_y - aside_y) / length, (aside_x - here_x) / length
        points[index] = (here_x + 0.5) / shrink - 0.5, (here_y + 0.5) / shrink - 0.5
        scales[index] = ((beyond_x - here_x) * right + (beyond_y - here_y) * down) / (step * shrink)
    return points, turned, scales


@compiled
def _pixel(projection: Projection, homography: Array, x: float, y: float) -> tuple[float, float]:
    """A place behind the camera falls far outside the frame."""
    terms, widest_squared, side, middle_x, middle_y = projection
    depth = max(homography[2, 0] * x + homography[2, 1] * y + homography[2, 2], 1e-6)
    right = (homography[0, 0] * x + homography[0, 1] * y + homography[0, 2]) / depth
    down = (homography[1, 0] * x + homography[1, 1] * y + homography[1, 2]) / depth
    frame_x, frame_y = project_rays(terms, right, down, widest_squared)  # type: ignore[arg-type]  # numbers, here
    return float(frame_x * side + middle_x), float(frame_y * side + middle_y)
