"""Chooses the pairs of photos that are worth matching. Positions are (n, 2), NaN where unknown."""

import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array

Pair = tuple[int, int]
Pairs = set[Pair]

CANDIDATES = 40
SECTORS = 6


def as_pairs(first: Array, second: Array) -> Pairs:
    first, second = np.broadcast_arrays(first, second)
    return {
        (min(a, b), max(a, b))
        for a, b in zip(first.ravel().tolist(), second.ravel().tolist(), strict=True)
        if a != b
    }


def consecutive(turns: Array, step: int = 1) -> Pairs:
    order = np.argsort(turns)
    return as_pairs(order[:-step], order[step:])


def nearest(positions: Array, asking: Array, among: Array, count: int) -> tuple[Array, Array, Array]:
    """For the photos of mask `asking`, find the nearest of mask `among`: (m, 1), (m, count), distances."""
    known = np.isfinite(positions[:, 0])
    askers, others = np.flatnonzero(asking & known), np.flatnonzero(among & known)
    if not len(others):
        return askers[:, None], np.empty((len(askers), 0), int), np.empty((len(askers), 0))
    distances, found = KDTree(positions[others]).query(positions[askers], range(1, min(count, len(others)) + 1))
    return askers[:, None], others[found], distances


def surrounding(positions: Array, closest: int, reach: Array | None = None) -> Pairs:
    """Pair each photo with its `closest` neighbours and with the nearest in each direction within its reach.

    The directions matter where photos lie much closer along a strip than the strips lie to each other.
    """
    if np.isnan(positions).all():
        return set()
    everyone = np.ones(len(positions), bool)
    askers, found, distances = nearest(positions, everyone, everyone, CANDIDATES)
    offsets = positions[found] - positions[askers]
    sectors = (np.arctan2(offsets[..., 1], offsets[..., 0]) * SECTORS / (2 * np.pi) % SECTORS).astype(int)
    in_sector = (sectors[..., None] == np.arange(SECTORS)) & (found != askers)[..., None]
    chosen = (in_sector & (in_sector.cumsum(axis=1) == 1)).any(axis=2)
    chosen[:, : closest + 1] = True
    # Before the footprints are known, the spacing is the only measure of what is too far to overlap.
    limit = 3 * np.median(distances[:, : closest + 1].max(axis=1)) if reach is None else reach[askers]
    rows, columns = np.nonzero(chosen & (distances <= limit))
    return as_pairs(askers[rows, 0], found[rows, columns])
