"""What the record says about a map without cameras."""

import numpy as np

from aerloom.mosaicking.stitch import Stitch
from aerloom.mosaicking.stitch_verdict import UNASKED
from aerloom.mosaicking.survey_record import LOCATED
from aerloom.reporting.records import Record, spread_of


def stitch_facts(stitch: Stitch) -> Record:
    accuracy = {
        "tie_points": len(stitch.ties.keys),
        "held_out_error_px": spread_of(stitch.check.errors * _side_px(stitch)),
    }
    return {
        "accuracy": accuracy,
        "groups": [{"photos": len(stitch.placements), "scale_sigma": None}],
        "cameras": [],
    }


def warp_facts(stitch: Stitch) -> list[Record]:
    """Return those of each placement."""
    counts = np.bincount(stitch.ties.cameras.ravel()).tolist()
    unknown: Record = dict.fromkeys([*LOCATED, "tilt_deg", "gps_residual_m"])
    return [unknown | {"group": 0, "tie_points": counts[placement.index]} for placement in stitch.placements]


def stitch_warnings(stitch: Stitch) -> list[str]:
    cause = (
        f"{stitch.camera_fault}. So the photos were joined by"
        if stitch.camera_fault
        else "the photos were joined by"
    )
    warnings = [f"{cause} the {stitch.warp} warp, and the map is in pixels only, with no CRS, scale or north."]
    if (error := np.median(stitch.check.errors)) > UNASKED.error:
        warnings.append(f"the warp fits only to {error * _side_px(stitch):.0f} px; expect steps at seams.")
    if apart := stitch.check.apart:
        first, second = (stitch.linked.shots[index].photo.path.name for index in apart[0])
        warnings.append(
            f"{len(apart)} of the pairs of photos match but lie apart in the map, first {first} and {second}; "
            "either the scene repeats itself, or the map shows something twice."
        )
    return warnings


def _side_px(stitch: Stitch) -> float:
    return float(np.median([max(at.shot.photo.width, at.shot.photo.height) for at in stitch.placements]))
