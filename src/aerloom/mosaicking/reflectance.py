"""Turns multispectral counts into reflectance, as far as the light sensor and a panel allow."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.bands import standard_name
from aerloom.formats.folders import find_images
from aerloom.formats.photo import Photo, read_photo
from aerloom.formats.pixels import decode
from aerloom.formats.vendors import number
from aerloom.geometry.sampling import blurred, resized
from aerloom.mosaicking.captures import Batch, Capture, shot_name

REFLECTANCE, RELATIVE_REFLECTANCE, RADIANCE = "reflectance", "relative reflectance", "relative radiance"
SEARCH_SIDE_PX = 320
EVEN = 0.025  # how much a panel's brightness may vary over a few pixels
SMALLEST_PANEL = 0.002  # of the photo
SATURATED = 0.98

Reflectances = float | str | Sequence[float] | Mapping[str, float]


@dataclass(frozen=True)
class Panel:
    files: list[Photo]  # of one capture
    reflectances: Reflectances


def radiance_of(file: Photo, counts: Array) -> Array:
    return file.response(counts[..., 0])[..., None] if file.response else counts.astype(np.float32)


def read_panel(path: Path | None, reflectances: Reflectances | None) -> Panel | None:
    """`path` is any one file of the panel's capture."""
    if path is None or reflectances is None:
        if path is None and reflectances is None:
            return None
        raise InputError("--panel and --panel-reflectance go together; the maker states the panel's reflectance.")
    if not path.is_file():
        raise InputError(f"--panel must name one file of the panel's capture, and there is no file {path}.")
    try:
        named = read_photo(path)
    except InputError as error:
        raise InputError(f"--panel {path}: {error}.") from error
    files = [named]
    for other in find_images([path.parent]) if named.bands == 1 else ():
        with suppress(InputError):
            is_beside = not other.samefile(path) and other.parent.samefile(path.parent)
            if is_beside and _same_shot(photo := read_photo(other), named):
                files.append(photo)
    return Panel(files, reflectances)


def _same_shot(photo: Photo, other: Photo) -> bool:
    return photo.capture == other.capture if other.capture else shot_name(photo.path) == shot_name(other.path)


def calibrated(batch: Batch, panel: Panel | None) -> Batch:
    """Give each capture its factors, and the batch its unit."""
    readings = np.array([_irradiances(capture.files) for capture in batch.captures])
    has_sensor = np.isfinite(readings).all(axis=1).mean() > 0.5
    if has_sensor:
        # A missing reading is most like those before and after it.
        turns = np.argsort(np.argsort([capture.photo.taken_s or 0 for capture in batch.captures], kind="stable"))
        for band in readings.T:
            known = np.flatnonzero(np.isfinite(band))
            known = known[np.argsort(turns[known])]
            band[:] = np.interp(turns, turns[known], band[known])
    factors = 1 / readings if has_sensor else np.ones(readings.shape)
    responses = [file.response for file in batch.captures[0].files]
    if panel:
        files = _in_band_order(panel.files, batch.captures[0])
        at_panel = _irradiances(files)
        if has_sensor and np.isfinite(at_panel).all():
            factors *= at_panel
        elif has_sensor:
            factors *= readings[turns.argmin()]
        factors *= _per_band(panel.reflectances, batch) / np.concatenate([_measure_panel(file) for file in files])
    is_measured = has_sensor and all(response and response.is_comparable for response in responses)
    if panel or (is_measured and responses[0] and responses[0].is_absolute):
        unit = REFLECTANCE
    else:
        is_stated = any(response and response.is_stated for response in responses)
        unit = RELATIVE_REFLECTANCE if has_sensor else RADIANCE * is_stated
    # Files of floating-point numbers were calibrated by another program.
    is_calibrated = bool(panel or is_measured or batch.captures[0].photo.dtype == "float32")
    captures = [replace(capture, factors=tuple(row)) for capture, row in zip(batch.captures, factors, strict=True)]
    return replace(batch, captures=captures, unit=unit, is_calibrated=is_calibrated)


def _irradiances(files: Sequence[Photo]) -> Array:
    return np.array(
        [file.response and file.response.irradiance for file in files for _ in range(file.bands)], float
    )


def _in_band_order(files: list[Photo], example: Capture) -> list[Photo]:
    found = []
    for wanted in example.files:
        named = [file for file in files if file.band_names == wanted.band_names]
        ending = wanted.path.stem.removeprefix(shot_name(wanted.path))
        named = named or [file for file in files if len(example.files) == 1 or file.path.stem.endswith(ending)]
        if not named or named[0].bands != wanted.bands:
            raise InputError(
                f"The capture of --panel {files[0].path} lacks the band {', '.join(wanted.band_names)}."
            )
        found.append(named[0])
    return found


def _per_band(reflectances: Reflectances, batch: Batch) -> Array:
    """Take one number for all bands, one for each in their order, or `name=number` for each."""
    stated: object = reflectances
    if isinstance(reflectances, str):
        parts = [part.split("=") for part in re.split(r"[,;]", reflectances)]
        stated = dict(parts) if {len(part) for part in parts} == {2} else ["=".join(part) for part in parts]
    if isinstance(stated, Mapping):
        by_name = {standard_name(name) or name.strip().lower(): value for name, value in stated.items()}
        stated = [by_name.get(standard_name(name) or name.lower()) for name in batch.band_names]
    values = np.array([number(value) for value in np.atleast_1d(np.array(stated, object))], float)
    if len(values) not in (1, batch.bands) or not ((values > 0) & (values <= 1)).all():
        raise InputError(
            "--panel-reflectance needs shares from 0 to 1, such as 0.49: one for all bands, or one for each of "
            f"{', '.join(batch.band_names) or f'the {batch.bands}'}."
        )
    return values


def _measure_panel(file: Photo) -> Array:
    """Return the radiance of the even square in a photo. From so close, each band sees it somewhere else."""
    counts = decode(file)
    zoom = SEARCH_SIDE_PX / max(file.width, file.height)
    shape = round(file.height * zoom), round(file.width * zoom)
    radiance = resized(radiance_of(file, counts), shape, cv2.INTER_AREA)
    grey = radiance.mean(axis=2)
    even = np.sqrt(blurred(np.square(grey - blurred(grey, 1.5)), 1.5)) < EVEN * grey
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.erode(even.view(np.uint8), np.ones((3, 3))))
    squares = [
        label
        for label in range(1, count)
        if boxes[label, cv2.CC_STAT_AREA] > SMALLEST_PANEL * grey.size and _is_square(labels == label)
    ]
    squares.sort(key=lambda label: -boxes[label, cv2.CC_STAT_AREA])
    if not squares or (
        len(squares) > 1 and 3 * boxes[squares[1], cv2.CC_STAT_AREA] > boxes[squares[0], cv2.CC_STAT_AREA]
    ):
        found = "several even squares" if squares else "no even square"
        raise InputError(f"--panel {file.path} shows {found}; it must show one panel, whole and without shadow.")
    inside = labels == squares[0]
    if (
        counts.dtype.kind == "u"
        and resized(counts, shape, cv2.INTER_AREA)[inside].max() > SATURATED * np.iinfo(counts.dtype).max
    ):
        raise InputError(f"--panel: the panel is overexposed in {file.path}; use a darker capture of it.")
    return np.median(radiance[inside], axis=0)


def _is_square(region: Array) -> bool:
    if region[[0, -1]].any() or region[:, [0, -1]].any():
        return False
    sides = np.add(cv2.minAreaRect(cv2.findNonZero(region.view(np.uint8)))[1], 1)
    return bool(region.sum() > 0.8 * sides.prod() and sides.max() < 1.6 * sides.min())
