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
from aerloom.geometry.windows import Blocks, Window
from aerloom.kept import Kept

CELLS_PER_FOOTPRINT = 96
LEVELS = 6
# A large surface is fitted in tiles. Each sees so far past its edge that its neighbour comes to the same there.
TILE_CELLS, CONTEXT_CELLS = 1024, 256
MOST_CELLS_PER_POINT, FEW_CELLS = 20, 4_000_000  # the cells grow for a flight whose box is mostly empty
STEEPEST_BUMP = 0.12  # height over width of what still counts as ground
PASSES = 3
DOUBT = 0.1
QUERIED_POINTS = 50_000


@dataclass(frozen=True)
class Surface:
    tiles: Kept[Blocks]  # float32 metres, in squares of TILE_CELLS
    shape: tuple[int, int]
    to_cells: Array  # (2, 3), from east and north to column and row

    @classmethod
    def level(cls) -> Surface:
        return cls(Kept({(0, 0): Kept(np.zeros((1, 1), np.float32))}), (1, 1), np.zeros((2, 3)))

    def at(self, east: Array, north: Array) -> Array:
        columns, rows = (a * east + (b * north + c) for a, b, c in self.to_cells.tolist())
        if len(tiles := self.tiles.get()) == 1 or not columns.size:
            return sample(tiles[0, 0].get(), columns, rows)
        ends = np.nan_to_num([[columns.min(), rows.min()], [columns.max(), rows.max()]])
        whole = Window(0, 0, *self.shape[::-1])
        window = Window.around(ends.clip(0, np.array(self.shape[::-1]) - 1)) & whole
        heights = np.empty(window.shape, np.float32)
        for key in window.in_blocks(TILE_CELLS).cells():
            tile = Window.of_block(*key, TILE_CELLS)
            heights[(tile & window).within(window)] = tiles[key].get()[(tile & window).within(tile)]
        return sample(heights, columns - window.left, rows - window.top)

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
    tree, company = KDTree(points[:, :2], balanced_tree=False), []
    for part in np.array_split(points, len(points) // QUERIED_POINTS + 1):
        distances, neighbours = tree.query(part[:, :2], range(2, 8))
        company.append((np.abs(points[neighbours, 2] - part[:, 2:]) < tolerance_m + 0.3 * distances).sum(axis=1))
    return np.concatenate(company) >= 2


def fit_surface(points: Array, weights: Array, footprint_m: float, noise_m: float, halvings: int = 0) -> Surface:
    """Fit the ground to (n, 3) points, coarse to fine. Weights are near 1 for a height as sure as `noise_m`.

    Each of the `halvings` leaves out the finest level.
    """
    to_cells, shape, cell_m = _grid_around(points[:, :2], footprint_m, halvings)
    cells = points[:, :2] @ to_cells[:, :2].T + to_cells[:, 2]
    plane = fit_plane(np.column_stack([cells, np.ones(len(cells))]), points[:, 2], noise_m)
    whole, tiles = Window(0, 0, *shape[::-1]), {}
    for key in whole.in_blocks(TILE_CELLS).cells():
        tile = Window.of_block(*key, TILE_CELLS) & whole
        window = tile.grown(CONTEXT_CELLS) & whole
        low, high = window.corners[[0, 3]]
        near = np.flatnonzero(((cells > low) & (cells < high)).all(axis=1))
        columns, rows = np.arange(window.left, window.right), np.arange(window.top, window.bottom)[:, None]
        heights = (plane[0] * columns + plane[1] * rows + plane[2]).astype(np.float32)
        own = np.column_stack([cells[near] - [window.left, window.top], points[near, 2]])
        _bend_to(own, weights[near], heights, LEVELS - halvings, cell_m, noise_m)
        tiles[key] = Kept(np.ascontiguousarray(heights[tile.within(window)]))
    return Surface(Kept(tiles), shape, to_cells)


def _bend_to(points: Array, weights: Array, heights: Array, levels: int, cell_m: float, noise_m: float) -> None:
    """Change the heights in place. The points are columns, rows and metres."""
    columns, rows, ups = points.T
    cells = np.rint(rows).astype(int) * heights.shape[1] + np.rint(columns).astype(int)
    for level in reversed(range(levels if len(points) else 0)):
        tolerance_m = STEEPEST_BUMP * cell_m * 2**level + 2 * noise_m
        for _ in range(PASSES):
            above = ups - sample(heights, columns, rows)
            trust = weights * cauchy_weights(above, np.where(above > 0, tolerance_m, 3 * tolerance_m)) ** 2
            sums = [np.bincount(cells, values, heights.size) for values in (trust * above, trust)]
            heights += _smooth_mean(
                cv2.merge([part.astype(np.float32).reshape(heights.shape) for part in sums]), level
            )


def _grid_around(places: Array, footprint_m: float, halvings: int) -> tuple[Array, tuple[int, int], float]:
    """Lay the grid along the points' long axis, so that a corridor in any direction needs few cells."""
    axes = np.linalg.eigh(np.cov(places.T))[1].T
    along = places @ axes.T
    low = along.min(axis=0) - footprint_m / 2
    extent = along.max(axis=0) + footprint_m / 2 - low
    cell_m = max(
        footprint_m / CELLS_PER_FOOTPRINT * 2**halvings,
        float(np.sqrt(extent.prod() / max(MOST_CELLS_PER_POINT * len(places), FEW_CELLS))),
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
