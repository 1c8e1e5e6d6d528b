"""Cameras, the points that they saw, and where they saw them."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.camera import Camera
from aerloom.geometry.lens import Lens, project_rays

AT_ONCE = 20_000  # sightings; their arrays then stay in the processor's cache


@dataclass(frozen=True)
class Bundle:
    attitudes: Array  # (n, 3, 3)
    positions: Array  # (n, 3)
    lens_of: Array  # (n,)
    lenses: list[Lens]
    points: Array  # (p, 3)

    @property
    def terms(self) -> Array:
        return np.array([lens.terms for lens in self.lenses])

    @property
    def cameras(self) -> list[Camera]:
        return [self.camera(number) for number in range(len(self.positions))]

    def camera(self, number: int) -> Camera:
        return Camera(self.lenses[self.lens_of[number]], self.attitudes[number], self.positions[number])

    def of(self, cameras: Array, points: Array | slice = np.s_[:0]) -> Bundle:
        return Bundle(
            self.attitudes[cameras],
            self.positions[cameras],
            self.lens_of[cameras],
            self.lenses,
            self.points[points],
        )


@dataclass(frozen=True)
class Sightings:
    """Where the cameras saw the points, sorted by camera."""

    cameras: Array  # (m,)
    points: Array  # (m,)
    seen: Array  # (m, 2) frame coordinates

    def by_camera(self, values: Array, count: int) -> list[Array]:
        """Split values of the sightings among `count` cameras."""
        return np.split(values, np.searchsorted(self.cameras, np.arange(1, count, dtype=self.cameras.dtype)))

    def first_cameras(self) -> Array:
        """Return the first camera that saw each point."""
        firsts = np.full(self.points.max(initial=-1) + 1, np.iinfo(self.cameras.dtype).max, self.cameras.dtype)
        np.minimum.at(firsts, self.points, self.cameras)
        return firsts

    def subset(self, kept: Array) -> Sightings:
        """Keep some sightings, and renumber the points that are still seen twice or more."""
        points = self.points[kept := self.lasting(kept)]
        return Sightings(
            self.cameras[kept], (np.cumsum(np.bincount(points) > 0) - 1)[points], self.seen.compress(kept, 0)
        )

    def lasting(self, kept: Array) -> Array:
        """Of the kept sightings, say which ones' points are kept twice or more."""
        return kept & (np.bincount(self.points, kept) >= 2)[self.points]


def errors_of(bundle: Bundle, sightings: Sightings) -> Array:
    """Return the length of each sighting's error, in frame units."""
    errors = np.empty(len(sightings.cameras))
    for start in range(0, len(errors), AT_ONCE):
        rows = np.s_[start : start + AT_ONCE]
        part = Sightings(sightings.cameras[rows], sightings.points[rows], sightings.seen[rows])
        x, y, _, terms = rays_of(bundle, part)
        errors[rows] = np.hypot(*(project_rays(terms, x, y) - part.seen.T))
    return errors


def rays_of(bundle: Bundle, sightings: Sightings) -> tuple[Array, Array, Array, Array]:
    """Return each sighting's ray x and y, the inverse of its depth, and its lens's terms."""
    cameras = sightings.cameras
    offsets = bundle.points.take(sightings.points, 0) - bundle.positions.take(cameras, 0)
    x, y, depth = np.einsum("mij,mi->jm", bundle.attitudes.take(cameras, 0), offsets)
    nearness = 1 / np.maximum(depth, 0.1 * np.hypot(x, y) + 1e-6)
    terms = bundle.terms.T if len(bundle.lenses) == 1 else bundle.terms.T.take(bundle.lens_of[cameras], 1)
    return x * nearness, y * nearness, nearness, terms
