"""The mosaic job."""

import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from pyproj import CRS

from aerloom.formats.cog import CogWriter
from aerloom.formats.tiff import map_tags
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.grid import MapGrid, parse_crs, require_crs_covers
from aerloom.mosaicking.composition import Composition, compose
from aerloom.mosaicking.intake import Intake, require_two_photos, take_in
from aerloom.mosaicking.overlays import draw_overlays
from aerloom.mosaicking.record import Mosaic, make_record
from aerloom.mosaicking.resolution import choose_grid, node_spacing_px, require_room, require_sensible_gsd
from aerloom.mosaicking.survey import survey_flight
from aerloom.mosaicking.telemetry import read_telemetry
from aerloom.rendering.renderer import Rendered, render
from aerloom.reporting.pages import embed_picture, write_page
from aerloom.reporting.records import write_record
from aerloom.runtime.outputs import report_paths, require_no_input, require_writable, written_together
from aerloom.runtime.workers import Progress, Workers, local_workers

PathLike = str | os.PathLike[str]


def mosaic(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    gsd: float | None = None,
    crs: str | int | CRS | None = None,
    compress: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Mosaic:
    """Make one georeferenced map from geotagged photos.

    Args:
        inputs: Photos, or folders that are searched with their subfolders.
        output: The GeoTIFF to write. Its record and report are written beside it.
        gsd: Metres on the ground per pixel. By default, the photos' own resolution.
        crs: The map's coordinate system. By default, the flight's UTM zone.
        compress: jpeg, deflate, lzw, zstd or none. By default jpeg for 8-bit colour, otherwise deflate.
        workers: The number of threads. By default, one per core.
        overwrite: Whether existing outputs may be replaced.
        progress: Called with a stage's name, its pieces done and their total.

    Raises:
        InputError: An input, an option or the output's place cannot be used.
        AlignmentError: The photos give no map that can be trusted.
    """
    started = time.perf_counter()
    sources = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    outputs = report_paths(Path(output))
    require_writable(outputs, overwrite)
    intake = take_in(sources)
    require_no_input(outputs, intake.names)
    map_crs, codec = _check_request(intake, gsd, crs, compress)

    with local_workers(workers, progress) as pool:
        survey = survey_flight(intake, pool)
        composition = compose(survey, pool)
        grid = choose_grid(list(composition.shown.values()), survey.telemetry.frame, map_crs, gsd)
        require_room(outputs[0], grid, codec, composition.seams, composition.lattice)
        with written_together(outputs) as (map_draft, record_draft, report_draft):
            overlays = pool.executor.submit(draw_overlays, survey, composition, grid, intake.names)
            rendered = _write_map(map_draft, composition, grid, codec, pool)
            picture = pool.executor.submit(embed_picture, *rendered.preview)
            record = make_record(intake, survey, composition, grid, codec, rendered.valid_pixels, outputs[0].name)
            record["seconds"] = round(time.perf_counter() - started, 2)
            write_record(record_draft, record)
            content = {"record": record, "picture": picture.result(), "overlays": overlays.result()}
            write_page(report_draft, "mosaic.html", content)
    return Mosaic(record, *outputs)


def _check_request(
    intake: Intake, gsd: float | None, crs: str | int | CRS | None, compress: str | None
) -> tuple[CRS, TileCodec]:
    """Settle the options against the photos' tags, so that a mistake costs no waiting."""
    require_two_photos(len(intake.photos), intake.names, intake.skipped)
    telemetry = read_telemetry(intake.photos)
    require_sensible_gsd(gsd, telemetry)
    map_crs = telemetry.frame.utm() if crs is None else parse_crs(crs)
    require_crs_covers(map_crs, telemetry.frame)
    return map_crs, TileCodec.choose(compress, intake.photos[0].bands, intake.photos[0].dtype)


def _write_map(path: Path, composition: Composition, grid: MapGrid, codec: TileCodec, pool: Workers) -> Rendered:
    with tempfile.TemporaryFile(dir=path.parent) as spool, path.open("wb") as file:
        writer = CogWriter((grid.height, grid.width), map_tags(grid), codec, spool)
        rendered = render(composition.layers(grid), writer, node_spacing_px(grid, composition.lattice), pool)
        writer.write(file)
    return rendered
