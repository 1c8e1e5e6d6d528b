"""The ground's height, fitted to scattered points.

A roof or a tree that is narrow enough for a seam to pass around is left standing on the ground: it then leans,
as in the photo, but stays straight. A surface that half climbs it would bend it.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.geometry.camera import Camera
from aerloom.geometry.robust import cauchy_weights, sigma_of
from aerloom.geometry.sampling import sample

CELLS_PER_FOOTPRINT = 96
LEVELS = 6
MOST_CELLS = 4_000_000
STEEPEST_BUMP = 0.12  # height over width of what still counts as ground
PASSES = 3
DOUBT = 0.1


@dataclass(frozen=True)
class Surface:
    heights: Array  # (rows, columns) float32 metres
    to_cells: Array  # (2, 3), from east and north to column and row

    def at(self, east: Array, north: Array) -> Array:
        return sample(self.heights, *(a * east + (b * north + c) for a, b, c in self.to_cells.tolist()))

    def under(self, camera: Camera, points: Array, farthest: float) -> Array:
        """Return the (n, 2) places seen at points of the frame, at most `farthest` heights away from nadir."""
        directions = camera.directions(points)
        reach = (
            directions[:, :2] / np.maximum(-directions[:, 2], np.hypot(*directions[:, :2].T) / farthest)[:, None]
        )
        places = np.tile(camera.position[:2], (len(points), 1))
        for share in (1, 0.7, 0.7, 0.7):
            drop = np.maximum(camera.position[2] - self.at(*places.T), 0)
            places += share * (camera.position[:2] + reach * drop[:, None] - places)
        return places


def have_company(points: Array, tolerance_m: float) -> Array:
    """Say which (n, 3) points have neighbours at their own height. False matches float alone."""
    if len(points) < 9:
        return np.ones(len(points), bool)
    distances, neighbours = KDTree(points[:, :2], balanced_tree=False).query(points[:, :2], range(2, 8))
    return (np.abs(points[neighbours, 2] - points[:, 2:]) < tolerance_m + 0.3 * distances).sum(axis=1) >= 2


def fit_surface(points: Array, weights: Array, footprint_m: float, noise_m: float, halvings: int = 0) -> Surface:
    """Fit the ground to (n, 3) points, coarse to fine. Weights are near 1 for a height as sure as `noise_m`.

    Each of the `halvings` leaves out the finest level.
    """
    to_cells, shape, cell_m = _grid_around(points[:, :2], footprint_m, halvings)
    columns, rows = to_cells[:, :2] @ points[:, :2].T + to_cells[:, 2:]
    cells = np.rint(rows).astype(int) * shape[1] + np.rint(columns).astype(int)
    plane = fit_plane(np.column_stack([columns, rows, np.ones(len(rows))]), points[:, 2], noise_m)
    heights = (plane[0] * np.arange(shape[1]) + plane[1] * np.arange(shape[0])[:, None] + plane[2]).astype(
        np.float32
    )
    for level in reversed(range(LEVELS - halvings)):
        tolerance_m = STEEPEST_BUMP * cell_m * 2**level + 2 * noise_m
        for _ in range(PASSES):
            above = points[:, 2] - sample(heights, columns, rows)
            trust = weights * cauchy_weights(above, np.where(above > 0, tolerance_m, 3 * tolerance_m)) ** 2
            sums = [np.bincount(cells, values, heights.size).reshape(shape) for values in (trust * above, trust)]
            heights += _smooth_mean(cv2.merge([part.astype(np.float32) for part in sums]), level)
    return Surface(heights, to_cells)


def _grid_around(places: Array, footprint_m: float, halvings: int) -> tuple[Array, tuple[int, int], float]:
    """Lay the grid along the points' long axis, so that a corridor in any direction needs few cells."""
    axes = np.linalg.eigh(np.cov(places.T))[1].T
    along = places @ axes.T
    low = along.min(axis=0) - footprint_m / 2
    extent = along.max(axis=0) + footprint_m / 2 - low
    cell_m = max(
        footprint_m / CELLS_PER_FOOTPRINT * 2**halvings,
        float(np.sqrt(extent.prod() / MOST_CELLS)),
        extent.max() / 30_000,
    )
    multiple = 2 ** (LEVELS - halvings)
    columns, rows = (np.ceil(extent / cell_m / multiple).astype(int) * multiple).tolist()
    return np.column_stack([axes, -low]) / cell_m, (rows, columns), cell_m


def fit_plane(design: Array, heights: Array, noise_m: float) -> Array:
    misses = heights - np.median(heights)
    for _ in range(4):
        weighted = design.T * cauchy_weights(misses, 2 * sigma_of(misses, 1) + noise_m)
        plane = np.linalg.lstsq(weighted @ design, weighted @ heights)[0]
        misses = heights - design @ plane
    return plane


def _smooth_mean(sums: Array, level: int) -> Array:
    """Turn sums of weighted values and of weights into a mean over about 2 ** level cells."""
    for _ in range(level):
        sums = cv2.pyrDown(sums)
    sums = cv2.GaussianBlur(sums, (7, 7), 1.0)
    mean = sums[..., 0] / (sums[..., 1] + DOUBT / 4**level)
    for _ in range(level):
        mean = cv2.pyrUp(mean)
    return mean
