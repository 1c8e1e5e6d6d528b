"""Writes everything that a run was asked for, whole or not at all."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from aerloom.formats.exports import export
from aerloom.formats.photo import THERMAL
from aerloom.mosaicking.composition import Composition
from aerloom.mosaicking.methods import DEFAULTS
from aerloom.mosaicking.overlays import draw_overlays
from aerloom.mosaicking.products import Sheet, shown_bands
from aerloom.mosaicking.record import Mosaic, Run, make_record, photo_entries
from aerloom.mosaicking.request import MapRequest, Request
from aerloom.mosaicking.solving import Solution
from aerloom.mosaicking.vectors import write_vectors
from aerloom.reporting.pages import GREENNESS, HEAT, embed_picture, embed_scale, write_page
from aerloom.reporting.records import Record, write_record
from aerloom.runtime.buckets import address_of
from aerloom.runtime.outputs import remove_output
from aerloom.runtime.work_folder import WorkFolder


@dataclass(frozen=True)
class Part:
    """One sensor's map, ready to be rendered."""

    request: MapRequest
    solution: Solution
    composition: Composition


def deliver(parts: list[Part], leader: Part, request: Request, sheet: Sheet, run: Run, work: WorkFolder) -> Mosaic:
    """`leader` is the part that the others were fitted to."""
    paths, main = request.outputs(part.request for part in parts), parts[0]
    entries = [photo_entries(part.solution, part.composition, sheet, request.intake.names, run) for part in parts]
    with work.delivering(paths) as drafts:
        draft_of = dict(zip(paths, drafts, strict=True))
        extras: Record = {"other_maps": [], "dsm": None}
        if request.dsm:
            grid = sheet.write_surface(draft_of[request.dsm], leader.composition, run.heights, run.height_offset)
            gsd_m = grid.step * sheet.unit_m
            extras["dsm"] = {"name": request.dsm.name, "gsd_m": round(gsd_m, 6), "height_reference": run.heights}
        if request.vectors and sheet.frame:
            write_vectors(
                [draft_of[path] for path in request.vectors],
                main.solution,
                main.composition,
                sheet.frame,
                entries[0],
            )
        for part, own in zip(parts[1:], entries[1:], strict=True):
            record = _write_part(part, own, {}, request, sheet, run, draft_of)
            extras["other_maps"].append(
                {key: record[key] for key in ("map", "counts", "warnings")} | {"record": part.request.paths[1].name}
            )
        # The main record accounts for every input.
        reasons = request.intake.skipped | run.failed
        every = {
            path: {"name": name, "status": "skipped", "reason": reasons.get(path)}
            for path, name in request.intake.names.items()
        }
        for part, own in zip(parts, entries, strict=True):
            every |= (
                own
                if len(parts) == 1
                else {path: entry | {"map": part.request.paths[0].name} for path, entry in own.items()}
            )
        record = _write_part(main, every, extras, request, sheet, run, draft_of)
    if main.request.container and not sheet.frame:
        # They would give the new picture the old one's place.
        for outdated in main.request.container.sidecars(paths[0]):
            remove_output(outdated)
    path, record_path, report_path = map(address_of, main.request.paths)
    return Mosaic(record, path, record_path, report_path, dict(work.store.reused))


def _write_part(
    part: Part,
    entries: dict[Path, Record],
    extras: Record,
    request: Request,
    sheet: Sheet,
    run: Run,
    draft_of: dict[Path, Path],
) -> Record:
    wanted, pool, batch = part.request, sheet.workers.executor, part.request.batch
    map_path, record_path, report_path = wanted.paths
    overlays = pool.submit(draw_overlays, part.solution, part.composition, sheet.grid, request.intake.names)
    with tempfile.TemporaryDirectory(dir=draft_of[map_path].parent, prefix=".aerloom-") as folder:
        geotiff = Path(folder, "map.tif") if wanted.container else draft_of[map_path]
        rendered = sheet.write_map(geotiff, batch, part.composition, wanted.codec)
        assert rendered.preview
        is_heat = batch.sensor == THERMAL and batch.bands == 1
        picture = (
            pool.submit(embed_scale, *rendered.preview, HEAT)
            if is_heat
            else pool.submit(embed_picture, *rendered.preview)
        )
        indices = {
            index.name: embed_scale(*preview, GREENNESS)
            for path, index in wanted.indices.items()
            if (preview := sheet.write_index(draft_of[path], index, geotiff).preview)
        }
        if wanted.container:
            export(geotiff, Path(folder, map_path.name), wanted.container)
            for path in filter(draft_of.__contains__, [map_path, *wanted.container.sidecars(map_path)]):
                Path(folder, path.name).replace(draft_of[path])
    record = (
        make_record(wanted, part.solution, part.composition, sheet, rendered.valid_pixels, entries, request, run)
        | extras
    )
    record["seconds"] = round(time.perf_counter() - run.started, 2)
    write_record(draft_of[record_path], record)
    shown = [batch.band_names[band] for band in shown_bands(batch)] if batch.band_names else []
    content = {
        "record": record,
        "picture": picture.result(),
        "overlays": overlays.result(),
        "indices": indices,
        "shown_bands": shown,
        "defaults": DEFAULTS.names,
    }
    write_page(draft_of[report_path], "mosaic.html", content)
    return record
