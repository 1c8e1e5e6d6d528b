"""Several rasters in one call, where one failure does not stop the rest."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from aerloom.errors import AerloomError, InputError
from aerloom.formats.rasters import RasterLike
from aerloom.registration.delivery import Delivery
from aerloom.registration.pipeline import Registrar
from aerloom.registration.result import Registration
from aerloom.runtime.buckets import is_remote
from aerloom.runtime.cluster import Scheduler, with_cluster
from aerloom.runtime.outputs import require_folder
from aerloom.runtime.workers import local_workers

RASTERS_PER_TASK = 8  # which share one reading of the reference

Aligner = Callable[[str], tuple[Registration, str | None]]
"""Returns a source's registration, and the raster to write if that is not the one it was made from."""


@dataclass(frozen=True)
class Outcome:
    source: str
    output: Path
    registration: Registration | None
    error: AerloomError | None


def register_each(
    reference: RasterLike, moving: Iterable[str | os.PathLike[str]], folder: str | os.PathLike[str], **options: Any
) -> list[Outcome]:
    """Align several files to one reference, and write each into `folder` under its own name.

    The options are those of `register` and of `Registration.write`, and `scheduler` as for `mosaic`.
    A file that fails has its `error` set.
    """
    sources = [] if isinstance(moving, str | os.PathLike) else [os.fspath(path) for path in moving]
    if not sources:
        raise InputError("The moving images must be a list of one or more paths.")
    require_folder(Path(folder))
    return list(register_in_turn(reference, sources, Path(folder), **options))


def register_in_turn(
    reference: RasterLike, moving: Sequence[str], output: Path, scheduler: Scheduler = None, **options: Any
) -> Iterator[Outcome]:
    delivery = Delivery(
        **{field.name: options.pop(field.name) for field in fields(Delivery) if field.name in options}
    )
    keep = [
        reference,
        *(options[name] for name in ("reference_mask", "moving_mask") if options.get(name) is not None),
    ]
    if scheduler:
        reference = _anywhere(reference)
        options |= {
            name: _anywhere(options[name])
            for name in ("reference_mask", "moving_mask", "weights")
            if name in options
        }
    return write_each(
        moving, output, partial(_registered, Registrar(reference, **options)), delivery, keep, scheduler
    )


def write_each(
    sources: Sequence[str],
    output: Path,
    align: Aligner,
    delivery: Delivery,
    keep: list[RasterLike],
    scheduler: Scheduler = None,
) -> Iterator[Outcome]:
    """Align and write each source. With several, `output` is a folder. No file in `keep` is ever replaced."""
    outcomes = []
    for source, path in zip(sources, _outputs(sources, output), strict=True):
        try:
            delivery.checked_paths(path, [*sources, *keep])
            outcomes.append(Outcome(source, path, None, None))
        except AerloomError as error:
            outcomes.append(Outcome(source, path, None, error))
    if not scheduler:
        yield from (_written(align, delivery, outcome) for outcome in outcomes)
        return
    # A piece is done again if its worker dies, and may then find its own output.
    work = partial(_written_elsewhere, align, replace(delivery, workers=1, overwrite=True))
    jobs = [
        replace(at, source=_anywhere(at.source), output=at.output if is_remote(at.output) else at.output.absolute())
        for at in outcomes
    ]
    with local_workers(delivery.workers) as threads, with_cluster(threads, scheduler) as workers:
        for asked, done in zip(outcomes, workers.elsewhere(work, jobs, RASTERS_PER_TASK), strict=True):
            yield replace(done, source=asked.source, output=asked.output)


def _registered(registrar: Registrar, source: str) -> tuple[Registration, None]:
    return registrar(source), None


def _written(align: Aligner, delivery: Delivery, job: Outcome) -> Outcome:
    if job.error:
        return job
    try:
        registration, raster = align(job.source)
        registration.write(job.output, raster=raster, **asdict(delivery))
    except AerloomError as error:
        return replace(job, error=error)
    return replace(job, registration=registration)


def _written_elsewhere(align: Aligner, delivery: Delivery, job: Outcome) -> Outcome:
    """The images stay there."""
    done = _written(align, delivery, job)
    return replace(done, registration=done.registration and replace(done.registration, sources=None))


def _anywhere(source: Any) -> Any:
    """Workers run in other folders."""
    return (
        str(Path(source).absolute()) if isinstance(source, str | os.PathLike) and Path(source).exists() else source
    )


def _outputs(sources: Sequence[str], output: Path) -> list[Path]:
    if len(sources) == 1 and not (output.is_dir() or (is_remote(output) and not output.suffix)):
        return [output]
    if output.suffix.lower() in (".tif", ".tiff") and not output.is_dir():
        raise InputError(f"With several rasters, -o must name a folder, not {output}.")
    paths = [output / f"{Path(source).stem}.tif" for source in sources]
    name, count = Counter(path.name.lower() for path in paths).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} of the rasters would be written as {name}; align them in separate calls.")
    require_folder(output)
    return paths
