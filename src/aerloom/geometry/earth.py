"""The flat, metric frame in which a flight is solved."""

from dataclasses import dataclass

import numpy as np
from pyproj import CRS, Transformer

from aerloom.arrays import Array
from aerloom.geometry.transforms import similarity_matrix, transformed

EARTH_RADIUS_M = 6_371_000


def on_sphere(longitudes: Array, latitudes: Array) -> Array:
    """Return (n, 3) metres from the Earth's centre, in which the 180th meridian is nothing special."""
    east, north = np.radians(longitudes), np.radians(latitudes)
    ring = np.cos(north)
    return EARTH_RADIUS_M * np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])


@dataclass(frozen=True)
class LocalFrame:
    """True metres east and north of an origin, with true north up."""

    longitude: float
    latitude: float

    @property
    def unit_m(self) -> float:
        return 1.0

    @classmethod
    def around(cls, longitudes: Array, latitudes: Array) -> LocalFrame:
        x, y, z = on_sphere(longitudes, latitudes).mean(axis=0)
        return cls(float(np.degrees(np.arctan2(y, x))), float(np.degrees(np.arctan2(z, np.hypot(x, y)))))

    def from_degrees(self, longitudes: Array, latitudes: Array) -> Array:
        return np.column_stack(Transformer.from_pipeline(self._projection).transform(longitudes, latitudes))

    def to_degrees(self, points: Array) -> Array:
        """Return the (n, 2) longitudes and latitudes of (n, 2) points."""
        transformer = Transformer.from_pipeline(self._projection)
        return np.column_stack(transformer.transform(points[:, 0], points[:, 1], direction="INVERSE"))

    @property
    def plain(self) -> LocalFrame:
        """The frame of true metres and true north around the same origin."""
        return LocalFrame(self.longitude, self.latitude)

    def true_attitude(self, attitude: Array) -> Array:
        return attitude

    def utm(self) -> CRS:
        """Return the UTM zone of the origin, or the polar system where UTM ends."""
        if not -80 <= self.latitude <= 84:
            return CRS.from_epsg(5041 if self.latitude > 0 else 5042)
        zone = int((self.longitude + 180) // 6) % 60 + 1
        return CRS.from_epsg((32600 if self.latitude >= 0 else 32700) + zone)

    @property
    def _projection(self) -> str:
        return f"+proj=tmerc +lon_0={self.longitude!r} +lat_0={self.latitude!r} +ellps=WGS84"


@dataclass(frozen=True)
class PlacedFrame(LocalFrame):
    """A flight's own frame, whose point x + iy turned out to lie `factor * point + shift` metres from the origin."""

    factor: complex
    shift: complex

    @property
    def unit_m(self) -> float:
        return abs(self.factor)

    def from_degrees(self, longitudes: Array, latitudes: Array) -> Array:
        return transformed(np.linalg.inv(self._matrix), super().from_degrees(longitudes, latitudes))

    def to_degrees(self, points: Array) -> Array:
        return super().to_degrees(transformed(self._matrix, points))

    def true_attitude(self, attitude: Array) -> Array:
        return similarity_matrix(self.factor / self.unit_m) @ attitude

    @property
    def _matrix(self) -> Array:
        return similarity_matrix(self.factor, self.shift)
