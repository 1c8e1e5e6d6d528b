"""What says where a flight was, besides its photos' tags: files of positions and of control points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.control_points import read_control_points
from aerloom.formats.photo import Fix
from aerloom.formats.positions import read_positions
from aerloom.geometry.earth import LocalFrame
from aerloom.mosaicking.captures import Batch, Capture
from aerloom.mosaicking.control import Control
from aerloom.mosaicking.intake import Intake
from aerloom.mosaicking.telemetry import read_telemetry

UNLISTED_M = 30.0  # so that tags count for little beside a file that was made to correct them
TAGGED_HEIGHTS = "the photos' GPS altitudes, which may be above sea level or the ellipsoid"


@dataclass(frozen=True)
class References:
    frame: LocalFrame | None
    positions: Array  # (n, 2) of the fixes in that frame
    control: Control | None
    altitudes: str  # what the fixes' altitudes are measured from
    warnings: list[str]


def read_references(
    batches: list[Batch],
    intake: Intake,
    geo: Sequence[Path],
    gcp: Path | None,
    checkpoints: Sequence[str],
    has_basemap: bool,
) -> tuple[list[Batch], References]:
    """Return the batches with the positions that the files give, too."""
    if gcp and has_basemap:
        raise InputError("--gcp and --basemap would each place the map; choose one.")
    if checkpoints and not gcp:
        raise InputError("--checkpoints names points of a --gcp file; add that.")
    altitudes, warnings = TAGGED_HEIGHTS, []
    if geo:
        files = [read_positions(path, intake.by_path, _degrees(batches)) for path in geo]
        fixes = {path: fix for file in files for path, fix in file.fixes.items()}
        batches, altitudes = [_with_fixes(batch, fixes) for batch in batches], files[0].height_reference
        warnings = _unlisted(batches, fixes, [text for file in files for text in file.strays], intake)
    if (gcp or has_basemap) and len(np.unique(_degrees(batches).round(6), axis=0)) == 1:
        # A camera that lost its receiver repeats the last fix, which says nothing of the flight's shape.
        batches = [
            replace(batch, captures=[_with_fix(capture, None) for capture in batch.captures]) for batch in batches
        ]

    telemetry = read_telemetry([capture.photo for batch in batches for capture in batch.captures])
    frame, positions, control = telemetry.frame, telemetry.positions[telemetry.has_fix], None
    if gcp:
        points = read_control_points(
            gcp, intake.by_path, frame.to_degrees(positions) if frame else positions, checkpoints
        )
        frame = frame or LocalFrame.around(*np.transpose([(point.longitude, point.latitude) for point in points]))
        control = Control.of(gcp, points, frame)
    return batches, References(frame, positions, control, altitudes, warnings)


def _degrees(batches: list[Batch]) -> Array:
    fixes = filter(None, (capture.photo.fix for batch in batches for capture in batch.captures))
    return np.reshape([(fix.longitude, fix.latitude) for fix in fixes], (-1, 2))


def _listed(capture: Capture, fixes: dict[Path, Fix]) -> Fix | None:
    return next((fixes[file.path] for file in (capture.photo, *capture.files) if file.path in fixes), None)


def _with_fixes(batch: Batch, fixes: dict[Path, Fix]) -> Batch:
    """A photo that is not listed keeps its tags' place, but not their height, which has another reference."""
    if not any(_listed(capture, fixes) for capture in batch.captures):
        return batch
    captures = []
    for capture in batch.captures:
        tagged = capture.photo.fix and Fix(
            capture.photo.fix.latitude, capture.photo.fix.longitude, None, UNLISTED_M
        )
        captures.append(_with_fix(capture, _listed(capture, fixes) or tagged))
    return replace(batch, captures=captures)


def _with_fix(capture: Capture, fix: Fix | None) -> Capture:
    return replace(capture, photo=replace(capture.photo, fix=fix))


def _unlisted(batches: list[Batch], fixes: dict[Path, Fix], strays: list[str], intake: Intake) -> list[str]:
    warnings = [f"{strays[0]}{f', as do {len(strays) - 1} more' * (len(strays) > 1)}."] if strays else []
    for batch in batches:
        missing = [capture.photo.path for capture in batch.captures if not _listed(capture, fixes)]
        if 0 < len(missing) < len(batch.captures):
            warnings.append(
                f"--geo gives no position for {len(missing)} of the photos, first {intake.names[missing[0]]}."
            )
    return warnings
