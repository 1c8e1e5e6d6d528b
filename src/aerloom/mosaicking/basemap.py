"""Finds where a flight lies on an existing map, by registering a small copy of its mosaic."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pyproj import CRS, Transformer
from rasterio import Affine

from aerloom.arrays import Array
from aerloom.errors import AlignmentError, InputError, as_clause
from aerloom.formats.cog import TILE_PX
from aerloom.formats.georeference import Georeference
from aerloom.formats.rasters import open_dataset, open_raster
from aerloom.formats.tiff import map_tags
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.earth import LocalFrame, PlacedFrame
from aerloom.geometry.grid import MapGrid, grid_around, plain_grid_around
from aerloom.geometry.robust import fit_similarity
from aerloom.geometry.windows import Window
from aerloom.mosaicking.composition import Composition
from aerloom.mosaicking.resolution import node_spacing_px, own_gsd_m
from aerloom.registration.pipeline import register
from aerloom.rendering.renderer import Target, render
from aerloom.reporting.records import Record
from aerloom.runtime.limits import MIN_RASTER_SIDE_PX
from aerloom.runtime.workers import Workers

DEGREES = CRS.from_epsg(4326).to_wkt()
LARGEST_COPY_PX, LARGEST_BASE_PX = 1800, 4000
# Without GPS, the flying heights that are tried. The search bridges a factor of 2.5 either way.
HEIGHTS_M = (70, 350, 14)
GPS_REACH_M = 150
LARGEST_CORRECTION = 0.2  # of the scale and turn that the GPS gave


@dataclass(frozen=True)
class Basemap:
    path: Path
    place: Georeference
    gsd_m: float

    @classmethod
    def open(cls, path: Path) -> Basemap:
        with open_raster(path) as raster:
            place = Georeference.of(raster.dataset)
        if not place.crs:
            raise InputError(f"--basemap {path} is not georeferenced, so it cannot say where the flight was.")
        degrees = place.to_crs(np.eye(3, 2, -1) + [place.width / 2, place.height / 2], DEGREES)
        origin, *moved = LocalFrame(*degrees[0].tolist()).from_degrees(*degrees.T)
        return cls(path, place, float(np.sqrt(abs(np.linalg.det(moved - origin)))))

    def around(self, degrees: Array) -> Window:
        """Return the pixels that hold (n, 2) longitudes and latitudes."""
        places = Transformer.from_crs(DEGREES, self.place.crs, always_xy=True).transform(*degrees.T)
        pixels = self.place.from_world(np.column_stack(places))
        return Window.around(np.nan_to_num(pixels).clip(-1e8, 1e8))


def place_on(
    basemap: Basemap, composition: Composition, frame: LocalFrame | None, folder: Path, workers: Workers
) -> tuple[PlacedFrame, Record]:
    """Return the flight's frame as the base map places it, and what the record says about that."""
    with tempfile.TemporaryDirectory(dir=folder, prefix=".aerloom-") as name:
        matcher = _Matcher(basemap, composition, Path(name), workers)
        try:
            start = frame or matcher.search()
            placed, record = matcher.refine(start, GPS_REACH_M if frame else 10 * basemap.gsd_m)
            correction = _correction(start, placed, composition.outlines.mean(axis=0))
        except AlignmentError as error:
            raise AlignmentError(
                f"The base map {basemap.path} does not match the flight: {as_clause(error)}."
            ) from error
    return placed, {"name": basemap.path.name, **record, "gps_correction": correction if frame else None}


@dataclass(frozen=True)
class _Matcher:
    basemap: Basemap
    composition: Composition
    folder: Path
    workers: Workers

    def search(self) -> PlacedFrame:
        """Find a flight of unknown place, turn and scale."""
        outlines, reference = self.composition.outlines, _cut_out(self.basemap, None, 0, self.folder / "base.tif")
        with open_raster(reference) as raster:
            gsd_m = self.basemap.gsd_m * self.basemap.place.width / raster.window.shape[1]
        height = np.median([placement.height_m for placement in self.composition.shown.values()])
        coarsest = max(np.ptp(outlines, axis=0).min() / (3 * MIN_RASTER_SIDE_PX), self._finest)
        errors = []
        for step in dict.fromkeys(np.clip(gsd_m * height / np.array(HEIGHTS_M), self._finest, coarsest).tolist()):
            try:
                return self._match(plain_grid_around(outlines, step, TILE_PX), reference)[0]
            except AlignmentError as error:
                errors.append(error)
        raise errors[0]

    def refine(self, start: LocalFrame, reach_m: float) -> tuple[PlacedFrame, Record]:
        outlines, gsd_m = self.composition.outlines, max(self.basemap.gsd_m, self._finest * start.unit_m)
        reach = reach_m / start.unit_m
        east, north = np.transpose([outlines.min(axis=0) - reach, outlines.max(axis=0) + reach])
        window = self.basemap.around(start.to_degrees(np.dstack(np.meshgrid(east, north)).reshape(-1, 2)))
        grid = grid_around(outlines, start, start.utm(), gsd_m, TILE_PX)
        if min(grid.width, grid.height) < MIN_RASTER_SIDE_PX:
            raise AlignmentError(f"Its pixels of {gsd_m:.3g} m are too coarse for so small a flight.")
        return self._match(grid, _cut_out(self.basemap, window, gsd_m, self.folder / "base.tif"))

    @property
    def _finest(self) -> float:
        return max(own_gsd_m(self.composition), np.ptp(self.composition.outlines, axis=0).max() / LARGEST_COPY_PX)

    def _match(self, grid: MapGrid, reference: Path) -> tuple[PlacedFrame, Record]:
        copy, batch = self.folder / "mosaic.tif", self.composition.batch
        codec = TileCodec.choose("none", batch.bands, batch.dtype)
        target = Target(copy, (grid.height, grid.width), map_tags(grid, batch.bands), codec)
        render(self.composition.layers(grid), target, node_spacing_px(grid, self.composition), self.workers)
        return _registered(reference, copy, grid)


def _correction(start: LocalFrame, placed: PlacedFrame, middle: Array) -> Record:
    ends = np.array([middle, middle + [100, 0]])
    before, after = (start.plain.from_degrees(*way.to_degrees(ends).T) @ [1, 1j] for way in (start, placed))
    shift, change = after[0] - before[0], (after[1] - after[0]) / (before[1] - before[0])
    if abs(change - 1) > LARGEST_CORRECTION:
        raise AlignmentError("It fits only at another scale or turn.")
    return {
        "shift_m": [round(shift.real, 3), round(shift.imag, 3)],
        "scale": round(abs(change), 5),
        "turn_deg": round(float(np.angle(change, deg=True)), 3),
    }


def _cut_out(basemap: Basemap, window: Window | None, gsd_m: float, path: Path) -> Path:
    """Return a file with the part of the base map that is needed, no finer than it is needed."""
    if not basemap.place.transform:
        return basemap.path
    with open_raster(basemap.path) as raster:
        window = raster.window if window is None else window & raster.window
        if min(window.shape) < MIN_RASTER_SIDE_PX:
            raise AlignmentError("it does not cover the place where the flight's GPS says that it was.")
        shrink = max(gsd_m / basemap.gsd_m, max(window.shape) / LARGEST_BASE_PX, 1)
        rows, columns = (max(round(side / shrink), 1) for side in window.shape)
        palette = raster.palette(raster.bands[0])
        values, valid = raster.read(window, raster.bands, (rows, columns), averaged=not palette)
    zoom = Affine.scale(window.shape[1] / columns, window.shape[0] / rows)
    place = {
        "crs": basemap.place.crs,
        "transform": Affine(*basemap.place.transform) @ Affine.translation(window.left, window.top) @ zoom,
    }
    with open_dataset(
        path, "w", "GTiff", columns, rows, values.shape[2], dtype=values.dtype, photometric="minisblack", **place
    ) as file:
        file.write(np.moveaxis(values, 2, 0))
        file.write_mask(valid.any(axis=2))
        if palette:
            file.write_colormap(1, palette)
    return path


def _registered(reference: Path, copy: Path, grid: MapGrid) -> tuple[PlacedFrame, Record]:
    """The flight's own shape is better than a base map's, so only a turn, scale and shift are taken over."""
    try:
        found = register(reference, copy)
    except InputError as error:  # about the temporary files, such as a part of the base map that is all nodata
        raise AlignmentError("it shows nothing there.") from error
    pixels = (
        found.tie_points.moving[found.tie_points.agreeing]
        if found.quality.agreeing > 2
        else found.tie_points.moving
    )
    degrees = found.reference.to_crs(
        np.vstack([found.to_reference(pixels), [[0, 0], [1, 0]] + found.to_reference(pixels[0])]), DEGREES
    )
    origin = LocalFrame.around(*degrees.T)
    *places, here, beside = origin.from_degrees(*degrees.T) @ [1, 1j]
    factor, shift = fit_similarity(grid.to_local(pixels) @ [1, 1j], np.array(places))
    record = {
        "error_m": round(found.quality.error_px * abs(beside - here), 3),
        "tie_points": found.quality.agreeing,
    }
    return PlacedFrame(origin.longitude, origin.latitude, factor, shift), record
