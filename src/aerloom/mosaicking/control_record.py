"""What the record says about the control points."""

from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grid import MapGrid
from aerloom.mosaicking.survey import Survey
from aerloom.reporting.records import Record

DOUBTFUL_PX = 10


def control_record(survey: Survey, names: dict[Path, str], grid: MapGrid) -> Record | None:
    poses = survey.poses
    if not (hold := poses.hold):
        return None
    side_of = {
        file.path: max(file.width, file.height) for capture in survey.batch.captures for file in capture.files
    }
    errors_px = {
        mark.line: float(error) * side_of[mark.photo]
        for mark, error in zip(hold.marks, poses.mark_errors, strict=True)
    }
    misses, points = poses.control_places - hold.control.places, []
    for point, miss, place, used in zip(hold.control.points, misses, hold.control.places, hold.used, strict=True):
        marks = [
            {"photo": names[mark.photo], "line": mark.line}
            | (
                {"reason": hold.faults[mark.line]}
                if mark.line in hold.faults
                else {"error_px": round(errors_px[mark.line], 2)}
            )
            for mark in point.marks
        ]
        points.append({
            "label": point.label,
            "role": "control" if used else "checkpoint" if point.is_checkpoint else "left out",
            "error_m": [_known(part, 4) for part in miss],
            "error_px": _known(np.hypot(*miss[:2]) / grid.step, 2),
            "pixel": grid.from_local(place[None, :2])[0].round(1).tolist(),
            "marks": marks,
        })  # fmt: skip
    summary = {
        role: {"horizontal_rms_m": _rms(np.hypot(*misses[chosen, :2].T)), "vertical_rms_m": _rms(misses[chosen, 2])}
        for role, chosen in (("control", hold.used), ("checkpoints", hold.control.is_checkpoint))
    }
    return {"file": hold.control.path.name, "accuracy": summary, "points": points}


def control_warnings(control: Record, gsd_m: float) -> list[str]:
    warnings = [
        f"the sighting of {point['label']} in {mark['photo']} (line {mark['line']} of {control['file']}) "
        f"was left out: {mark['reason']}."
        for point in control["points"]
        for mark in point["marks"]
        if "reason" in mark
    ]
    for role, figures in control["accuracy"].items():
        if (rms_m := figures["horizontal_rms_m"]) and rms_m > DOUBTFUL_PX * gsd_m:
            warnings.append(f"the map misses its {role} by {rms_m:.2f} m; the report gives each point's error.")
    return warnings


def _known(value: float, digits: int) -> float | None:
    return round(float(value), digits) if np.isfinite(value) else None


def _rms(values: Array) -> float | None:
    return _known(np.sqrt(np.nanmean(values**2)), 4) if np.isfinite(values).any() else None
