"""What a warp is fitted to, and the step that its adjustments share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.graphs import ranks_within, rows_of
from aerloom.geometry.mesh_warp import Mesh
from aerloom.geometry.robust import cauchy_weights, sigma_of
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.ties import pair_numbers
from aerloom.mosaicking.tracks import Matches
from aerloom.runtime.workers import Workers

TIES_PER_BLOCK, FEWEST_TIES_PER_PAIR = 12_000, 30
LEAST_ERROR = 5e-4  # in lengths of the frame


@dataclass(frozen=True)
class Block:
    """Photos that their ties join into one piece."""

    shots: list[Shot]
    ties: Matches
    rough: Array  # (n, 3, 3) similarities from each frame to the plane; NaN where the photos lie on none
    workers: Workers

    @property
    def meshes(self) -> list[Mesh]:
        return [Mesh(shot.photo.lens.half_width, shot.photo.lens.half_height) for shot in self.shots]

    def few_ties(self) -> Matches:
        """Return enough ties for a few unknowns to each photo, as many from each pair."""
        pairs = pair_numbers(self.ties)
        ranks = ranks_within(pairs, np.random.default_rng(0).random(len(pairs)))
        return self.ties.subset(ranks < max(TIES_PER_BLOCK // (pairs.max() + 1), FEWEST_TIES_PER_PAIR))


def trust_in(misses: Array) -> Array:
    """Return a weight for each of the (m, axes) misses."""
    lengths = np.linalg.norm(misses, axis=1)
    return cauchy_weights(lengths, 4 * sigma_of(lengths, 2) + LEAST_ERROR)


def design_of_pairs(photos: Array, slopes: Array, count: int) -> Any:
    """Return the sparse matrix of (m, axes, 2, k) slopes by the k unknowns of each of the (m, 2) photos."""
    unknowns = slopes.shape[3]
    columns = np.broadcast_to(photos[:, None, :, None] * unknowns + np.arange(unknowns), slopes.shape)
    return rows_of(columns.reshape(-1, 2 * unknowns), slopes.reshape(-1, 2 * unknowns), count * unknowns)
