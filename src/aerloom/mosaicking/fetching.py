"""Copies the inputs that lie in a bucket into the work folder, where they are files like any others."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from aerloom.errors import InputError
from aerloom.formats.folders import PHOTO_SUFFIXES, VIDEO_SUFFIXES, require_few_photos
from aerloom.mosaicking.options import Options, as_paths
from aerloom.runtime.buckets import Buckets, Stored, address_of, is_remote, key_of
from aerloom.runtime.outputs import explained, require_space
from aerloom.runtime.workers import MOST_PER_TASK, Workers

FILE_OPTIONS = "gcp", "basemap", "panel", "boundary", "masks", "segment"
LIST_OPTIONS = "geo", "weights"
PICTURES, FILMS = {*PHOTO_SUFFIXES, ".png"}, {*VIDEO_SUFFIXES, ".srt"}


def copy_of(path: Path, folder: Path) -> Path:
    return folder.joinpath(*path.parts[1:]) if is_remote(path) else path


def fetch_options(options: Options, folder: Path, workers: Workers) -> Options:
    given = {name: as_paths(getattr(options, name) or ()) for name in (*FILE_OPTIONS, *LIST_OPTIONS)}
    copies = {name: fetch(paths, folder, workers) for name, paths in given.items() if any(map(is_remote, paths))}
    changes = {name: paths if name in LIST_OPTIONS else paths[0] for name, paths in copies.items()}
    return replace(options, **changes)  # type: ignore[arg-type]


def fetch(paths: list[Path], folder: Path, workers: Workers) -> list[Path]:
    """Return the paths with copies in place of what is remote. Only what has changed is fetched again."""
    buckets, due = Buckets(), dict[Path, Stored]()
    for path in filter(is_remote, paths):
        if not (found := {copy_of(at.path, folder): at for at in _objects_at(path, buckets)}):
            raise InputError(f"There is no file, and no folder of photos or videos, at {address_of(path)}.")
        require_few_photos(len(found))
        with explained(folder):
            for outdated in _copies_at(copy_of(path, folder)) - found.keys():
                outdated.unlink()
        due |= {copy: at for copy, at in found.items() if not _is_current(copy, at)}
    if due:
        size = sum(at.size for at in due.values())
        require_space(folder.parent, "Fetching the inputs", size, "make room, or give --work a larger disk")
        fetched = workers.elsewhere(partial(_download, buckets), list(due.items()), MOST_PER_TASK)
        list(workers.counted("Fetching", fetched, len(due)))
    return [copy_of(path, folder) for path in paths]


def _objects_at(path: Path, buckets: Buckets) -> list[Stored]:
    """Return a file with its subtitles, or the photos and masks below a folder, or else its videos."""
    key = key_of(path)
    found = [at for at in buckets.starting_with(path, key.removesuffix(path.suffix)) if at.size]
    # Hidden names are the system's, as in a folder. That also keeps a key with .. from leading out of ours.
    found = [at for at in found if not (Path(at.key).anchor or any(part[0] == "." for part in Path(at.key).parts))]
    if any(at.key == key for at in found):
        return [at for at in found if at.key == key or at.key.lower() == key_of(path.with_suffix(".srt")).lower()]
    below = [at for at in found if not key or at.key.startswith(f"{key}/")]
    photos = [at for at in below if at.path.suffix.lower() in PICTURES]
    return photos or [at for at in below if at.path.suffix.lower() in FILMS]


def _copies_at(copy: Path) -> set[Path]:
    there = copy.rglob("[!.]*") if copy.is_dir() else [copy.with_suffix(".srt"), copy.with_suffix(".SRT")]
    return {path for path in there if path.suffix.lower() in PICTURES | FILMS and path.is_file()}


def _tag_path(copy: Path) -> Path:
    return copy.with_name(f".{copy.name}.tag")


def _is_current(copy: Path, found: Stored) -> bool:
    return copy.is_file() and _tag_path(copy).is_file() and _tag_path(copy).read_text() == found.tag


def _download(buckets: Buckets, job: tuple[Path, Stored]) -> None:
    copy, found = job
    with explained(copy):
        copy.parent.mkdir(parents=True, exist_ok=True)
        _tag_path(copy).unlink(missing_ok=True)
        buckets.download(found, copy)
        _tag_path(copy).write_text(found.tag)
