"""Reads the positions that DJI drones write as subtitles beside a video."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.calibration import equivalent_focal
from aerloom.formats.tagging import Tags
from aerloom.runtime.inputs import read_input

LONGEST_GAP_S = 2.5
_N = r"([-+]?\d{1,9}(?!\d)(?:\.\d+)?)"
_STAMP = r"(\d{1,4}):(\d\d):(\d\d)[,.](\d{1,3})"
_CUE = re.compile(rf"{_STAMP}\s*-->\s*{_STAMP}")
_FIELDS = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "latitude": rf"latitude\s*:\s*{_N}",
        "longitude": rf"longt?itude\s*:\s*{_N}",
        # The third number counts satellites, but for the Matrice's, which is in metres and has the latitude first.
        "pair": rf"\b(?:GPS|RTK)\s*\(\s*{_N}\s*,\s*{_N}\s*(?:,\s*[-+\d.]+(M)?)?",
        "altitude": rf"(?:abs_alt|altitude)\s*:\s*{_N}",
        "height": rf"(?:rel_alt\s*:|BAROMETER\s*:|\bHb\s*:|\bH\s)\s*{_N}",
        "gimbal": rf"G\.PRY\s*\(\s*{_N}[^,]*,\s*{_N}[^,]*,\s*{_N}",
        "named gimbal": rf"gb_yaw\s*:\s*{_N}\s*gb_pitch\s*:\s*{_N}\s*gb_roll\s*:\s*{_N}",
        "focal": rf"focal_len\s*:\s*{_N}",
        "date": r"([12]\d{3})[-./](\d\d?)[-./](\d\d?)[ T]+(\d\d?):(\d\d):(\d\d)",
    }.items()
}


@dataclass(frozen=True)
class Subtitles:
    starts_s: Array
    rows: Array  # longitude, latitude, altitude, height above take-off, yaw, pitch, roll and focal length in mm
    end_s: float
    began: datetime | None

    @property
    def has_fixes(self) -> bool:
        return bool(np.isfinite(self.rows[:, 0]).any())

    def at(self, time_s: float, width: int, height: int) -> Tags:
        """Interpolate between the cues around a moment. In a gap between them, nothing is known."""
        after = int(np.searchsorted(self.starts_s, time_s, "right").clip(0, len(self.starts_s) - 1))
        before, row = max(after - 1, 0), np.full(self.rows.shape[1], np.nan)
        start_s, end_s = self.starts_s[[before, after]]
        # The last cue holds for a second or so, over which the drone flies on.
        if end_s - start_s <= LONGEST_GAP_S and self.starts_s[0] - 0.2 <= time_s <= self.end_s + 0.2:
            step = self.rows[after] - self.rows[before]
            step[[0, 4, 6]] = (step[[0, 4, 6]] + 180) % 360 - 180
            row = self.rows[before] + step * min((time_s - start_s) / max(end_s - start_s, 1e-9), 2) * (
                after > before
            )
        longitude, latitude, altitude, above, yaw, pitch, roll, focal = (
            None if np.isnan(v) else float(v) for v in row
        )
        return Tags(
            self.began and self.began + timedelta(seconds=time_s),
            longitude,
            latitude,
            altitude,
            equivalent_focal(focal or 0, width, height),
            tuple(row[4:7].tolist()) if None not in (yaw, pitch, roll) else None,
            above,
        )


def subtitles_beside(video: Path) -> Path | None:
    beside = (path for path in sorted(video.parent.iterdir()) if path.name.lower() == f"{video.stem.lower()}.srt")
    return next(beside, None)


def read_subtitles(path: Path) -> Subtitles | None:
    """Return None if the file has no cues."""
    if b"-\0-\0>" in (data := read_input(path)):
        raise InputError(f"{path} is not UTF-8 text; save it as that, or use the drone's own file.")
    _, *parts = _CUE.split(data.decode("utf-8-sig", "replace"))
    cues = sorted(
        (_seconds(parts[at : at + 4]), _seconds(parts[at + 4 : at + 8]), parts[at + 8])
        for at in range(0, len(parts), 9)
    )
    if not cues:
        return None
    began = None
    with suppress(ValueError):
        if date := _FIELDS["date"].search(cues[0][2]):
            began = datetime.strptime(" ".join(date.groups()), "%Y %m %d %H %M %S") - timedelta(seconds=cues[0][0])
    return Subtitles(
        np.array([cue[0] for cue in cues]), np.array([_row(cue[2]) for cue in cues]), cues[-1][1], began
    )


def _seconds(parts: list[str]) -> float:
    return 3600 * int(parts[0]) + 60 * int(parts[1]) + float(f"{parts[2]}.{parts[3]}")


def _row(text: str) -> list[float]:
    found = {name: pattern.search(text) for name, pattern in _FIELDS.items()}

    def value(name: str, group: int = 1) -> float:
        return float(match[group]) if (match := found[name]) else np.nan

    longitude, latitude = value("longitude"), value("latitude")
    if pair := found["pair"]:
        longitude, latitude = (value("pair", 2), value("pair")) if pair[3] else (value("pair"), value("pair", 2))
    if not (abs(latitude) <= 90 and abs(longitude) <= 180) or latitude == longitude == 0:
        longitude = latitude = np.nan
    name, groups = ("gimbal", (3, 1, 2)) if found["gimbal"] else ("named gimbal", (1, 2, 3))
    # Without a decimal point it is in tenths of a millimetre.
    focal = value("focal") / (1 if (stated := found["focal"]) and "." in stated[1] else 10)
    return [
        longitude,
        latitude,
        value("altitude"),
        value("height"),
        *(value(name, group) for group in groups),
        focal,
    ]
