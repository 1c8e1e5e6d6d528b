"""Several rasters in one call, where one failure does not stop the rest."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from aerloom.errors import AerloomError, InputError
from aerloom.formats.rasters import RasterLike
from aerloom.registration.delivery import Delivery
from aerloom.registration.pipeline import Registrar
from aerloom.registration.result import Registration
from aerloom.runtime.outputs import require_folder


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

    The options are those of `register` and of `Registration.write`. A file that fails has its `error` set.
    """
    sources = [] if isinstance(moving, str | os.PathLike) else [os.fspath(path) for path in moving]
    if not sources:
        raise InputError("The moving images must be a list of one or more paths.")
    require_folder(Path(folder))
    return list(register_in_turn(reference, sources, Path(folder), **options))


def register_in_turn(
    reference: RasterLike, moving: Sequence[str], output: Path, **options: Any
) -> Iterator[Outcome]:
    delivery = Delivery(
        **{field.name: options.pop(field.name) for field in fields(Delivery) if field.name in options}
    )
    register = Registrar(reference, **options)
    masks = register.reference_mask, register.moving_mask
    keep = [reference, *(mask for mask in masks if mask is not None)]
    return write_each(moving, output, lambda path: (register(path), None), delivery, keep)


def write_each(
    sources: Sequence[str],
    output: Path,
    align: Callable[[str], tuple[Registration, str | None]],
    delivery: Delivery,
    keep: list[RasterLike],
) -> Iterator[Outcome]:
    """Align and write each source. With several, `output` is a folder. No file in `keep` is ever replaced.

    `align` returns a source's registration, and the raster to write if that is not the one it was made from.
    """
    for source, path in zip(sources, _outputs(sources, output), strict=True):
        try:
            delivery.checked_paths(path, [*sources, *keep])
            registration, raster = align(source)
            registration.write(path, raster=raster, **asdict(delivery))
            yield Outcome(source, path, registration, None)
        except AerloomError as error:
            yield Outcome(source, path, None, error)


def _outputs(sources: Sequence[str], output: Path) -> list[Path]:
    if len(sources) == 1 and not output.is_dir():
        return [output]
    if output.suffix.lower() in (".tif", ".tiff") and not output.is_dir():
        raise InputError(f"With several rasters, -o must name a folder, not {output}.")
    paths = [output / f"{Path(source).stem}.tif" for source in sources]
    name, count = Counter(path.name.lower() for path in paths).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} of the rasters would be written as {name}; align them in separate calls.")
    require_folder(output)
    return paths
