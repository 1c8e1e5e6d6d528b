"""Reads the cameras' positions from OpenDroneMap's geo.txt, Pix4D's and Metashape's CSV, and DJI's .MRK."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np
from pyproj import CRS

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.photo import Fix, Photo
from aerloom.formats.surveyed import CRS_ADVICE, PhotoNames, find_crs, metres_per_height, to_degrees
from aerloom.formats.tables import NO_VALUE, cell_numbers, is_remark, read_lines, split_cells
from aerloom.formats.vendors import rtk_sigma

_HEADINGS = {
    "name": r"label|(image|file|photo|camera)?(name)?",
    "x": r"x|x?(long?|longitude|east|easting)",
    "y": r"y|y?(lat|latitude|north|northing)",
    "z": r"z|z?(alt|altitude|height|elevation|ellh)",
    "horizontal": r"accuracy(xyz?|x|h|horz|horizontal)?|(h|horz|horizontal|xy)(acc|accuracy)",
    "vertical": r"accuracy(z|v|vert|vertical)|(v|vert|vertical|z)(acc|accuracy)",
}
_PLAIN_COLUMNS = {"name": 0, "x": 1, "y": 2, "z": 3, "horizontal": 7, "vertical": 8}
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_MRK_ROW = re.compile(
    rf"\W*(\d{{1,9}})\W.*?\WV\W+?{_NUMBER}\W+(Lat|Lon)\W+?{_NUMBER}\W+(?:Lat|Lon)\W+?{_NUMBER}\W+Ellh"
    rf"\W+{_NUMBER}\W+{_NUMBER}\W+{_NUMBER}\W+(\d+)\W+Q",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Positions:
    fixes: dict[Path, Fix]
    height_reference: str
    strays: list[str]  # a message for each row that names no photo of the flight


@dataclass(frozen=True)
class _Row:
    line: int
    name: str
    photos: list[Path]
    place: tuple[float, float]
    height: float | None
    sigmas_m: tuple[float | None, float | None]


def read_positions(path: Path, photos: dict[Path, Photo | None], gps: Array) -> Positions:
    """`photos` holds every input, and `gps` the (n, 2) longitudes and latitudes that their tags state."""
    lines = read_lines(path)
    if any(re.search(r"(?i)\d\W+Ellh\W", line) for line in lines[:50]):
        crs, rows, reference = CRS.from_epsg(4326), list(_mrk_rows(path, lines, photos)), "the WGS 84 ellipsoid"
    else:
        crs, rows = _table_rows(path, lines, PhotoNames(photos))
        reference = f"the heights in {path.name}"
    strays = [
        f"line {row.line} of {path.name} names {row.name}, which is not among the photos"
        for row in rows
        if not row.photos
    ]
    rows = [row for row in rows if row.photos and any(row.place)]  # 0, 0 stands for no fix
    if not rows:
        raise InputError(
            f"{path} gives the position of none of the photos{''.join(f': {text}' for text in strays[:1])}."
        )
    degrees = to_degrees(path, crs, np.array([row.place for row in rows]), [row.line for row in rows], gps)
    fixes: dict[Path, Fix] = {}
    for row, (longitude, latitude) in zip(rows, degrees.tolist(), strict=True):
        height_m = None if row.height is None else row.height * metres_per_height(crs)
        fix = Fix(latitude, longitude, height_m, *row.sigmas_m)
        if any(fixes.setdefault(photo, fix) != fix for photo in row.photos):
            raise InputError(f"Line {row.line} of {path}: {row.name} has another position on an earlier line.")
    return Positions(fixes, reference, strays)


def _mrk_rows(path: Path, lines: Sequence[str], photos: dict[Path, Photo | None]) -> Iterator[_Row]:
    """Photos are numbered anew for each flight, so those beside the file come first."""
    folder = path.absolute().parent.resolve()
    by_number: dict[int, list[Path]] = {}
    for photo in [photo for photo in photos if photo.parent.resolve() == folder] or photos:
        if found := re.findall(r"(?<!\d)\d{4}(?!\d)", photo.stem):
            by_number.setdefault(int(found[-1]), []).append(photo)
    for number, line in enumerate(lines, 1):
        if not (row := _MRK_ROW.match(re.sub(r"(?<=\d),(?=\d)", ".", line) if "." not in line else line)):
            if re.match(r"\W*\d+\W+\d", line):
                raise InputError(f"Line {number} of {path} is not a whole row of an MRK file.")
            continue
        first, second, height, north, east, up, flag = (float(row[part]) for part in (2, 4, 5, 6, 7, 8, 9))
        own = by_number.get(int(row[1]), [])
        times = [read.taken_s or 0 for photo in own if (read := photos[photo])]
        if times and max(times) - min(times) > 2:
            raise InputError(
                f"Line {number} of {path}: photos of several flights have the number {row[1]}; "
                "keep each MRK file in its flight's folder."
            )
        place = (second, first) if row[3].lower() == "lat" else (first, second)
        yield _Row(
            number, f"photo {row[1]}", own, place, height, (rtk_sigma(max(north, east), flag), rtk_sigma(up, flag))
        )


def _table_rows(path: Path, lines: Sequence[str], names: PhotoNames) -> tuple[CRS, list[_Row]]:
    table = [split_cells(line) for line in lines]
    start = next((number for number, cells in enumerate(table) if _is_data(cells)), None)
    if start is None:
        raise InputError(f"{path} holds no positions; each row needs a photo's name and two coordinates.")
    crs = find_crs(path, lines[:start], required=False)
    headed = next(filter(None, map(_columns, table[:start])), None)
    columns, rows = headed or _PLAIN_COLUMNS, []
    for number, cells in enumerate(table[start:], start + 1):
        if is_remark(cells):
            continue
        texts = {key: cells[column] if column < len(cells) else "" for key, column in columns.items()}
        where, name = f"Line {number} of {path}", texts.pop("name")
        values = dict(zip(texts, cell_numbers(list(texts.values())), strict=True))
        x, y, z = (values.get(axis) for axis in "xyz")
        if headed and not texts["x"] and not texts["y"]:
            continue  # Metashape lists the photos without a position too
        if odd := [text for key, text in texts.items() if values[key] is None and text.lower() not in NO_VALUE]:
            raise InputError(f"{where}: {odd[0][:40]} is not a plain number, without units or thousands marks.")
        if x is None or y is None:
            raise InputError(f"{where} is not a position: it needs a photo's name and two coordinates.")
        horizontal = values.get("horizontal") or None
        photo, sigmas = names.find(name, where), (horizontal, values.get("vertical") or horizontal)
        rows.append(_Row(number, name, [photo] if photo else [], (x, y), z, sigmas))
    if crs:
        return crs, rows
    if any(max(map(abs, row.place)) > 360 for row in rows):
        raise InputError(f"Line {start + 1} of {path} is not in degrees, and the system is missing; {CRS_ADVICE}.")
    # Without a system or a header it is Pix4D's, which has the latitude first.
    return CRS.from_epsg(4326), rows if headed else [replace(row, place=row.place[::-1]) for row in rows]


def _is_data(cells: list[str]) -> bool:
    """A title may hold numbers too, but no more than a date's."""
    coordinates = [value for value in cell_numbers(cells) if value and (value % 1 or abs(value) > 9999)]
    return len(cells) > 2 and not cells[0].startswith("#") and len(coordinates) > 1


def _columns(cells: list[str]) -> dict[str, int] | None:
    """Return the columns by what a header calls them, or None if this is no header."""
    headings = [re.sub(r"[(\[].*[)\]]|[\W_]", "", normalize("NFKC", cell).lower()) for cell in cells]
    columns: dict[str, int] = {}
    for column, heading in enumerate(headings):
        for key, pattern in _HEADINGS.items():
            if heading and re.fullmatch(pattern, heading):
                columns.setdefault(key, column)
    return {"name": 0} | columns if {"x", "y"} <= set(columns) else None
