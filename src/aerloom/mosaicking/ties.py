"""The matches that can be believed without a camera, and those of them that are held out to check a fit."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.geometry.transforms import transformed
from aerloom.matching.estimators.usac import on_epipolar_lines
from aerloom.mosaicking.links import Link
from aerloom.mosaicking.placement import Placed
from aerloom.mosaicking.tracks import Matches, rows_by_photo

NEIGHBOURS, AGREEING = 10, 4
TOLERANCE, MOST_PARALLAX = 0.006, 0.1  # in lengths of the frame
FEWEST_FOR_DEPTH = 30
SURE_TIES = 40  # a pair with fewer may be a false one
HELD_OUT_SHARE = 0.2


def coherent(link: Link) -> Array:
    """Say which matches miss the homography about as several of their neighbours do, as a roof's or a hill's will."""
    own = link.pairings.get()
    first, second = own.points[:, 0], own.points[:, 1]
    plane = cv2.findHomography(first[own.on_ground], second[own.on_ground])[0]
    misses = (second - transformed(plane, first)) @ [1, 1j]
    neighbours = KDTree(first).query(first, min(NEIGHBOURS + 1, len(first)))[1][:, 1:]
    agrees = (abs(misses[neighbours] - misses[:, None]) < TOLERANCE).sum(axis=1) >= AGREEING
    agrees &= abs(misses) < MOST_PARALLAX
    # A car that moved, or a row of windows taken for another, agrees with itself but leaves its epipolar lines.
    if agrees.sum() > FEWEST_FOR_DEPTH:
        agrees[agrees] = on_epipolar_lines(first[agrees], second[agrees], TOLERANCE)
    return agrees


def ties_of(links: list[Link], count: int) -> Matches:
    """Return the coherent matches among `count` photos."""
    return Matches.among(np.arange(count), links).subset(np.concatenate([coherent(link) for link in links]))


def pair_numbers(ties: Matches) -> Array:
    return np.unique(ties.cameras @ [ties.cameras.max(initial=0) + 1, 1], return_inverse=True)[1]


def of_strong_pairs(ties: Matches, fewest: int) -> Matches:
    pairs = pair_numbers(ties)
    return ties.subset(np.bincount(pairs)[pairs] >= fewest)


def held_out(ties: Matches) -> Matches:
    """Choose a fifth of the spots, each with all its ties, so that no other pair of photos gives it away."""
    ties = of_strong_pairs(ties, min(SURE_TIES, int(np.bincount(pair_numbers(ties)).max(initial=0))))
    node_of, spots = ties.tracks()
    return ties.subset((np.random.default_rng(0).random(len(spots)) < HELD_OUT_SHARE)[spots[node_of[:, 0]]])


def untouched_by(held: Matches, matches: Matches) -> Array:
    """Say which matches use none of the keypoints that are held out."""
    return np.isin(matches.keypoints, held.keypoints).sum(axis=1) == 0


def without(held: Matches, links: list[Link], count: int) -> list[Link]:
    if not links:
        return links
    kept = untouched_by(held, Matches.among(np.arange(count), links))
    return [
        link.subset(own)
        for link, own in zip(links, np.split(kept, np.cumsum([link.count for link in links])), strict=False)
    ]


def transfer_errors(placements: Sequence[Placed], ties: Matches, count: int) -> Array:
    """Return how far each tie's first point lands from its second, in that frame; NaN unless both are matched."""
    places, errors = np.full((len(ties.keys), 2), np.nan), np.full(len(ties.keys), np.nan)
    firsts, seconds = (rows_by_photo(photos, count) for photos in ties.cameras.T)
    matched = [placement for placement in placements if placement.matched]
    for placement in matched:
        rows = firsts[placement.index]
        places[rows] = placement.places_of(ties.points[rows, 0].astype(float))
    for placement in matched:
        rows = seconds[placement.index]
        rows = rows[np.isfinite(places[rows, 0])]
        x, y, _, _ = placement.look(*places[rows].T)
        errors[rows] = np.hypot(x - ties.points[rows, 1, 0], y - ties.points[rows, 1, 1])
    return errors
