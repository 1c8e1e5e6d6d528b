"""Decides, from the files alone, which inputs take part, and in which map."""

import filecmp
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from aerloom.errors import InputError
from aerloom.formats.folders import find_images
from aerloom.formats.photo import OwnOutputError, Photo, read_photo
from aerloom.mosaicking.captures import Batch, sort_into_batches
from aerloom.mosaicking.clearance import find_masks
from aerloom.reporting.records import read_record

LEAST_MAIN_SHARE = 0.2  # of the largest batch; a few stray colour photos do not make the main map


@dataclass(frozen=True)
class Intake:
    names: dict[Path, str]  # every input
    photos: list[Photo]
    skipped: dict[Path, str]  # with the reason

    @property
    def by_path(self) -> dict[Path, Photo | None]:
        return dict.fromkeys(self.names) | {photo.path: photo for photo in self.photos}


def take_in(
    inputs: Sequence[Path], masks: Path | None, not_photos: Collection[Path], key_frames: dict[Path, str]
) -> Intake:
    """`key_frames` are inputs that have their names already."""
    found = find_images([path for path in inputs if path not in key_frames])
    found = {path: name for path, name in found.items() if not _is_own_picture(path)} | key_frames
    mask_of = find_masks(list(found), masks)
    aside = {path.resolve() for path in (*not_photos, *mask_of.values())}
    names = {path: name for path, name in found.items() if not (aside and path.resolve() in aside)}
    photos, skipped = [], {}
    for path in list(names):
        try:
            photos.append(replace(read_photo(path), mask=mask_of.get(path)))
        except OwnOutputError:
            del names[path]
        except InputError as error:
            skipped[path] = str(error)
    if not names:
        raise InputError(
            f"There are no JPEG or TIFF photos, and no videos, in {', '.join(map(str, inputs)) or 'the inputs'}."
        )
    skipped |= _duplicates(photos, names)
    return Intake(names, [photo for photo in photos if photo.path not in skipped], skipped)


def choose_batches(intake: Intake, sensor: str | None) -> tuple[list[Batch], Intake]:
    """Return what makes each map, the main one first, and the intake with the reasons for the rest."""
    batches, reasons = sort_into_batches(intake.photos, sensor)
    most = max((len(batch.captures) for batch in batches), default=0)
    batches.sort(key=lambda batch: len(batch.captures) < max(LEAST_MAIN_SHARE * most, 2))
    for batch in batches[1:]:
        if len(batch.captures) < 2:
            reasons |= dict.fromkeys(batch.paths, f"the only {batch.sensor} photo; the map is {batches[0].sensor}")
    intake = replace(intake, skipped=intake.skipped | reasons)
    require_two_photos(most, intake.names, intake.skipped)
    return [batch for batch in batches if len(batch.captures) > 1], intake


def require_two_photos(count: int, names: dict[Path, str], skipped: dict[Path, str]) -> None:
    if count >= 2:
        return
    message = f"A mosaic needs two or more overlapping photos, but {'only one' if count else 'none'} is usable"
    if skipped:
        path, reason = next(iter(skipped.items()))
        others = f", and {len(skipped) - 1} more skipped" if len(skipped) > 1 else ""
        message += f" ({names[path]}: {reason}{others})"
    raise InputError(f"{message}.")


def _is_own_picture(path: Path) -> bool:
    """A PNG or JPEG map has no tag that tells, but its record names it."""
    if (record_path := path.with_suffix(".report.json")).is_file():
        with suppress(InputError, LookupError, TypeError):
            return read_record(record_path, "mosaic", 1)["map"]["name"] == path.name
    return False


def _duplicates(photos: list[Photo], names: dict[Path, str]) -> dict[Path, str]:
    originals: dict[object, list[Path]] = defaultdict(list)
    reasons = {}
    # Copies tend to have the longer name: "DJI_0001 (1).JPG", "backup/DJI_0001.JPG".
    for photo in sorted(photos, key=lambda photo: len(names[photo.path])):
        size = photo.path.stat().st_size
        with photo.path.open("rb") as file:  # files without tags or compression differ only in their pixels
            file.seek(size // 2)
            alike = originals[size, file.read(256)]
        original = next((path for path in alike if filecmp.cmp(path, photo.path, shallow=False)), None)
        if original:
            reasons[photo.path] = f"a duplicate of {names[original]}"
        else:
            alike.append(photo.path)
    return reasons
