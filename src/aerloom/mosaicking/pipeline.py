"""The mosaic job."""

import time
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path

from pyproj import CRS

from aerloom.errors import AerloomError, ResourceError, as_clause
from aerloom.mosaicking.captures import MULTISPECTRAL
from aerloom.mosaicking.composition import compose
from aerloom.mosaicking.control_record import control_record
from aerloom.mosaicking.delivery import Part, deliver
from aerloom.mosaicking.fetching import copy_of, fetch, fetch_options
from aerloom.mosaicking.footage import Footage, key_frames_of
from aerloom.mosaicking.methods import SURFACE
from aerloom.mosaicking.options import Options, PathLike, Words, as_paths
from aerloom.mosaicking.products import Sheet
from aerloom.mosaicking.record import Mosaic, Run
from aerloom.mosaicking.reflectance import Reflectances
from aerloom.mosaicking.request import MapRequest, Request, check_alone, map_paths, settle
from aerloom.mosaicking.resolution import choose_grid, require_room
from aerloom.mosaicking.solving import Solution, solve
from aerloom.mosaicking.survey import Survey
from aerloom.runtime.cluster import Scheduler, with_cluster
from aerloom.runtime.outputs import require_no_input, require_space
from aerloom.runtime.work_folder import FETCHED, FRAMES, WorkFolder, work_folder
from aerloom.runtime.workers import Progress, Workers, local_workers

LEAST_WORK_BYTES = 300_000  # that a photo leaves in the work folder


def mosaic(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    gsd: float | None = None,
    crs: str | int | CRS | None = None,
    compress: str | None = None,
    gcp: PathLike | None = None,
    checkpoints: Words = (),
    geo: PathLike | Iterable[PathLike] | None = None,
    basemap: PathLike | None = None,
    surface: str | None = None,
    dsm: PathLike | None = None,
    sensor: str | None = None,
    band_names: Words = (),
    index: Words = (),
    panel: PathLike | None = None,
    panel_reflectance: Reflectances | None = None,
    boundary: PathLike | None = None,
    masks: PathLike | None = None,
    geojson: bool = False,
    enhance: str | None = None,
    features: str | None = None,
    matcher: str | None = None,
    estimator: str | None = None,
    warp: str | None = None,
    colour: str | None = None,
    seam: str | None = None,
    blend: str | None = None,
    weights: PathLike | Iterable[PathLike] = (),
    segment: PathLike | None = None,
    remove: Words = (),
    ignore: Words = (),
    protect: Words = (),
    keep: Words = (),
    work: PathLike | None = None,
    keep_work: bool = False,
    scheduler: Scheduler = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Mosaic:
    """Make one map from overlapping photos or from videos, or one for each sensor that took them.

    Args:
        inputs: Photos, videos, or folders that are searched with their subfolders. Any may be an s3:// address.
        output: A .tif, .png, .jpg, .mbtiles, .gpkg or .kmz. Its record and report are written beside it.
        gsd: Metres on the ground per pixel. By default, the photos' own resolution.
        crs: The map's coordinate system. By default, the flight's UTM zone.
        compress: jpeg, deflate, lzw, zstd or none. By default jpeg for 8-bit colour, otherwise deflate.
        gcp: OpenDroneMap's gcp_list.txt.
        checkpoints: The labels of its points that are only measured.
        geo: The cameras' positions: geo.txt, Pix4D's or Metashape's CSV, or DJI's .MRK; one file or several.
        basemap: A georeferenced raster on which the flight is placed.
        surface: sparse, or dense for roofs in their true place. By default sparse, unless `dsm` is given.
        dsm: A GeoTIFF to write the surface's heights to.
        sensor: visible, multispectral or thermal, where the photos do not tell.
        band_names: The names of the photos' bands, where they do not tell.
        index: Such as ndvi; each is written beside the map.
        panel: A file of the capture that shows a reflectance panel.
        panel_reflectance: The panel's: one share for all bands, or one for each, in order or by name.
        boundary: A GeoJSON file of the polygons to crop to.
        masks: A folder of masks named after the photos. Black is left out.
        geojson: Whether to write the footprints, seams and cameras too.
        enhance: denoise, clahe, wallis or dehaze, for matching only.
        features: hessian, harris, sift, orb, brisk, kaze, akaze, surf or learned.
        matcher: ratio or attention.
        estimator: ransac, magsac or prosac.
        warp: surface; or with no cameras and in pixels: homography, spherical, apap, sphp, aanap, elastic, mesh
            or learned. By default surface, and a warp if no cameras fit.
        colour: gain, wallis or none.
        seam: graph-cut, superpixel, dynamic or nearest.
        blend: multiband, feather, none or learned.
        weights: Your own features, matcher or stitch models, in place of the shipped ones.
        segment: An ONNX segmenter. Unless its classes are given roles, all but the background are removed.
        remove: Classes that are not matched, and shown only where no photo sees the ground instead.
        ignore: Classes that are not matched.
        protect: Classes that seams must not cross.
        keep: The only classes to match and show.
        work: The folder for the work so far, from which an interrupted run goes on. By default beside the map.
        keep_work: Whether to leave that folder, so that a run with more photos or other options can use it.
        scheduler: A Dask scheduler's address, or any Executor. Its workers must see the photos and that folder.
        workers: The number of threads. By default, one per core.
        overwrite: Whether existing outputs may be replaced.
        progress: Called with a stage's name, its pieces done and their total.

    Raises:
        InputError: An input, an option or the output's place cannot be used.
        AlignmentError: The photos give no map that can be trusted.
    """
    given, started = locals(), time.perf_counter()
    options = Options(**{field.name: given[field.name] for field in fields(Options)})
    return make_mosaic(as_paths(inputs), Path(output), options, None, workers, progress, started)


def make_mosaic(
    inputs: list[Path],
    output: Path,
    options: Options,
    footage: Footage | None,
    workers: int | None,
    progress: Progress | None,
    started: float,
) -> Mosaic:
    """With `footage`, the inputs are its key frames."""
    paths = map_paths(output)
    with (
        work_folder(output, Path(options.work) if options.work else None, options.keep_work) as work,
        local_workers(workers, progress) as threads,
        with_cluster(replace(threads, store=work.store), options.scheduler) as pool,
    ):
        work.require_writable(paths, options.overwrite)
        copies = work.folder / FETCHED
        check_alone(output, options := fetch_options(options, copies, pool))
        inputs = fetch(inputs, copies, pool)
        if footage is None:
            inputs, footage = key_frames_of(inputs, work.folder / FRAMES, pool)
        request = settle(inputs, output, options, footage)
        work.require_writable(paths := request.outputs(request.maps), options.overwrite)
        require_no_input([copy_of(path, copies) for path in paths], request.inputs)
        if not work.store.earlier:
            size = LEAST_WORK_BYTES * sum(len(wanted.batch.captures) for wanted in request.maps)
            require_space(work.folder, "The work", size, "make room, or give --work a larger disk")
        return _make(request, footage, work, pool, started)


def _make(request: Request, footage: Footage, work: WorkFolder, workers: Workers, started: float) -> Mosaic:
    leader, parts, failed = _solve_parts(request, workers)
    survey = leader.solution if isinstance(leader.solution, Survey) else None
    if survey:
        footage.require_timing(survey)
    else:
        request = replace(request, references=replace(request.references, frame=None))
    frame, on_basemap = request.references.frame, None
    if request.basemap:
        from aerloom.mosaicking.basemap import place_on  # see `request`

        frame, on_basemap = place_on(request.basemap, leader.composition, frame, work.scratch, workers)
    main, compositions = parts[0].request, [part.composition for part in parts]
    grid = choose_grid(compositions, frame, request.crs, request.gsd_m, request.boundary, main.container)
    for part in parts:
        require_room(work.folder, work.scratch, grid, part.request.codec, part.composition)
    sheet = Sheet(grid, frame, request.boundary, workers)
    control = control_record(survey, request.intake.names, grid) if survey else None
    heights = survey.height_reference(request.references) if survey else ("", 0.0)
    return deliver(parts, leader, request, sheet, Run(started, failed, control, on_basemap, *heights), work)


def _solve_parts(request: Request, workers: Workers) -> tuple[Part, list[Part], dict[Path, str]]:
    """Return the part that the others follow, all parts with the main one first, and why photos are in none."""

    def make_part(wanted: MapRequest, leader: Solution | None) -> Part:
        solution = solve(wanted.batch, request, leader, workers)
        return Part(wanted, solution, compose(solution, request.methods, workers))

    control = request.references.control
    marked = {mark.photo for point in control.points for mark in point.marks} if control else set()
    # A multispectral camera has a global shutter, which the colour camera beside it often lacks.
    first = max(
        request.maps if request.methods.warp == SURFACE else request.maps[:1],
        key=lambda at: (
            len(marked.intersection(at.batch.paths)),
            at.batch.sensor == MULTISPECTRAL and len(at.batch.captures) >= len(request.maps[0].batch.captures) / 2,
        ),
    )
    leader, parts = make_part(first, None), []
    failed: dict[Path, str] = {}
    for wanted in request.maps:
        try:
            parts.append(leader if wanted is first else make_part(wanted, leader.solution))
        except AerloomError as error:
            if wanted is request.maps[0] or wanted.indices or isinstance(error, ResourceError):
                raise
            failed |= dict.fromkeys(
                wanted.batch.paths, f"there is no {wanted.batch.sensor} map: {as_clause(error)}"
            )
    return leader, parts, failed
