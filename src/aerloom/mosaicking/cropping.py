"""Crops a map to a boundary."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rasterio import Affine
from rasterio.features import rasterize

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.boundary import Polygon, read_boundary
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.grid import MapGrid, to_crs
from aerloom.geometry.windows import Window
from aerloom.rendering.tiles import Clip


@dataclass(frozen=True)
class Boundary:
    path: Path
    polygons: list[Polygon]

    @classmethod
    def read(cls, path: Path) -> Boundary:
        return cls(path, read_boundary(path))

    def narrow(self, places: Array, frame: LocalFrame, spare_m: float = 0) -> Array:
        """Return places that span the part of their own extent that lies within the boundary's."""
        corners = frame.from_degrees(*np.concatenate([polygon[0] for polygon in self.polygons]).T)
        low, high = corners.min(axis=0) - spare_m, corners.max(axis=0) + spare_m
        if not ((low < places.max(axis=0)) & (high > places.min(axis=0))).all():
            raise self.missed()
        return places.clip(low, high)

    def missed(self) -> InputError:
        return InputError(f"--boundary {self.path} lies outside the flight; GeoJSON has the longitude first.")

    def clip(self, grid: MapGrid, frame: LocalFrame) -> Clip:
        crs = grid.crs or frame.utm()

        def in_crs(ring: Array) -> list[list[float]]:
            return to_crs(crs, frame, frame.from_degrees(*np.vstack([ring, ring[0]]).T)).tolist()

        shapes = [{"type": "Polygon", "coordinates": list(map(in_crs, polygon))} for polygon in self.polygons]
        return partial(_inside, shapes, grid.transform)


def _inside(shapes: list[Any], transform: tuple[float, ...], window: Window) -> Array:
    own = Affine(*transform) @ Affine.translation(window.left, window.top)
    return rasterize(shapes, window.shape, transform=own, dtype=np.uint8)
