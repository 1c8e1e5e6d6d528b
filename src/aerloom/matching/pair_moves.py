"""Asks the stitching network how far each small cell of one picture has moved in another."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.transforms import shrinking, similarity_matrix
from aerloom.matching.picture import Picture
from aerloom.networks.planes import faint_planes
from aerloom.networks.running import Network

CELL_PX, REACH_CELLS = 4, 3


@dataclass(frozen=True)
class Moves:
    cells: Array  # (n, 2) in the pixels of a small copy of the first picture
    moves: Array
    trust: Array
    to_first: Array  # the matrix from those pixels to the picture's


def moves_between(
    network: Network, first: Picture, second: Picture, matrix: Array, side_px: int, probe: complex = 0
) -> Moves:
    """`matrix` aligns the two roughly. The second is shown shifted by `probe`, which is taken off the answer."""
    step = max(first.window.shape) / side_px
    to_first, size = shrinking(step), np.array(first.window.shape[::-1]) / step
    ours = planes_through(first, to_first, size)
    theirs = planes_through(second, matrix @ to_first @ similarity_matrix(1, -probe), size)
    moves, trust = network.run_part(["moves", "trust"], {"pair": np.concatenate([ours, theirs])[None]})
    both = (ours[-1] * theirs[-1])[::CELL_PX, ::CELL_PX] > 0
    cells = CELL_PX * np.argwhere(both)[:, ::-1].astype(float)
    return Moves(cells, moves[0][:, both].T - [probe.real, probe.imag], trust[0, 0][both], to_first)


def planes_through(picture: Picture, matrix: Array, size: Array) -> Array:
    """Draw whole cells of about this width and height. `matrix` takes their pixels to the picture's."""
    columns, rows = (np.arange(max(round(side / CELL_PX), 2) * CELL_PX, dtype=np.float32) for side in size)
    x, y, depth = (a * columns + b * rows[:, None] + c for a, b, c in matrix.tolist())
    depth = np.maximum(depth, 1e-6)
    step = np.sqrt(abs(np.linalg.det(matrix)) / float(np.median(depth[::8, ::8])) ** 3)
    return faint_planes(picture.at(x / depth, y / depth, float(np.clip(step, 0.1, 16))))
