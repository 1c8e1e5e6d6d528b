"""Sorts photos by their sensor, and groups the files of a multispectral camera's bands into captures."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aerloom.formats.bands import band_order, standard_name
from aerloom.formats.photo import THERMAL, Photo

VISIBLE, MULTISPECTRAL = "visible", "multispectral"
SENSORS = (VISIBLE, MULTISPECTRAL, THERMAL)


@dataclass(frozen=True)
class Capture:
    """One exposure."""

    photo: Photo  # the file that is matched, and onto whose pixels the others are laid
    files: tuple[Photo, ...]  # in the order of the bands
    factors: tuple[float, ...] = ()  # for each band of a multispectral capture: from radiance to the map's values


@dataclass(frozen=True)
class Batch:
    """The captures that make one map."""

    sensor: str
    captures: list[Capture]
    band_names: tuple[str, ...]  # one for each band, or none
    unit: str
    is_calibrated: bool = False  # whether the ratios of its bands are those of the ground's reflectance

    @property
    def bands(self) -> int:
        return sum(file.bands for file in self.captures[0].files)

    @property
    def dtype(self) -> str:
        return "float32" if self.sensor == MULTISPECTRAL else self.captures[0].photo.dtype

    @property
    def paths(self) -> list[Path]:
        return [file.path for capture in self.captures for file in capture.files]


def shot_name(path: Path) -> str:
    """Return a file's name without the ending that tells its band or sensor."""
    return re.sub(r"(?i)(_MS)?[_-][^_-]+$", "", path.stem)


def sort_into_batches(photos: list[Photo], sensor: str | None) -> tuple[list[Batch], dict[Path, str]]:
    """Return a batch for each sensor, and the reasons why other photos are in none."""
    by_sensor: dict[str, list[Photo]] = defaultdict(list)
    for photo in photos if sensor in (VISIBLE, THERMAL) else named_by_their_files(photos):
        by_sensor[THERMAL if photo.is_thermal else sensor or _sensor_of(photo)].append(photo)
    batches = []
    reasons: dict[Path, str] = {}
    for name in filter(by_sensor.__contains__, SENSORS):
        is_split = name == MULTISPECTRAL
        kinds = {photo.path: _kind(photo, is_split) for photo in by_sensor[name]}
        counts = Counter(kinds.values())
        main = max(counts, key=lambda kind: (counts[kind], kind == "3 bands of uint8"))
        reasons |= {path: f"holds {kind}, and the map {main}" for path, kind in kinds.items() if kind != main}
        alike = [photo for photo in by_sensor[name] if kinds[photo.path] == main]
        if is_split and alike[0].bands == 1 and alike[0].band_names:
            captures, incomplete = group_bands(alike)
            reasons |= incomplete
        else:
            captures = [Capture(photo, (photo,)) for photo in alike]
        if captures:
            names = tuple(band for file in captures[0].files for band in file.band_names)
            is_named = len(names) == sum(file.bands for file in captures[0].files)
            batches.append(Batch(name, captures, names if is_named else (), alike[0].unit))
    return batches, reasons


def _sensor_of(photo: Photo) -> str:
    is_colour = photo.bands == 3 and (photo.dtype == "uint8" or (photo.dtype == "uint16" and not photo.band_names))
    if is_colour or (photo.bands == 1 and photo.dtype == "uint8" and not photo.band_names):
        return VISIBLE
    return THERMAL if photo.bands == 1 and not photo.band_names else MULTISPECTRAL


def _kind(photo: Photo, names_matter: bool) -> str:
    kind = f"{photo.bands} band{'s' * (photo.bands > 1)} of {photo.dtype}" + f" ({photo.unit})" * bool(photo.unit)
    if names_matter and photo.bands > 1 and photo.band_names:
        return f"{kind}, {photo.band_names[0]} to {photo.band_names[-1]}"
    return kind + ", named" * (names_matter and bool(photo.band_names))


def named_by_their_files(photos: list[Photo]) -> list[Photo]:
    """Where no tag names the bands, the endings do of files that share a name, and a place or a band's word."""
    sets: dict[Hashable, list[Photo]] = defaultdict(list)
    for photo in photos:
        if photo.bands == 1 and not photo.band_names and shot_name(photo.path) != photo.path.stem:
            is_word = not _ending(photo).isdigit() and standard_name(_ending(photo))
            sets[photo.path.parent, shot_name(photo.path), None if is_word else photo.fix or photo.path].append(
                photo
            )
    endings = Counter(_ending(photo) for files in sets.values() if len(files) > 1 for photo in files)
    named = {
        photo.path: replace(photo, band_names=(_ending(photo),))
        for files in sets.values()
        for photo in files
        if 2 * endings[_ending(photo)] > len(sets) > 1
    }
    return [named.get(photo.path, photo) for photo in photos]


def _ending(photo: Photo) -> str:
    return re.split(r"[_-]", photo.path.stem)[-1]


_KEYS: Sequence[Callable[[Photo], Hashable]] = (
    lambda photo: photo.capture or photo.path,
    lambda photo: (photo.path.parent, shot_name(photo.path)),
    lambda photo: (photo.path.parent.parent, photo.path.stem),  # a folder for each band
    lambda photo: (photo.path.parent.parent, shot_name(photo.path)),
    lambda photo: (photo.fix, photo.taken_s),
)


def group_bands(files: list[Photo]) -> tuple[list[Capture], dict[Path, str]]:
    """Group files of one band each, by whichever mark makes the most whole captures."""
    counts = Counter(file.band_names[0] for file in files)
    examples = {file.band_names[0]: file for file in files if 2 * counts[file.band_names[0]] > max(counts.values())}
    bands = sorted(examples, key=lambda name: band_order(name, examples[name].wavelength_nm))
    reasons = {
        file.path: f"most captures have no band {file.band_names[0]}"
        for file in files
        if file.band_names[0] not in examples
    }

    def grouped(key: Callable[[Photo], Hashable]) -> list[list[Photo]]:
        groups: dict[Hashable, list[Photo]] = defaultdict(list)
        for file in files:
            if file.path not in reasons:
                groups[key(file)].append(file)
        return [sorted(group, key=lambda file: bands.index(file.band_names[0])) for group in groups.values()]

    def is_whole(group: list[Photo]) -> bool:
        return [file.band_names[0] for file in group] == bands

    # Green has the most in common with the other bands, and a panchromatic one may have another size.
    lead = next((number for number, name in enumerate(bands) if standard_name(name) == "green"), len(bands) // 2)
    captures = []
    for group in max(map(grouped, _KEYS), key=lambda groups: sum(map(is_whole, groups))):
        if is_whole(group):
            captures.append(Capture(group[lead], tuple(group)))
            continue
        missing = [name for name in bands if (name,) not in [file.band_names for file in group]]
        fault = f"lacks the band {', '.join(missing)}" if missing else "has a band twice"
        reasons |= {file.path: f"its capture, {shot_name(group[0].path)}, {fault}" for file in group}
    return captures, reasons
