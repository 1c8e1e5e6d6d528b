"""Reads OpenDroneMap's gcp_list.txt: rows of x, y, z, column, row, photo and an optional label."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.photo import Photo
from aerloom.formats.surveyed import PhotoNames, find_crs, metres_per_height, to_degrees
from aerloom.formats.tables import NO_VALUE, cell_numbers, is_remark, read_lines, split_cells

CHECKPOINT_PREFIX = "chk-"
SAME_HEIGHT = 0.5  # lists that were typed round a point's height differently from row to row


@dataclass(frozen=True)
class Mark:
    """A point's sighting in one photo."""

    line: int
    photo: Path
    pixel: tuple[float, float]


@dataclass(frozen=True)
class ControlPoint:
    label: str
    longitude: float
    latitude: float
    height_m: float  # NaN if unknown
    is_checkpoint: bool  # measured, but not used
    marks: list[Mark]


def read_control_points(
    path: Path, photos: dict[Path, Photo | None], gps: Array, checkpoints: Sequence[str]
) -> list[ControlPoint]:
    """`photos` holds every input, with None for those that could not be read."""
    lines, names = read_lines(path), PhotoNames(photos)
    table = [split_cells(line) for line in lines]
    start = next((number for number, cells in enumerate(table) if _is_data(cells)), None)
    if start is None:
        raise InputError(f"{path} holds no control points; each row needs x, y, z, column, row and photo.")
    crs = find_crs(path, lines[:start], required=True)
    assert crs
    places: dict[str, tuple[float, ...]] = {}
    labels: dict[object, str] = {}
    marks: dict[str, list[Mark]] = {}
    for number, cells in enumerate(table[start:], start + 1):
        if is_remark(cells):
            continue
        where = f"Line {number} of {path}"
        place, pixel = _numbers(cells, where)
        if (photo := names.find(cells[5], where)) is None:
            raise InputError(f"{where}: {cells[5]} is not among the photos; add the photo or remove the line.")
        if (read := photos[photo]) and not (-1 <= pixel[0] <= read.width and -1 <= pixel[1] <= read.height):
            raise InputError(
                f"{where}: column {pixel[0]:g}, row {pixel[1]:g} lies outside {cells[5]}, which has "
                f"{read.width} x {read.height} pixels."
            )
        label = labels.setdefault(
            place[:2], cells[6] if len(cells) > 6 and cells[6] else f"point {len(places) + 1}"
        )
        if not np.allclose(places.setdefault(label, place), place, rtol=0, atol=[0, 0, SAME_HEIGHT]):
            raise InputError(f"{where}: {label} has other coordinates on line {marks[label][0].line}.")
        if all(mark.photo != photo or mark.pixel != pixel for mark in marks.setdefault(label, [])):
            marks[label].append(Mark(number, photo, pixel))

    held_back = {label.lower() for label in checkpoints}
    if unknown := held_back - {label.lower() for label in places}:
        raise InputError(f"--checkpoints names {min(unknown)}, which is not in {path}: {', '.join(places)}.")
    held_back |= {label.lower() for label in places if label.lower().startswith(CHECKPOINT_PREFIX)}
    coordinates = np.array(list(places.values()))
    degrees = to_degrees(path, crs, coordinates[:, :2], [own[0].line for own in marks.values()], gps)
    # OpenDroneMap writes 0 for an unknown height.
    heights_m = np.where(coordinates[:, 2] == 0, np.nan, coordinates[:, 2] * metres_per_height(crs))
    return [
        ControlPoint(label, longitude, latitude, height_m, label.lower() in held_back, marks[label])
        for label, (longitude, latitude), height_m in zip(places, degrees.tolist(), heights_m.tolist(), strict=True)
    ]


def _is_data(cells: list[str]) -> bool:
    return (
        len(cells) > 3 and not cells[0].startswith("#") and sum(v is not None for v in cell_numbers(cells[:5])) > 2
    )


def _numbers(cells: list[str], where: str) -> tuple[tuple[float, float, float], tuple[float, float]]:
    x, y, z, column, row = cell_numbers([*cells, *[""] * 5][:5])
    if (
        x is None
        or y is None
        or column is None
        or row is None
        or len(cells) < 6
        or (z is None and cells[2].lower() not in NO_VALUE)
    ):
        raise InputError(
            f"{where} is not a control point: it needs x, y, z, column and row as numbers, then the photo."
        )
    return (x, y, z or 0.0), (column, row)
