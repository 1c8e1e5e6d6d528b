"""Decides, from the files alone, which inputs take part."""

import filecmp
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aerloom.errors import InputError
from aerloom.formats.folders import find_images
from aerloom.formats.photo import OwnOutputError, Photo, read_photo


@dataclass(frozen=True)
class Intake:
    names: dict[Path, str]  # every input
    photos: list[Photo]
    skipped: dict[Path, str]  # with the reason


def take_in(inputs: Sequence[Path]) -> Intake:
    names = find_images(inputs)
    photos, skipped = [], {}
    for path in list(names):
        try:
            photos.append(read_photo(path))
        except OwnOutputError:
            del names[path]
        except InputError as error:
            skipped[path] = str(error)
    if not names:
        raise InputError(f"There are no JPEG or TIFF photos in {', '.join(map(str, inputs)) or 'the inputs'}.")
    skipped |= _duplicates(photos, names)
    skipped |= _other_kinds([photo for photo in photos if photo.path not in skipped])
    return Intake(names, [photo for photo in photos if photo.path not in skipped], skipped)


def require_two_photos(count: int, names: dict[Path, str], skipped: dict[Path, str]) -> None:
    if count >= 2:
        return
    message = f"A mosaic needs two or more overlapping photos, but {'only one' if count else 'none'} is usable"
    if skipped:
        path, reason = next(iter(skipped.items()))
        others = f", and {len(skipped) - 1} more skipped" if len(skipped) > 1 else ""
        message += f" ({names[path]}: {reason}{others})"
    raise InputError(f"{message}.")


def _duplicates(photos: list[Photo], names: dict[Path, str]) -> dict[Path, str]:
    originals: dict[object, list[Path]] = defaultdict(list)
    reasons = {}
    # Copies tend to have the longer name: "DJI_0001 (1).JPG", "backup/DJI_0001.JPG".
    for photo in sorted(photos, key=lambda photo: len(names[photo.path])):
        alike = originals[photo.path.stat().st_size, photo.taken_s, photo.fix]
        original = next((path for path in alike if filecmp.cmp(path, photo.path, shallow=False)), None)
        if original:
            reasons[photo.path] = f"a duplicate of {names[original]}"
        else:
            alike.append(photo.path)
    return reasons


def _other_kinds(photos: list[Photo]) -> dict[Path, str]:
    """A map holds one kind of measurement, so the commonest kind makes it."""
    kinds = {photo.path: _kind(photo) for photo in photos}
    counts = Counter(kinds.values())
    main = max(counts, key=lambda kind: (counts[kind], kind == "3 bands of uint8"), default="")
    return {path: f"holds {kind}, and the map {main}" for path, kind in kinds.items() if kind != main}


def _kind(photo: Photo) -> str:
    bands = f"{photo.bands} band{'s' * (photo.bands > 1)} of {photo.dtype}"
    return f"{bands} ({photo.band_name})" if photo.band_name else bands
