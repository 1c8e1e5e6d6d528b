"""The compare job."""

import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from aerloom import __version__
from aerloom.errors import AerloomError
from aerloom.mosaicking.comparison import measures
from aerloom.mosaicking.comparison.choices import combinations_of
from aerloom.mosaicking.comparison.crops import crop_at, overview_of
from aerloom.mosaicking.comparison.seam_steps import Spot, measure_seams
from aerloom.mosaicking.comparison.stages import Stages, Trial
from aerloom.mosaicking.comparison.table import COLUMNS, best_of, row_of, varied_slots, write_table
from aerloom.mosaicking.footage import key_frames_of
from aerloom.mosaicking.methods import DEFAULTS, Methods, require_used
from aerloom.mosaicking.options import Options, PathLike, Words, as_paths
from aerloom.mosaicking.request import Request, settle
from aerloom.reporting.pages import Picture, write_page
from aerloom.reporting.records import Record
from aerloom.runtime.outputs import report_paths, require_writable, written_together
from aerloom.runtime.workers import Progress, Workers, local_workers

FORMAT = 1


@dataclass(frozen=True)
class Comparison:
    record: Record
    path: Path
    table_path: Path

    def summary(self) -> str:
        rows = self.record["rows"]
        slots, failed = varied_slots(rows), [row for row in rows if row["error"]]
        return "\n".join([
            f"Compared {len(rows) - len(failed)} of {len(rows)} combinations in {self.record['seconds']:.1f} s",
            *(f"Failed: {_label(row, slots)}: {row['error']}" for row in failed),
            f"Table: {self.path} and {self.table_path}",
        ])  # fmt: skip


@dataclass(frozen=True)
class Pictures:
    label: str
    overview: Picture
    common: list[Picture | None]  # where the first map's seams are worst
    own: list[Picture | None]


def compare(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike = "comparison.html",
    *,
    enhance: Words = (),
    features: Words = (),
    matcher: Words = (),
    estimator: Words = (),
    warp: Words = (),
    colour: Words = (),
    seam: Words = (),
    blend: Words = (),
    weights: PathLike | Iterable[PathLike] = (),
    segment: PathLike | Iterable[PathLike] = (),
    remove: Words = (),
    ignore: Words = (),
    protect: Words = (),
    keep: Words = (),
    sensor: str | None = None,
    masks: PathLike | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Make a mosaic with every combination of the methods named, and write a page and a CSV file of their figures.

    Each slot takes names as `mosaic` does, or "all". With no name, every method is tried alone against the defaults.
    Each `segment` model is compared with none.

    Raises:
        InputError: An input, an option or the output's place cannot be used.
        AlignmentError: No combination gives a map. One that fails beside others only has its reason in the table.
    """
    started, path = time.perf_counter(), report_paths(Path(output), "a page", (".html",))[0]
    given = {
        "enhance": enhance,
        "features": features,
        "matcher": matcher,
        "estimator": estimator,
        "warp": warp,
        "colour": colour,
        "seam": seam,
        "blend": blend,
    }
    networks = Options(weights=weights, remove=remove, ignore=ignore, protect=protect, keep=keep).networks
    combinations, paths = combinations_of(given, as_paths(segment), networks), [path, path.with_suffix(".csv")]
    require_used(combinations)
    require_writable(paths, overwrite)
    with (
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".aerloom-") as folder,
        local_workers(workers, progress) as pool,
    ):
        photos, footage = key_frames_of(as_paths(inputs), Path(folder), pool)
        request = settle(photos, Path(folder, "map.tif"), Options(sensor=sensor, masks=masks), footage)
        rows, pictures = _try_all(combinations, request, pool)
    record = {
        "format": FORMAT,
        "job": "compare",
        "aerloom": __version__,
        "seconds": round(time.perf_counter() - started, 2),
        "photos": len(request.maps[0].batch.captures),
        "rows": rows,
    }
    content = {
        "record": record,
        "name": path.name,
        "slots": varied_slots(rows),
        "columns": COLUMNS,
        "best": best_of(rows),
        "pictures": pictures,
        "defaults": DEFAULTS.names,
    }
    with written_together(paths) as (page, table):
        write_page(page, "comparison.html", content)
        write_table(table, rows)
    return Comparison(record, *paths)


def _try_all(
    combinations: list[Methods], request: Request, workers: Workers
) -> tuple[list[Record], list[Pictures]]:
    quiet, path = workers.quiet(), request.maps[0].paths[0]
    stages, slots = Stages(request, quiet), varied_slots([methods.names for methods in combinations])
    rows, pictures, errors = [], [], []
    common: list[Spot] = []
    for methods in workers.counted("Comparing", combinations, len(combinations)):
        try:
            trial = stages.run(methods, path)
        except AerloomError as error:
            errors.append(error)
            rows.append(row_of(methods.names, {}, str(error)))
            continue
        seam_rmse, own = measure_seams(trial)
        figures = _figures(trial, methods, stages, quiet) | measures.sharpness_of(path) | {"seam_rmse": seam_rmse}
        rows.append(row_of(methods.names, figures))
        common = common or own
        crops = ([crop_at(spot, trial, path) for spot in spots] for spots in (common, own))
        pictures.append(Pictures(_label(rows[-1], slots), overview_of(trial), *crops))
    if not pictures:
        raise errors[0]
    return rows, pictures


def _figures(trial: Trial, methods: Methods, stages: Stages, workers: Workers) -> Record:
    return {
        "seconds": trial.seconds,
        "cpu_seconds": trial.cpu_seconds,
        "photos_matched": sum(placement.matched for placement in trial.solution.placements),
        "correct_match_rate": trial.correct_match_rate,
        **stages.once("errors", methods.up_to("warp"), lambda: measures.held_out_errors(trial)),
        **stages.once("overlaps", methods.up_to("colour"), lambda: measures.overlap_agreement(trial, workers)),
    }


def _label(row: Record, slots: list[str]) -> str:
    return (
        " ".join(f"--{slot} {row[slot]}" for slot in slots if row[slot] != getattr(DEFAULTS, slot))
        or "the defaults"
    )
