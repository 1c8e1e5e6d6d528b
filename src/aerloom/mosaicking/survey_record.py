"""What the record says about cameras."""

from typing import Any

import numpy as np

from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.lens import TERMS
from aerloom.geometry.rotations import heading_deg, tilt_deg
from aerloom.mosaicking.survey import Survey
from aerloom.reporting.records import Record, spread_of

LOCATED = ("longitude", "latitude", "altitude_m", "height_m", "heading_deg", "attitude")


def survey_facts(survey: Survey, has_basemap: bool) -> Record:
    groups = [
        {
            "photos": len(members),
            "scale_sigma": round(sigma, 5) if np.isfinite(sigma) and survey.is_leader and not has_basemap else None,
        }
        for members, sigma in zip(survey.verdict.groups, survey.verdict.scale_sigmas, strict=True)
    ]
    return {"accuracy": _accuracy(survey), "groups": groups, "cameras": _cameras(survey)}


def camera_facts(survey: Survey, frame: LocalFrame | None, height_offset: float) -> list[Record]:
    """Return those of each placement."""
    positions = np.array([placement.camera.position[:2] for placement in survey.placements])
    degrees = frame.to_degrees(positions).round(8).tolist() if frame else []
    tie_points = dict(zip(survey.poses.photos, survey.poses.counts.tolist(), strict=True))
    every = []
    for number, placement in enumerate(survey.placements):
        camera = placement.camera
        attitude = frame.true_attitude(camera.attitude) if frame else camera.attitude
        facts: Record = dict.fromkeys(LOCATED) | {"tilt_deg": round(float(tilt_deg(attitude)), 2)}
        if frame:
            facts |= {
                "longitude": degrees[number][0],
                "latitude": degrees[number][1],
                "altitude_m": round(float(camera.position[2] + height_offset) * frame.unit_m, 3),
                "height_m": round(placement.height_m * frame.unit_m, 2),
                "heading_deg": round(float(heading_deg(attitude)) % 360, 2),
                "attitude": attitude.round(6).tolist(),
            }
        if placement.matched:
            miss_m = float(np.hypot(*(positions[number] - survey.telemetry.positions[placement.index])))
            residual_m = round(miss_m, 3) if np.isfinite(miss_m) and survey.is_leader else None
            facts |= {
                "group": placement.rank,
                "tie_points": tie_points[placement.index],
                "gps_residual_m": residual_m,
            }
        every.append(facts)
    return every


def _accuracy(survey: Survey) -> Record:
    matched, poses, telemetry = survey.ground.placements, survey.poses, survey.telemetry
    sides = np.zeros(len(telemetry.positions), np.float32)
    indexes = [placement.index for placement in matched]
    sides[indexes] = [max(placement.shot.photo.width, placement.shot.photo.height) for placement in matched]
    sides = sides[poses.photos].repeat(poses.counts)
    positions = np.array([placement.camera.position for placement in matched])
    rises = positions[:, 2] - telemetry.altitudes[indexes]
    for flight in np.unique(telemetry.flights[indexes][np.isfinite(rises)]):
        members = telemetry.flights[indexes] == flight
        rises[members] -= np.nanmedian(rises[members])
    return {
        "tie_points": len(survey.ground.tie_points),
        "reprojection_error_px": spread_of((poses.errors * sides)[sides > 0]),
        "gps_horizontal_residual_m": spread_of(np.hypot(*(positions[:, :2] - telemetry.positions[indexes]).T))
        if survey.is_leader
        else None,
        "gps_vertical_residual_m": spread_of(np.abs(rises)) if survey.is_leader else None,
    }


def _cameras(survey: Survey) -> list[Record]:
    cameras: dict[Any, Record] = {}
    for placement in survey.ground.placements:
        photo, lens = placement.shot.photo, placement.camera.lens
        side = max(photo.width, photo.height)
        description = {
            "name": photo.camera or "unknown",
            "width": photo.width,
            "height": photo.height,
            "photos": 0,
            "lens_source": photo.lens_source,
            "initial_focal_px": round(photo.lens.focal * side, 1),
            "focal_px": round(lens.focal * side, 1),
            "lens": dict(zip(TERMS, lens.terms.round(6).tolist(), strict=True)),
        }
        cameras.setdefault((lens, side), description)["photos"] += 1
    return list(cameras.values())
