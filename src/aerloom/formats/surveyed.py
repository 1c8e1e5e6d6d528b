"""What files of surveyed places share: a coordinate system at the top, and photos named as users type them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
from pyproj import CRS, Transformer
from pyproj.crs import is_wkt
from pyproj.exceptions import CRSError, ProjError

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.folders import PHOTO_SUFFIXES, UNREADABLE_SUFFIXES
from aerloom.geometry.earth import EARTH_RADIUS_M, on_sphere
from aerloom.geometry.grid import covers

CRS_ADVICE = "name it on the first line, as EPSG:32617, WGS84 UTM 17N or a PROJ string"
FARTHEST_FROM_GPS_M = 2000


def read_crs(line: str) -> CRS | None:
    """Return the system that a line names in one of the usual ways, or None."""
    text = re.sub(r"^#? *(coordinate ?system|crs) *:", "", line.strip('" \t,;|'), flags=re.IGNORECASE).strip()
    words = " ".join(re.split(r"[\s,;|\"]+", text)).upper()
    if zone := re.fullmatch(r"WGS ?84 /? ?UTM (?:ZONE )?(\d{1,2}) ?([NS])", words):
        text = f"EPSG:{(32600 if zone[2] == 'N' else 32700) + int(zone[1])}" if 0 < int(zone[1]) <= 60 else ""
    elif re.fullmatch(r"WGS ?84", words):
        text = "EPSG:4326"
    elif code := re.fullmatch(r"(EPSG|ESRI) ?: ?(\d+(\+\d+)?)", words):
        text = f"{code[1]}:{code[2]}"
    elif re.match(r"\+.*(proj|init)=", text):
        text = re.sub(r'[\s,;|"]+\+', " +", text)
    elif not is_wkt(text):  # PROJ would search for a second, and take the nearest name that it knows
        return None
    with suppress(CRSError):
        crs = CRS.from_user_input(text)
        return crs if crs.is_projected or crs.is_geographic else None
    return None


def find_crs(path: Path, lines: Sequence[str], required: bool) -> CRS | None:
    """Look through the lines above the first row of data."""
    found = {crs for line in lines if (crs := read_crs(line))}
    if len(found) == 1:
        return found.pop()
    if found:
        raise InputError(f"{path} names more than one coordinate system; keep one.")
    written = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t,;")]
    claims = [(number, line) for number, line in written if re.search(r"(?i)epsg|wgs|utm|\+proj|system *:", line)]
    if claims or (required and written):
        number, line = (claims or written)[0]
        raise InputError(
            f"Line {number} of {path}: {line.strip()[:60]} is not a known coordinate system; {CRS_ADVICE}."
        )
    if required:
        raise InputError(f"Line 1 of {path}: the coordinate system is missing; {CRS_ADVICE}.")
    return None


def metres_per_height(crs: CRS) -> float:
    """Heights are in the unit of the vertical axis or, without one, of a projected system's others."""
    return crs.axis_info[-1].unit_conversion_factor if crs.is_projected or len(crs.axis_info) > 2 else 1.0


def to_degrees(path: Path, crs: CRS, places: Array, lines: Sequence[int], gps: Array) -> Array:
    """Return the longitudes and latitudes of (n, 2) eastings and northings; `gps` holds those of the photos."""
    try:
        transformer = Transformer.from_crs(crs.to_2d(), "EPSG:4326", always_xy=True)
    except ProjError as error:
        raise InputError(f"The coordinate system of {path} cannot be converted to WGS 84.") from error

    def converted(places: Array) -> tuple[Array, Array]:
        degrees = np.nan_to_num(np.column_stack(transformer.transform(*places.T)), nan=999, posinf=999, neginf=999)
        plausible = (np.abs(degrees) <= [360, 90]).all(axis=1) & covers(crs, *degrees.T)
        if len(gps):
            site = on_sphere(*gps.T)
            middle = np.median(site, axis=0)
            reach_m = FARTHEST_FROM_GPS_M + 2 * np.quantile(np.linalg.norm(site - middle, axis=1), 0.9)
            plausible &= np.linalg.norm(on_sphere(*degrees.T) - middle, axis=1) < min(reach_m, EARTH_RADIUS_M)
        return degrees, plausible

    degrees, plausible = converted(places)
    if plausible.all():
        return degrees
    first = int(plausible.argmin())
    x, y = places[first]
    where = "the photos' GPS positions" if len(gps) else f"the area of {crs.name}"
    cause = "its two coordinates are swapped" if converted(places[:, ::-1])[1][first] else "check it and the system"
    raise InputError(f"Line {lines[first]} of {path}: {x:.10g}, {y:.10g} lies far from {where}; {cause}.")


class PhotoNames:
    """Finds the photo that a name means, whatever its letter case, with or without its suffix and folders."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._by_stem[path.stem.lower()].append(path)

    def find(self, name: str, where: str) -> Path | None:
        typed = PurePosixPath(name.lower().replace("\\", "/"))
        stem = typed.stem if typed.suffix in PHOTO_SUFFIXES | UNREADABLE_SUFFIXES else typed.name
        found = self._by_stem.get(stem, [])

        def likeness(path: Path) -> tuple[int, bool]:
            folders = zip(reversed(typed.parts[:-1]), reversed(path.parts[:-1]), strict=False)
            return sum(ours == theirs.lower() for ours, theirs in folders), path.name.lower() == typed.name

        best = [path for path in found if likeness(path) == max(map(likeness, found))]
        if len(best) > 1:
            raise InputError(
                f"{where}: {len(best)} photos are named {name}; add its folder and suffix to the name."
            )
        return best[0] if best else None
