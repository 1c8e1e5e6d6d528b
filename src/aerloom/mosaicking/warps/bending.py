"""Bends photos from their homographies until their ties meet. In each round, both ends of a tie aim for its middle."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.mesh_warp import CELLS, Mesh, MeshWarp
from aerloom.geometry.sampling import blurred
from aerloom.geometry.transforms import transformed
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.ties import MOST_PARALLAX
from aerloom.mosaicking.tracks import Matches, rows_by_photo
from aerloom.mosaicking.warps.block import Block
from aerloom.mosaicking.warps.homography import fit_homographies

ROUNDS, ROUNDS_FOR_A_PAIR = 8, 3
STEEPEST, SMOOTHINGS = 0.7, 30  # a slope of 1 folds


@dataclass(frozen=True)
class Leaf:
    """A photo to be bent, with the ends of its ties."""

    shot: Shot
    mesh: Mesh
    points: Array


Bender = Callable[[Array], Array]
"""Takes the shifts that a leaf's points ask for, and returns those of its vertices."""


def bend(block: Block, bender_for: Callable[[Leaf], Bender]) -> list[MeshWarp]:
    warps, count = fit_homographies(block), len(block.shots)
    places = places_of_ends(warps, block.ties)
    ties = block.ties.subset(np.hypot(*(places[:, 0] - places[:, 1]).T) < MOST_PARALLAX)  # not a false link's
    rows, ends = rows_by_photo(ties.cameras.ravel(), count), ties.points.reshape(-1, 2).astype(float)
    tied = [number for number in range(count) if len(rows[number])]
    leaves = [Leaf(block.shots[number], warps[number].mesh, ends[rows[number]]) for number in tied]
    benders = block.workers.map("Preparing warps", bender_for, leaves)

    def refit(job: tuple[int, Bender, Array]) -> MeshWarp:
        number, bender, targets = job
        wanted = transformed(np.linalg.inv(warps[number].matrix), targets) - ends[rows[number]]
        return replace(warps[number], shifts=_unfolded(bender(wanted)))

    rounds = ROUNDS if count > 2 else ROUNDS_FOR_A_PAIR
    for _ in block.workers.counted("Warping", range(rounds), rounds):
        middles = places_of_ends(warps, ties).mean(axis=1).repeat(2, axis=0)
        jobs = [(number, bender, middles[rows[number]]) for number, bender in zip(tied, benders, strict=True)]
        for number, warp in zip(tied, list(block.workers.stream(refit, jobs)), strict=True):
            warps[number] = warp
    return warps


def _unfolded(shifts: Array) -> Array:
    """Smooth the shifts where they would fold or tear the photo, as at the edge of something near."""
    shifts = shifts.astype(np.float32)
    for _ in range(SMOOTHINGS):
        across, down = (np.abs(np.diff(shifts, axis=axis) @ [1, 1j]) * CELLS for axis in (1, 0))
        steep = np.pad(np.hypot(across[:-1], down[:, :-1]) > STEEPEST, (0, 1))
        if not steep.any():
            break
        shifts = np.where(touching(steep, 2)[..., None], blurred(shifts, 0.8), shifts)
    return shifts


def places_of_ends(warps: list[MeshWarp], ties: Matches) -> Array:
    places = ties.points.reshape(-1, 2).astype(float)
    for warp, rows in zip(warps, rows_by_photo(ties.cameras.ravel(), len(warps)), strict=True):
        places[rows] = warp.to_plane(places[rows])
    return places.reshape(-1, 2, 2)


def ends_by_photo(ties: Matches, count: int) -> list[Array]:
    return [ties.points.reshape(-1, 2)[rows].astype(float) for rows in rows_by_photo(ties.cameras.ravel(), count)]
