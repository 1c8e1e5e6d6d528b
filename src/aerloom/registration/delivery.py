"""Writes a registration's outputs: the raster, the record, the report and the tie points."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.georeference import Georeference
from aerloom.formats.rasters import Raster, RasterLike, open_raster, small_cache
from aerloom.formats.tiff import descriptive_tags
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.windows import Window
from aerloom.registration.fusion import fused_reader
from aerloom.registration.location import same_scene
from aerloom.registration.regeoreferencing import write_with_corrected_place
from aerloom.registration.report import write_report
from aerloom.registration.result import Registration
from aerloom.registration.tie_files import write_geojson, write_qgis_points
from aerloom.registration.warp import Warp
from aerloom.rendering.raster_layer import reader_of, warped_layers
from aerloom.rendering.renderer import Target, render
from aerloom.reporting.records import write_record
from aerloom.runtime.limits import MAX_RASTER_PIXELS
from aerloom.runtime.outputs import report_paths, require_no_input, require_writable, written_together
from aerloom.runtime.workers import local_workers

NODE_PX = 8


@dataclass(frozen=True)
class Delivery:
    """See `Registration.write`."""

    fuse: bool = False
    georeference_only: bool = False
    keep_resolution: bool = False
    nearest: bool = False
    tie_points: bool = False
    compress: str = "deflate"
    workers: int | None = None
    overwrite: bool = False

    def checked_paths(self, output: Path, inputs: list[RasterLike]) -> list[Path]:
        """Return the files that will be written, after making sure that they can be."""
        if self.georeference_only and (
            self.fuse or self.keep_resolution or self.nearest or self.compress.lower() == "jpeg"
        ):
            raise InputError(
                "--georeference-only leaves the pixels as they are, so it cannot be combined with options "
                "that change them."
            )
        if self.fuse and self.keep_resolution:
            raise InputError(
                "--fuse makes a picture on the reference's grid, so it cannot be combined with --keep-resolution."
            )
        TileCodec.choose(self.compress, 1, "uint8")
        paths = report_paths(output)
        if self.tie_points:
            paths += [output.with_suffix(".ties.geojson"), output.with_suffix(".points")]
        require_no_input(paths, [Path(source) for source in inputs if not isinstance(source, np.ndarray)])
        require_writable(paths, self.overwrite)
        return paths


def deliver(registration: Registration, other: RasterLike | None, output: Path, delivery: Delivery) -> None:
    sources = registration.sources
    if other is not None and delivery.fuse:
        raise InputError("--fuse needs the two images that were matched, not another raster.")
    source = sources.moving if other is None and sources else other
    if source is None:
        raise InputError("A saved registration holds no pixels; name the raster to write.")
    paths = delivery.checked_paths(output, [source, *([sources.reference, sources.moving] if sources else [])])
    with small_cache(), open_raster(source, "moving") as raster, written_together(paths) as drafts:
        place = Georeference.of(raster.dataset)
        onward = Warp(np.eye(3)) if other is None else same_scene(registration.moving, place, raster.name)
        if delivery.georeference_only:
            write_with_corrected_place(drafts[0], raster, registration, onward, delivery.compress)
        else:
            _resample(drafts[0], raster, registration, onward, delivery)
        write_record(drafts[1], registration.record)
        write_report(drafts[2], registration, output.name, Path(raster.name).name)
        if delivery.tie_points:
            write_geojson(drafts[3], registration)
            write_qgis_points(drafts[4], registration)


def _resample(path: Path, raster: Raster, registration: Registration, onward: Warp, delivery: Delivery) -> None:
    """`onward` takes the moving image's pixels to the raster's."""
    grid, warp = registration.reference, registration.warp
    if delivery.keep_resolution:
        middle = registration.tie_points.reference.mean(axis=0)
        zoom = warp.zoom_at(middle) * onward.zoom_at(warp.to_moving(middle[None])[0])
        grid = grid.resized(max(round(grid.width * zoom), 1), max(round(grid.height * zoom), 1))
        if grid.width * grid.height > 10 * MAX_RASTER_PIXELS:
            raise InputError(
                f"--keep-resolution would need {grid.width:,} x {grid.height:,} pixels; crop the reference."
            )
    whole = Window(0, 0, grid.width, grid.height)
    scale = np.divide([grid.width, grid.height], [registration.reference.width, registration.reference.height])

    def to_raster(points: Array) -> Array:
        return onward.to_moving(warp.to_moving((points + 0.5) / scale - 0.5))

    footprint = warp.to_reference(onward.to_reference(Georeference.of(raster.dataset).spread_pixels(0.02, 33)))
    if not (area := Window.around(((footprint + 0.5) * scale).clip(-1e8, 1e8)).grown(2) & whole):
        raise InputError(f"No part of {raster.name} lies on the reference.")
    if delivery.fuse:
        codec, tags = TileCodec.choose(delivery.compress, 3, "uint8"), descriptive_tags(grid.profile)
        layers = warped_layers(whole, lambda points: points, whole, fused_reader(registration), 12)
    else:
        nearest = delivery.nearest or raster.palette(raster.bands[0]) is not None
        codec = TileCodec.choose(delivery.compress, len(raster.bands), raster.dtype, raster.nodata, nearest)
        tags = descriptive_tags(grid.profile, raster)
        layers = warped_layers(area, to_raster, raster.window, reader_of(raster, nearest), len(raster.bands))
    with local_workers(delivery.workers) as pool:
        render(layers, Target(path, whole.shape, tags, codec), NODE_PX // 2 if warp.field else NODE_PX, pool)
