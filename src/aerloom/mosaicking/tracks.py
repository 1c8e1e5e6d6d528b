"""Chains the matches into tie points, and finds where they lie."""

from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.bundle import Bundle, Sightings, errors_of
from aerloom.geometry.camera import Camera
from aerloom.geometry.graphs import components, ranks_within, summing
from aerloom.mosaicking.links import Link, edges_of

CELLS_ACROSS = 8
MOST_KEYS = 2**32
LEAST_RAY_SPREAD = np.radians(0.5)


@dataclass(frozen=True)
class Matches:
    """The matches of many links in one table. See `Link` for the columns."""

    cameras: Array  # (m, 2)
    keys: Array
    points: Array
    on_ground: Array

    @classmethod
    def among(cls, photos: Array, links: list[Link]) -> Matches:
        """Gather the links between the sorted `photos`, which become cameras 0, 1 and so on."""
        links = list(compress(links, np.isin(edges_of(links)[:, 0], photos)))
        cameras = np.searchsorted(photos, edges_of(links)).repeat([link.count for link in links], 0)
        pairings = (link.pairings.get() for link in links)
        columns = zip(*((own.keys, own.points, own.on_ground) for own in pairings), strict=True)
        return cls(cameras, *map(np.concatenate, columns))

    def subset(self, kept: Array) -> Matches:
        return Matches(
            *(column.compress(kept, 0) for column in (self.cameras, self.keys, self.points, self.on_ground))
        )

    @property
    def keypoints(self) -> Array:
        """(m, 2) numbers that tell the keypoints of all photos apart."""
        return self.cameras * MOST_KEYS + self.keys

    def tracks(self) -> tuple[Array, Array]:
        """Return the (m, 2) keypoints, counted from 0, and the track of each keypoint."""
        node_of = _renumbered(self.cameras * (self.keys.max(initial=0) + 1) + self.keys)
        return node_of, components(node_of, node_of.max(initial=-1) + 1)

    def chained(self, kept: Array) -> Sightings:
        """Join the kept matches that share a keypoint."""
        matches = self.subset(kept)
        node_of, tracks = matches.tracks()
        example = np.empty(len(tracks), int)
        example[node_of.ravel()] = np.arange(node_of.size)
        seen_by = matches.cameras.ravel()[example]
        # A track that passes through one photo twice holds a mistake there.
        is_once, visits = np.empty(len(tracks), bool), np.zeros(len(tracks), np.int32)
        starts = np.flatnonzero(np.diff(seen_by, prepend=-1, append=-1))
        for start, end in pairwise(starts.tolist()):
            np.add.at(visits, own := tracks[start:end], np.int32(1))
            is_once[start:end] = visits[own] == 1
            visits[own] = 0
        seen = matches.points.reshape(-1, 2).take(example, 0).astype(float)
        return Sightings(seen_by, tracks, seen).subset(is_once)

    def rays_meet(self, cameras: list[Camera], tolerance: float) -> Array:
        """Say which matches have rays that pass within `tolerance` radians of each other."""
        rays = directions_of(cameras, self.cameras.ravel(), self.points.reshape(-1, 2)).reshape(-1, 2, 3)
        positions = np.array([camera.position for camera in cameras])
        normals = np.cross(
            positions.take(self.cameras[:, 1], 0) - positions.take(self.cameras[:, 0], 0), rays[:, 0]
        )
        return np.einsum("mi,mi->m", normals, rays[:, 1]) ** 2 <= tolerance**2 * np.einsum(
            "mi,mi->m", normals, normals
        )


def _renumbered(numbers: Array) -> Array:
    """Count the distinct numbers from 0, in their order. Where they lie close, a table is far faster than sorting."""
    if numbers.max(initial=0) > 16 * numbers.size:
        return np.unique(numbers, return_inverse=True)[1].reshape(numbers.shape)
    is_used = np.zeros(numbers.max(initial=0) + 1, bool)
    is_used[numbers] = True
    return (np.cumsum(is_used, dtype=np.int32) - 1)[numbers]


def thinned(sightings: Sightings, per_camera: int) -> Sightings:
    """Keep the longest tracks in each part of each photo."""
    columns, rows = np.clip((sightings.seen.T + 0.5) * CELLS_ACROSS, 0, CELLS_ACROSS - 1).astype(int)
    lengths = np.bincount(sightings.points)
    # Ties break the same way in every photo, so that the photos choose the same tracks.
    merit = (lengths + np.random.default_rng(0).random(len(lengths)))[sightings.points]
    in_cell = ranks_within((sightings.cameras * CELLS_ACROSS + rows) * CELLS_ACROSS + columns, merit)
    wanted = ranks_within(sightings.cameras, merit / 1000 - in_cell) < per_camera
    return sightings.subset((np.bincount(sightings.points, wanted) > 0)[sightings.points])


def rows_by_photo(photos: Array, count: int) -> list[Array]:
    order = np.argsort(photos.astype(np.min_scalar_type(count)), kind="stable")  # by radix, if they are small
    return np.split(order, np.searchsorted(photos[order], np.arange(1, count)))


def directions_of(cameras: list[Camera], seen_by: Array, seen: Array) -> Array:
    """Return the (m, 3) unit vectors along which (m, 2) points of the frames were seen."""
    directions = np.empty((len(seen), 3))
    for camera, rows in zip(cameras, rows_by_photo(seen_by, len(cameras)), strict=True):
        directions[rows] = camera.directions(seen.take(rows, 0))
    return directions / np.sqrt(np.einsum("mi,mi->m", directions, directions))[:, None]


def on_flat_ground(cameras: list[Camera], sightings: Sightings) -> Array:
    """Return the mean of the places where each point's rays meet the height 0."""
    directions = directions_of(cameras, sightings.cameras, sightings.seen)
    origins = np.array([camera.position for camera in cameras])[sightings.cameras]
    places = origins + directions * origins[:, 2:] / np.maximum(-directions[:, 2:], 0.1)
    counts = np.bincount(sightings.points)
    return summing(sightings.points, len(counts)) @ places / counts[:, None]


def triangulate(cameras: list[Camera], sightings: Sightings) -> tuple[Array, Array]:
    """Return the (p, 3) places nearest to each point's rays, and the spread of those rays in radians."""
    return _meeting(_ray_terms(cameras, sightings), sightings.points)


def triangulated(bundle: Bundle, sightings: Sightings, tolerance: float) -> tuple[Bundle, Sightings, Array]:
    """Return the bundle with new points, the sightings that fit them, and the spreads of their rays."""
    terms = _ray_terms(bundle.cameras, sightings)
    places, spreads = _meeting(terms, sightings.points)
    fits = errors_of(replace(bundle, points=places), sightings) < tolerance
    kept = sightings.lasting(fits & (spreads > LEAST_RAY_SPREAD)[sightings.points])
    sightings = sightings.subset(kept)
    places, spreads = _meeting(terms.compress(kept, 0), sightings.points)
    return replace(bundle, points=places), sightings, spreads


def _ray_terms(cameras: list[Camera], sightings: Sightings) -> Array:
    """Return (m, 5, 3): each ray's direction times itself, its point nearest to the origin, and its direction."""
    directions = directions_of(cameras, sightings.cameras, sightings.seen)
    origins = np.array([camera.position for camera in cameras]).take(sightings.cameras, 0)
    terms = np.empty((len(directions), 5, 3))
    np.einsum("mi,mj->mij", directions, directions, out=terms[:, :3])
    terms[:, 3], terms[:, 4] = (
        origins - directions * np.einsum("mi,mi->m", directions, origins)[:, None],
        directions,
    )
    return terms


def _meeting(terms: Array, points: Array) -> tuple[Array, Array]:
    counts = np.bincount(points)
    sums = (summing(points, len(counts)) @ terms.reshape(-1, 15)).reshape(-1, 5, 3)
    places = np.linalg.solve(np.eye(3) * (counts[:, None, None] + 1e-12) - sums[:, :3], sums[:, 3, :, None])[..., 0]
    return places, np.sqrt(np.maximum(1 - np.square(sums[:, 4] / counts[:, None]).sum(axis=1), 0))
