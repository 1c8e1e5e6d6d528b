"""Finds the image files among the files and folders that a user names."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from aerloom.errors import InputError
from aerloom.runtime.inputs import WORK_MARK
from aerloom.runtime.limits import MAX_PHOTOS

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".tif", ".tiff"}
# Listed too, so that the record can say why they were not used.
UNREADABLE_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".heic", ".heif", ".iiq", ".nef", ".png", ".webp"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".mts", ".ts", ".webm"}


def find_images(inputs: Sequence[Path]) -> dict[Path, str]:
    """Return each image once, with a name that tells it apart: its path below the inputs' common folder."""
    found: set[Path] = set()
    for given in inputs:
        path = Path(os.path.abspath(given))  # noqa: PTH100 - resolve() would rename links after their targets
        if path.is_dir():
            found.update(islice(files_below(path, PHOTO_SUFFIXES | UNREADABLE_SUFFIXES), MAX_PHOTOS + 1))
        elif path.is_file():
            found.add(path)
        else:
            raise InputError(f"There is no file or folder named {given}.")
        require_few_photos(len(found))
    paths = sorted(found)
    if len({path.anchor for path in paths}) != 1:
        return {path: str(path) for path in paths}
    root = os.path.commonpath([path.parent for path in paths])
    return {path: path.relative_to(root).as_posix() for path in paths}


def require_few_photos(count: int) -> None:
    if count > MAX_PHOTOS:
        raise InputError(
            f"There are more than {MAX_PHOTOS:,} image files, the limit for one map; map them in parts."
        )


def find_videos(path: Path) -> list[Path]:
    found = files_below(path, VIDEO_SUFFIXES) if path.is_dir() else [path] * (path.suffix.lower() in VIDEO_SUFFIXES)
    return sorted(video.absolute() for video in found)


def files_below(root: Path, suffixes: set[str]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        if Path(error.filename).name not in ("lost+found", "System Volume Information"):
            raise InputError(f"The folder {error.filename} cannot be read: {error.strerror}.") from error

    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (target := Path(folder).resolve()) in visited or WORK_MARK in names:
            subfolders.clear()
            continue
        visited.add(target)
        # Hidden entries are the system's: macOS's `._` companions, thumbnails and the trash.
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "$", "@eaDir")))
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            if path.suffix.lower() in suffixes:
                yield path
