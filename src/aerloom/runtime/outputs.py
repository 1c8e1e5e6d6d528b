"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from aerloom.errors import InputError, ResourceError
from aerloom.runtime.buckets import Buckets, address_of, is_remote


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
    buckets = Buckets()
    for path in paths:
        if is_remote(path):
            if buckets.exists(path) and not overwrite:
                raise InputError(f"{address_of(path)} exists already; add --overwrite to replace it.")
            continue
        with explained(path):
            if not path.parent.is_dir():
                raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
            if path.exists() and not path.is_file():
                raise InputError(f"Cannot write {path}: it is a folder or a device.")
            if path.exists() and not overwrite:
                raise InputError(f"{path} exists already; add --overwrite to replace it.")
            tempfile.TemporaryFile(dir=path.parent).close()


def require_folder(folder: Path) -> None:
    if not is_remote(folder):
        with explained(folder):
            folder.mkdir(parents=True, exist_ok=True)


def require_space(folder: Path, what: str, needed_bytes: float, advice: str) -> None:
    free_bytes = shutil.disk_usage(folder).free
    if needed_bytes > free_bytes:
        raise ResourceError(
            f"{what} needs at least {_size(needed_bytes)}, and the disk of {folder} has {_size(free_bytes)} free; "
            f"{advice}."
        )


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


@contextmanager
def written_together(paths: Sequence[Path], scratch: Path | None = None) -> Iterator[list[Path]]:
    """Yield a stand-in for each path. They take their names only if the block succeeds, the first last.

    They lie in `scratch` if they can be moved from there, and are otherwise hidden beside their paths.
    """

    def draft_of(path: Path) -> Path:
        if is_remote(path):
            folder = scratch or Path(tempfile.gettempdir())
        else:
            folder = scratch if scratch and scratch.stat().st_dev == path.parent.stat().st_dev else path.parent
        return folder / f".aerloom-{secrets.token_hex(6)}.partial{path.suffix}"

    drafts, buckets = list(map(draft_of, paths)), Buckets()
    try:
        with explained(paths[0]):
            yield drafts
            for draft, path in reversed(list(zip(drafts, paths, strict=True))):
                if is_remote(path):
                    buckets.upload(draft, path)
                else:
                    draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def remove_output(path: Path) -> None:
    if is_remote(path):
        Buckets().remove(path)
    else:
        path.unlink(missing_ok=True)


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
        raise ResourceError(
            f"Cannot write {address_of(path)}: {(error.strerror or str(error)).lower()}."
        ) from error
