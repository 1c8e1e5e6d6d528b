"""Plane transforms as 3 x 3 matrices, and their weighted fits to (n, 2) points."""

import numpy as np

from aerloom.arrays import Array

FREEDOMS = {"translation": 2, "similarity": 4, "affine": 6, "homography": 8}


def transformed(matrix: Array, points: Array) -> Array:
    projected = points @ matrix[:, :2].T + matrix[:, 2]
    return projected[..., :2] / projected[..., 2:]


def similarity_matrix(factor: complex = 1, shift: complex = 0) -> Array:
    """Return the matrix of `factor * point + shift`, with points as x + iy."""
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1.0]])


def shrinking(step: float) -> Array:
    """Return the matrix from the pixels of an image that is `step` times coarser to those of the original."""
    return similarity_matrix(step, (step - 1) / 2 * (1 + 1j))


def design_of(kind: str, points: Array, targets: Array | None = None) -> Array:
    """Return the (n, 2, freedoms) moves of points by each entry of a matrix near the identity."""
    x, y = points.T
    u, v = (points if targets is None else targets).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    moves = [(one, zero), (zero, one), (x, y), (-y, x), (x, -y), (y, x), (-x * u, -x * v), (-y * u, -y * v)]
    return np.transpose(moves[: FREEDOMS[kind]], (2, 1, 0))


def matrices_of(entries: Array) -> Array:
    """Return the matrices of (..., 8) entries, which `design_of` puts in order."""
    x, y, zoom, turn, stretch, shear, *perspective = np.moveaxis(entries, -1, 0)
    rows = [
        [1 + zoom + stretch, shear - turn, x],
        [shear + turn, 1 + zoom - stretch, y],
        [*perspective, np.ones_like(x)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


class TransformFitter:
    """Minimises the squares of the misses, each multiplied by its (2, 2) matrix in `roots`, under any weights."""

    def __init__(self, source: Array, target: Array, roots: Array) -> None:
        centre = source.mean(axis=0)
        radius = np.abs(source - centre).max() + 1
        source, target = (source - centre) / radius, (target - centre) / radius
        self._to_pixels = similarity_matrix(radius, complex(*centre))
        self._from_pixels = similarity_matrix(1 / radius, -complex(*centre) / radius)
        # Each kind's entries are the first of the next one's, so one table of products serves all.
        rows = roots @ np.dstack([design_of("homography", source, target), target - source])
        self._products = (rows.mT @ rows).reshape(len(rows), -1)

    def __call__(self, kind: str, weights: Array) -> Array:
        sums, count, entries = (weights @ self._products).reshape(9, 9), FREEDOMS[kind], np.zeros(8)
        entries[:count] = np.linalg.solve(sums[:count, :count] + 1e-12 * np.eye(count), sums[:count, 8])
        return self._to_pixels @ matrices_of(entries) @ self._from_pixels
