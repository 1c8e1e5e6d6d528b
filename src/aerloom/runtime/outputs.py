"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from aerloom.errors import InputError


def require_suffix(output: Path, kind: str, suffixes: Sequence[str]) -> None:
    if output.suffix.lower() not in suffixes:
        endings = " or ".join(suffix for suffix in suffixes if suffix not in (".tiff", ".jpeg"))
        raise InputError(f"The output is {kind}, so its name must end in {endings}, unlike {output}.")


def report_paths(output: Path, kind: str = "a GeoTIFF", suffixes: Sequence[str] = (".tif", ".tiff")) -> list[Path]:
    """Return an output's path with those of its record and its report."""
    require_suffix(output, kind, suffixes)
    return [output, output.with_suffix(".report.json"), output.with_suffix(".report.html")]


def require_no_input(paths: Sequence[Path], inputs: Iterable[Path]) -> None:
    existing = [path for path in paths if os.path.exists(path)]  # noqa: PTH110 - Path.exists raises on long names
    for source in inputs if existing else ():
        if os.path.exists(source) and any(path.samefile(source) for path in existing):  # noqa: PTH110
            raise InputError(
                f"{source} is one of the inputs, and inputs are never overwritten; choose another name."
            )


def require_writable(paths: Sequence[Path], overwrite: bool) -> None:
    """Find out before the work starts that its results could not be stored."""
    if len({path.absolute() for path in paths}) < len(paths):
        raise InputError(f"Two outputs have one name, {paths[-1]}.")
    for path in paths:
        with explained(path):
            if not path.parent.is_dir():
                raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
            if path.exists() and not path.is_file():
                raise InputError(f"Cannot write {path}: it is a folder or a device.")
            if path.exists() and not overwrite:
                raise InputError(f"{path} exists already; add --overwrite to replace it.")
            tempfile.TemporaryFile(dir=path.parent).close()


def require_folder(folder: Path) -> None:
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)


def require_space(path: Path, needed_bytes: float, advice: str) -> None:
    free_bytes = shutil.disk_usage(path.parent).free
    if needed_bytes > free_bytes:
        raise InputError(
            f"Writing {path} needs at least {needed_bytes / 1e9:,.1f} GB, and the disk has "
            f"{free_bytes / 1e9:,.1f} GB free; {advice}."
        )


@contextmanager
def written_together(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a hidden stand-in for each path. They take their names only if the block succeeds, the first last."""
    drafts = [path.with_name(f".aerloom-{secrets.token_hex(6)}.partial{path.suffix}") for path in paths]
    try:
        with explained(paths[0]):
            yield drafts
            for draft, path in reversed(list(zip(drafts, paths, strict=True))):
                draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def growing_log(path: Path) -> Iterator[Callable[[str], None]]:
    """Yield a function that appends a line. Each line is handed to the system at once, so a crash loses none."""

    def write_line(line: str) -> None:
        with explained(path):
            file.write(f"{line}\n".encode())

    with explained(path):
        file = path.open("wb", buffering=0)
    with file:
        yield write_line


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {(error.strerror or str(error)).lower()}.") from error
