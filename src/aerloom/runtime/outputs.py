"""Outputs that appear whole or not at all."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from aerloom.errors import InputError


def require_writable(paths: Sequence[Path], overwrite: bool) -> None:
    """Find out before the work starts that its results could not be stored."""
    for path in paths:
        with _explained(path):
            if not path.parent.is_dir():
                raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
            if path.exists() and not path.is_file():
                raise InputError(f"Cannot write {path}: it is a folder or a device.")
            if path.exists() and not overwrite:
                raise InputError(f"{path} exists already; add --overwrite to replace it.")
            tempfile.TemporaryFile(dir=path.parent).close()


def require_folder(folder: Path) -> None:
    with _explained(folder):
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
    drafts = [path.with_name(f".aerloom-{secrets.token_hex(6)}.partial") for path in paths]
    try:
        with _explained(paths[0]):
            yield drafts
            for draft, path in reversed(list(zip(drafts, paths, strict=True))):
                draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {(error.strerror or str(error)).lower()}.") from error
