"""Settles the options against the photos' tags and the other files, so that a mistake costs no waiting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pyproj import CRS

from aerloom.errors import InputError
from aerloom.formats.exports import CONTAINERS, Container
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.grid import parse_crs, require_crs_covers
from aerloom.mosaicking.captures import MULTISPECTRAL, SENSORS, VISIBLE, Batch
from aerloom.mosaicking.cropping import Boundary
from aerloom.mosaicking.footage import Footage
from aerloom.mosaicking.indices import Index, choose_indices
from aerloom.mosaicking.intake import Intake, choose_batches, take_in
from aerloom.mosaicking.map_size import require_sensible_gsd
from aerloom.mosaicking.methods import SURFACE, Methods, require_used
from aerloom.mosaicking.options import Options, as_paths, words_of
from aerloom.mosaicking.references import References, read_references
from aerloom.mosaicking.reflectance import calibrated, read_panel
from aerloom.runtime.names import one_of
from aerloom.runtime.outputs import report_paths

if TYPE_CHECKING:
    from aerloom.mosaicking.basemap import Basemap

VECTORS = ("footprints", "seams", "cameras")
SURFACES = ("sparse", "dense")
FOOTPRINT_REACH_M = 1000  # how far from its fix a photo may show the ground


@dataclass(frozen=True)
class MapRequest:
    batch: Batch
    codec: TileCodec
    container: Container | None  # None for a GeoTIFF
    paths: list[Path]  # the map, its record and its report
    indices: dict[Path, Index]


@dataclass(frozen=True)
class Request:
    intake: Intake
    references: References
    basemap: Basemap | None
    boundary: Boundary | None
    maps: list[MapRequest]  # the main one first
    gsd_m: float | None
    crs: CRS | None  # None for the flight's UTM zone
    dense: bool
    dsm: Path | None
    vectors: list[Path]
    methods: Methods
    may_fall_back: bool  # on a warp, whose map is in pixels
    inputs: list[Path]

    def outputs(self, maps: Iterable[MapRequest]) -> list[Path]:
        paths = [path for wanted in maps for path in (*wanted.paths, *wanted.indices)]
        main, is_located = self.maps[0], self.references.frame or self.basemap
        sidecars = main.container.sidecars(main.paths[0]) if main.container and is_located else []
        return [*paths, *sidecars, *self.vectors, *filter(None, [self.dsm])]


def check_alone(output: Path, options: Options) -> None:
    """Refuse what is wrong whatever the photos are, before a video is read or a flight is flown."""
    map_paths(output)
    require_sensible_gsd(options.gsd, np.empty((0, 2)))
    _crs(options.crs, CONTAINERS.get(output.suffix.lower()), output)
    _one_of("surface", options.surface, SURFACES)
    methods = options.methods
    require_used([methods])
    methods.require_installed()
    if methods.warp != SURFACE and (need := _needing_cameras(output, options)):
        raise InputError(
            f"{need} needs the cameras of --warp surface; --warp {methods.warp} gives a map in pixels only."
        )
    if options.basemap:
        _open_basemap(Path(options.basemap))


def settle(inputs: list[Path], output: Path, options: Options, footage: Footage) -> Request:
    gcp, basemap_path, dsm, panel_path, boundary_path, masks = (
        None if path is None else Path(path)
        for path in (options.gcp, options.basemap, options.dsm, options.panel, options.boundary, options.masks)
    )
    geo, panel = as_paths(options.geo or ()), read_panel(panel_path, options.panel_reflectance)
    others = [
        *geo,
        *filter(None, [gcp, basemap_path, boundary_path]),
        *(file.path for file in (panel.files if panel else ())),
    ]
    intake = take_in(inputs, masks, others, footage.names)
    batches, intake = _batches(intake, _one_of("sensor", options.sensor, SENSORS), words_of(options.band_names))
    if panel and all(batch.sensor != MULTISPECTRAL for batch in batches):
        raise InputError(
            "--panel calibrates multispectral photos, and these are none; name their bands with --band-names."
        )
    batches = [calibrated(batch, panel) if batch.sensor == MULTISPECTRAL else batch for batch in batches]
    batches, references = read_references(
        batches, intake, geo, gcp, words_of(options.checkpoints), bool(basemap_path)
    )
    references = replace(references, warnings=[*footage.warnings, *references.warnings])

    container = CONTAINERS.get(output.suffix.lower())
    request = Request(
        intake,
        references,
        _open_basemap(basemap_path) if basemap_path else None,
        Boundary.read(boundary_path) if boundary_path else None,
        _maps(batches, map_paths(output), container, options),
        options.gsd,
        _crs(options.crs, container, output),
        (_one_of("surface", options.surface, SURFACES) or ("dense" if dsm else "sparse")) == "dense",
        dsm and report_paths(dsm)[0],
        [output.with_suffix(f".{layer}.geojson") for layer in VECTORS] if options.geojson else [],
        options.methods,
        options.warp is None and options.methods.warp == SURFACE and not _needing_cameras(output, options),
        [*intake.names, *others, *filter(None, (photo.mask for photo in intake.photos))],
    )
    for batch in batches:
        request.methods.require_fit_for(batch.sensor)
    _require_place(request, output, options)
    return request


def map_paths(output: Path) -> list[Path]:
    return report_paths(output, "a map", (".tif", ".tiff", *CONTAINERS))


def _one_of(option: str, name: str | None, names: Sequence[str]) -> str | None:
    return None if name is None else one_of(option, name, names)


def _batches(intake: Intake, sensor: str | None, names: list[str]) -> tuple[list[Batch], Intake]:
    batches, intake = choose_batches(intake, sensor)
    if not names:
        return batches, intake
    # Without a multispectral camera, the names are those of a converted colour camera's channels.
    named = next((batch for batch in batches if batch.sensor == MULTISPECTRAL), batches[0])
    if len(names) != named.bands:
        raise InputError(f"--band-names gives {len(names)} names, and the photos have {named.bands} bands.")
    renamed = replace(named, sensor=sensor or MULTISPECTRAL, band_names=tuple(names))
    return [renamed if batch is named else batch for batch in batches], intake


def _open_basemap(path: Path) -> Basemap:
    from aerloom.mosaicking.basemap import Basemap  # registration takes a tenth of a second to import

    return Basemap.open(path)


def _maps(
    batches: list[Batch], paths: list[Path], container: Container | None, options: Options
) -> list[MapRequest]:
    output, main = paths[0], batches[0]
    if container and (main.sensor != VISIBLE or main.dtype != "uint8"):
        raise InputError(
            f"{output.suffix} holds 8-bit colour, and would lose this {main.sensor} map's values; use .tif."
        )
    if container and options.compress:
        raise InputError(f"--compress is for GeoTIFFs, and {output} is none.")
    indices, maps = choose_indices(words_of(options.index), batches), []
    for batch in batches:
        own = {output.with_suffix(f".{index.name}.tif"): index for index in indices if index.batch is batch}
        compress = options.compress
        if batch is main:
            # An index of a JPEG would show its blocks.
            compress = "zstd" if container else compress or ("deflate" if own else None)
        elif compress and compress.lower() == "jpeg":
            compress = None
        codec = TileCodec.choose(compress, batch.bands, batch.dtype)
        own_paths = paths if batch is main else report_paths(output.with_suffix(f".{batch.sensor}.tif"))
        maps.append(MapRequest(batch, codec, container if batch is main else None, own_paths, own))
    return maps


def _crs(asked: str | int | CRS | None, container: Container | None, output: Path) -> CRS | None:
    crs, fixed = (
        None if name is None else parse_crs(name) for name in (asked, container.crs if container else None)
    )
    if crs and fixed and crs != fixed:
        raise InputError(f"{output.suffix} is always in {fixed.to_string()}; leave out --crs.")
    return crs or fixed


def _require_place(request: Request, output: Path, options: Options) -> None:
    references = request.references
    require_sensible_gsd(request.gsd_m, references.positions)
    if references.frame and request.crs:
        require_crs_covers(request.crs, references.frame)
    if references.frame and request.boundary and len(references.positions):
        request.boundary.narrow(references.positions, references.frame, FOOTPRINT_REACH_M)
    if not (references.frame or request.basemap) and (need := _needing_place(output, options)):
        raise InputError(
            f"{need} needs to know where the flight was, and the photos have no GPS positions; "
            "use the camera's original files, or add --geo, --gcp or --basemap."
        )


def _needing_place(output: Path, options: Options) -> str | None:
    """Return the first thing asked for that a map in pixels cannot give."""
    container = CONTAINERS.get(output.suffix.lower())
    if container and not container.world_suffix:
        return output.suffix
    return _first_given(options, "gsd", "crs", "dsm", "boundary", "geojson")


def _needing_cameras(output: Path, options: Options) -> str | None:
    return _needing_place(output, options) or _first_given(options, "gcp", "geo", "basemap", "surface")


def _first_given(options: Options, *names: str) -> str | None:
    return next((f"--{name}" for name in names if getattr(options, name)), None)
