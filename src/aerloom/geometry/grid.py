"""The map's pixel grid in its CRS, and the way between it and the local frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval2d, polyvander, polyvander2d
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.geometry.earth import LocalFrame

DEGREE = 3
AREA_MARGIN_DEG = 6  # one UTM zone


@dataclass(frozen=True)
class SmoothMap:
    """A cubic of the plane. Over a flight it equals a change of projection, and is far quicker to evaluate."""

    centre: Array
    radius: float
    coefficients: Array  # (4, 4, 2)

    @classmethod
    def fit(cls, source: Array, target: Array) -> "SmoothMap":
        centre = source.mean(axis=0)
        radius = float(np.abs(source - centre).max())
        x, y = (source - centre).T / radius
        solution = np.linalg.lstsq(polyvander2d(x, y, [DEGREE, DEGREE]), target)[0]
        return cls(centre, radius, solution.reshape(DEGREE + 1, DEGREE + 1, 2))

    def __call__(self, points: Array) -> Array:
        x, y = np.moveaxis(points - self.centre, -1, 0) / self.radius
        return np.moveaxis(polyval2d(x, y, self.coefficients), 0, -1)

    def as_record(self) -> dict[str, Any]:
        return {"centre": self.centre.tolist(), "radius": self.radius, "coefficients": self.coefficients.tolist()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "SmoothMap":
        coefficients = np.reshape(record["coefficients"], (DEGREE + 1, DEGREE + 1, 2))
        return cls(np.reshape(record["centre"], 2), float(record["radius"]), coefficients)

    def on_grid(self, columns: Array, rows: Array) -> Array:
        """Return the (2, rows, columns) images of all crossings of the columns and rows."""
        across, down = (
            polyvander((axis - at) / self.radius, DEGREE)
            for axis, at in zip((columns, rows), self.centre, strict=True)
        )
        return down @ self.coefficients.T @ across.T


@dataclass(frozen=True)
class MapGrid:
    crs: CRS
    transform: tuple[float, ...]  # GDAL's affine matrix, row by row: from a pixel's corner to the CRS
    width: int
    height: int
    gsd_m: float
    to_local: SmoothMap  # from pixels to metres east and north
    from_local: SmoothMap


def parse_crs(text: str | int | CRS) -> CRS:
    try:
        crs = CRS.from_user_input(text).to_2d()
    except CRSError as error:
        raise InputError(
            f"--crs {text} is not a known coordinate system; give a code such as EPSG:32617."
        ) from error
    if not (crs.is_projected or crs.is_geographic):
        raise InputError(f"--crs {text} is a {crs.type_name}, in which a map cannot be drawn.")
    return crs


def require_crs_covers(crs: CRS, frame: LocalFrame) -> None:
    """Refuse a CRS made for another part of the world: it is nearly always a mistyped code."""
    covers = np.isfinite(_to_crs(crs, frame, np.zeros((1, 2)))).all()
    if area := crs.area_of_use:
        span = (area.east - area.west) % 360 or 360
        covers &= (frame.longitude - area.west + AREA_MARGIN_DEG) % 360 <= span + 2 * AREA_MARGIN_DEG
        covers &= area.south - AREA_MARGIN_DEG <= frame.latitude <= area.north + AREA_MARGIN_DEG
    if not covers:
        raise InputError(
            f"--crs {crs.name} does not cover the flight at latitude {frame.latitude:.3f}, longitude "
            f"{frame.longitude:.3f}; its UTM zone is {frame.utm().to_string()}."
        )


def grid_around(places: Array, frame: LocalFrame, crs: CRS, gsd_m: float, tile_px: int) -> MapGrid:
    """Return a grid that holds the (n, 2) local places, and halves evenly until it fits in one tile."""
    steps = _pixel_size(crs, frame, gsd_m) * [1, -1]
    cells = _to_crs(crs, frame, places) / steps
    first = np.floor(cells.min(axis=0))
    size = np.floor(cells.max(axis=0)) + 1 - first
    multiple = 2 ** max(np.ceil(np.log2(size.max() / tile_px)), 0)
    width, height = (int(side) for side in np.ceil(size / multiple) * multiple)

    east, north = np.linspace(places.min(axis=0), places.max(axis=0), 8).T
    local = np.stack(np.meshgrid(east, north), axis=2).reshape(-1, 2)
    pixels = _to_crs(crs, frame, local) / steps - first - 0.5
    (step_x, step_y), (left, top) = steps.tolist(), (first * steps).tolist()
    transform = (step_x, 0.0, left, 0.0, step_y, top)
    return MapGrid(crs, transform, width, height, gsd_m, SmoothMap.fit(pixels, local), SmoothMap.fit(local, pixels))


def _pixel_size(crs: CRS, frame: LocalFrame, gsd_m: float) -> Array:
    """Return a pixel's sides in the CRS's units."""
    origin, *moved = _to_crs(crs, frame, np.array([[0.0, 0], [1, 0], [0, 1]]))
    units_per_m = np.hypot(*(moved - origin))
    nominal = 1 / crs.axis_info[0].unit_conversion_factor
    # Degrees and Web Mercator's metres are far from true metres; a survey grid's are near enough to stay round.
    return gsd_m * (np.full(2, nominal) if np.allclose(units_per_m, nominal, rtol=0.01) else units_per_m)


def _to_crs(crs: CRS, frame: LocalFrame, places: Array) -> Array:
    try:
        transformer = Transformer.from_crs("EPSG:4326", crs, always_xy=True, force_over=True)
    except ProjError as error:
        raise InputError(f"GPS positions cannot be converted to --crs {crs.name}.") from error
    longitudes, latitudes = frame.to_degrees(places).T
    # Across the 180th meridian, coordinates run on past it rather than jump to the other side of the world.
    longitudes = (longitudes - frame.longitude + 180) % 360 - 180 + frame.longitude
    return np.column_stack(transformer.transform(longitudes, latitudes))
