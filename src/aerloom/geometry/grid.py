"""The map's pixel grid in its CRS, and the way between it and the local frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyval2d, polyvander, polyvander2d
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.transforms import similarity_matrix, transformed

DEGREE = 3
AREA_MARGIN_DEG = 6  # one UTM zone


@dataclass(frozen=True)
class SmoothMap:
    """A cubic of the plane. Over a flight it equals a change of projection, and is far quicker to evaluate."""

    centre: Array
    radius: float
    coefficients: Array  # (4, 4, 2)

    @classmethod
    def fit(cls, source: Array, target: Array, weights: Array | None = None) -> SmoothMap:
        centre = source.mean(axis=0)
        radius = float(np.abs(source - centre).max())
        x, y = (source - centre).T / radius
        roots = 1 if weights is None else np.sqrt(weights)[:, None]
        solution = np.linalg.lstsq(roots * polyvander2d(x, y, [DEGREE, DEGREE]), roots * target)[0]
        return cls(centre, radius, solution.reshape(DEGREE + 1, DEGREE + 1, 2))

    def __call__(self, points: Array) -> Array:
        x, y = np.moveaxis(points - self.centre, -1, 0) / self.radius
        return np.moveaxis(polyval2d(x, y, self.coefficients), 0, -1)

    def as_record(self) -> dict[str, Any]:
        return {"centre": self.centre.tolist(), "radius": self.radius, "coefficients": self.coefficients.tolist()}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> SmoothMap:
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
    """Without a CRS the map is in pixels only."""

    crs: CRS | None
    transform: tuple[float, ...]  # GDAL's affine matrix, row by row: from a pixel's corner to the CRS
    width: int
    height: int
    step: float  # a pixel's side in the local frame
    to_local: SmoothMap  # from pixels to the local frame
    from_local: SmoothMap

    def coarser(self, factor: int) -> MapGrid:
        """Return the grid with the same corner, and pixels `factor` times as wide."""
        step_x, _, left, _, step_y, top = self.transform
        pixels = np.dstack(np.meshgrid(*np.linspace([0, 0], [self.width, self.height], 8).T)).reshape(-1, 2)
        local, pixels = self.to_local(pixels), (pixels + 0.5) / factor - 0.5
        return MapGrid(
            self.crs,
            (step_x * factor, 0.0, left, 0.0, step_y * factor, top),
            -(-self.width // factor),
            -(-self.height // factor),
            self.step * factor,
            SmoothMap.fit(pixels, local),
            SmoothMap.fit(local, pixels),
        )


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


def covers(crs: CRS, longitudes: Array, latitudes: Array) -> Array:
    if not (area := crs.area_of_use):
        return np.ones(longitudes.shape, bool)
    span = (area.east - area.west) % 360 or 360
    across = (longitudes - area.west + AREA_MARGIN_DEG) % 360 <= span + 2 * AREA_MARGIN_DEG
    return across & (area.south - AREA_MARGIN_DEG <= latitudes) & (latitudes <= area.north + AREA_MARGIN_DEG)


def require_crs_covers(crs: CRS, frame: LocalFrame) -> None:
    """Refuse a CRS made for another part of the world: it is nearly always a mistyped code."""
    converts = np.isfinite(to_crs(crs, frame, np.zeros((1, 2)))).all()
    if not (converts and covers(crs, np.array(frame.longitude), np.array(frame.latitude))):
        raise InputError(
            f"--crs {crs.name} does not cover the flight at latitude {frame.latitude:.3f}, longitude "
            f"{frame.longitude:.3f}; its UTM zone is {frame.utm().to_string()}."
        )


def grid_around(
    places: Array, frame: LocalFrame, crs: CRS, gsd_m: float, tile_px: int, pixel_size: float | None = None
) -> MapGrid:
    """Return a grid that holds the (n, 2) local places. `pixel_size`, in the CRS's units, must be about `gsd_m`."""
    steps = (pixel_size or _pixel_size(crs, frame.plain, gsd_m)) * np.array([1, -1])
    return _grid(places, lambda local: to_crs(crs, frame, local) / steps, crs, steps, gsd_m / frame.unit_m, tile_px)


def plain_grid_around(places: Array, step: float, tile_px: int, upright: bool = False) -> MapGrid:
    """The same for a map in pixels. Unless it must stay upright, it is turned to lie as low as it can."""
    (_, _), (width, height), turn_deg = cv2.minAreaRect(places.astype(np.float32))
    turn = similarity_matrix((1 if upright else np.exp(-1j * np.radians(turn_deg - 90 * (height > width)))) / step)
    grid = _grid(places, lambda local: transformed(turn, local) * [1, -1], None, np.ones(2), step, tile_px)
    return replace(grid, transform=(1.0, 0.0, 0.0, 0.0, 1.0, 0.0))


def _grid(
    places: Array, to_cells: Callable[[Array], Array], crs: CRS | None, steps: Array, step: float, tile_px: int
) -> MapGrid:
    """Its size halves evenly until it fits in one tile."""
    cells = to_cells(places)
    first = np.floor(cells.min(axis=0))
    size = np.floor(cells.max(axis=0)) + 1 - first
    multiple = 2 ** max(np.ceil(np.log2(size.max() / tile_px)), 0)
    width, height = (int(side) for side in np.ceil(size / multiple) * multiple)

    east, north = np.linspace(places.min(axis=0), places.max(axis=0), 8).T
    local = np.stack(np.meshgrid(east, north), axis=2).reshape(-1, 2)
    pixels = to_cells(local) - first - 0.5
    (step_x, step_y), (left, top) = steps.tolist(), (first * steps).tolist()
    transform = (step_x, 0.0, left, 0.0, step_y, top)
    return MapGrid(crs, transform, width, height, step, SmoothMap.fit(pixels, local), SmoothMap.fit(local, pixels))


def _pixel_size(crs: CRS, frame: LocalFrame, gsd_m: float) -> Array:
    """Return a pixel's sides in the CRS's units."""
    origin, *moved = to_crs(crs, frame, np.array([[0.0, 0], [1, 0], [0, 1]]))
    units_per_m = np.hypot(*(moved - origin))
    nominal = 1 / crs.axis_info[0].unit_conversion_factor
    # Degrees and Web Mercator's metres are far from true metres; a survey grid's are near enough to stay round.
    return gsd_m * (np.full(2, nominal) if np.allclose(units_per_m, nominal, rtol=0.01) else units_per_m)


def to_crs(crs: CRS, frame: LocalFrame, places: Array) -> Array:
    try:
        transformer = Transformer.from_crs("EPSG:4326", crs, always_xy=True, force_over=True)
    except ProjError as error:
        raise InputError(f"GPS positions cannot be converted to --crs {crs.name}.") from error
    longitudes, latitudes = frame.to_degrees(places).T
    # Across the 180th meridian, coordinates run on past it rather than jump to the other side of the world.
    longitudes = (longitudes - frame.longitude + 180) % 360 - 180 + frame.longitude
    return np.column_stack(transformer.transform(longitudes, latitudes))
