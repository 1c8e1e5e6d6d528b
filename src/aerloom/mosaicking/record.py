"""The record of a mosaic: what was made, how well, and what became of every input."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from aerloom import __version__
from aerloom.arrays import Array
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.grid import MapGrid
from aerloom.geometry.lens import TERMS
from aerloom.geometry.rotations import heading_deg, tilt_deg
from aerloom.mosaicking.composition import Composition
from aerloom.mosaicking.intake import Intake
from aerloom.mosaicking.resolution import own_gsd_m
from aerloom.mosaicking.survey import Survey
from aerloom.reporting.records import Record

FORMAT = 1
STATUSES = ("matched", "position", "skipped")
DOUBTFUL_SCALE = 0.02
DOUBTFUL_GPS_M = 10.0
ASTRAY = 10  # times the usual GPS residual
DOUBTFUL_ERROR = 0.0015  # in lengths of the frame


@dataclass(frozen=True)
class Mosaic:
    """A finished map. `record` is the content of the JSON file."""

    record: Record
    path: Path
    record_path: Path
    report_path: Path

    def summary(self) -> str:
        counts, raster = self.record["counts"], self.record["map"]
        return "\n".join([
            f"Photos: {counts['matched']} matched, {counts['position']} placed from GPS alone, "
            f"{counts['skipped']} skipped",
            f"Map: {self.path} ({raster['width']} x {raster['height']} pixels of {100 * raster['gsd_m']:.3g} cm, "
            f"{raster['area_m2'] / 1e4:.2f} ha, {raster['crs_name']}) in {self.record['seconds']:.1f} s",
            f"Report: {self.report_path}",
            *(f"Warning: {warning}" for warning in self.record["warnings"]),
        ])  # fmt: skip


def make_record(
    intake: Intake,
    survey: Survey,
    composition: Composition,
    grid: MapGrid,
    codec: TileCodec,
    valid_pixels: int,
    name: str,
) -> Record:
    photos = _photos(intake, survey, composition)
    counts = Counter(photo["status"] for photo in photos)
    step_x, _, left, _, step_y, top = grid.transform
    accuracy = _accuracy(survey)
    return {
        "format": FORMAT,
        "job": "mosaic",
        "aerloom": __version__,
        "map": {
            "name": name,
            "crs": grid.crs.to_string(),
            "crs_name": grid.crs.name,
            "width": grid.width,
            "height": grid.height,
            "bounds": [left, top + step_y * grid.height, left + step_x * grid.width, top],
            "gsd_m": float(grid.gsd_m),
            "photo_gsd_m": own_gsd_m(list(composition.shown.values())),
            "area_m2": round(valid_pixels * grid.gsd_m**2, 1),
            "bands": codec.bands,
            "dtype": codec.dtype,
            "compression": codec.name,
        },
        "counts": {status: counts[status] for status in STATUSES},
        "accuracy": accuracy,
        "groups": [
            {"photos": len(members), "scale_sigma": round(sigma, 5)}
            for members, sigma in zip(survey.verdict.groups, survey.verdict.scale_sigmas, strict=True)
        ],
        "cameras": _cameras(survey),
        "warnings": _warnings(survey, photos, counts, accuracy),
        "photos": photos,
    }


def _photos(intake: Intake, survey: Survey, composition: Composition) -> list[Record]:
    entries: dict[Path, Record] = {path: {"name": name, "status": "skipped"} for path, name in intake.names.items()}
    for path, reason in survey.reasons.items():
        entries[path]["reason"] = reason
    positions = np.array([placement.camera.position[:2] for placement in survey.placements])
    degrees = survey.telemetry.frame.to_degrees(positions).round(8).tolist()
    tie_points = dict(zip(survey.poses.photos, np.bincount(survey.poses.sightings.cameras).tolist(), strict=False))
    for number, placement in enumerate(survey.placements):
        entry = entries[placement.shot.photo.path]
        if not placement.matched and number not in composition.shown:
            entry["reason"] += ", and other photos cover its ground"
            continue
        entry |= {
            "status": "matched" if placement.matched else "position",
            "shown": number in composition.shown,
            "longitude": degrees[number][0],
            "latitude": degrees[number][1],
            "height_m": round(placement.height_m, 2),
            "heading_deg": round(float(heading_deg(placement.camera.attitude)) % 360, 2),
            "tilt_deg": round(float(tilt_deg(placement.camera.attitude)), 2),
        }
        if placement.matched:
            miss_m = float(np.hypot(*(positions[number] - survey.telemetry.positions[placement.index])))
            residual_m = round(miss_m, 3) if np.isfinite(miss_m) else None
            entry |= {
                "group": placement.rank,
                "tie_points": tie_points[placement.index],
                "gps_residual_m": residual_m,
            }
    return list(entries.values())


def _accuracy(survey: Survey) -> Record:
    matched, poses, telemetry = survey.ground.placements, survey.poses, survey.telemetry
    sides = np.zeros(len(telemetry.positions))
    indexes = [placement.index for placement in matched]
    sides[indexes] = [max(placement.shot.photo.width, placement.shot.photo.height) for placement in matched]
    sides = sides[poses.photos[poses.sightings.cameras]]
    positions = np.array([placement.camera.position for placement in matched])
    rises = positions[:, 2] - telemetry.altitudes[indexes]
    for flight in np.unique(telemetry.flights[indexes][np.isfinite(rises)]):
        members = telemetry.flights[indexes] == flight
        rises[members] -= np.nanmedian(rises[members])
    return {
        "tie_points": len(survey.ground.tie_points),
        "reprojection_error_px": _spread((poses.errors * sides)[sides > 0]),
        "gps_horizontal_residual_m": _spread(np.hypot(*(positions[:, :2] - telemetry.positions[indexes]).T)),
        "gps_vertical_residual_m": _spread(np.abs(rises)),
    }


def _spread(lengths: Array) -> dict[str, float] | None:
    known = lengths[np.isfinite(lengths)]
    if not len(known):
        return None
    figures = {"median": np.median(known), "rms": np.sqrt(np.mean(known**2)), "max": known.max()}
    return {name: round(float(value), 3) for name, value in figures.items()}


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


def _warnings(survey: Survey, photos: list[Record], counts: Counter[str], accuracy: Record) -> list[str]:
    warnings, groups = [], survey.verdict.groups
    if counts["matched"] < 0.8 * counts.total():
        warnings.append(
            f"only {counts['matched']} of {counts.total()} inputs matched; the report gives the reasons."
        )
    if counts["position"]:
        warnings.append("photos placed from GPS alone can be metres off; the report shows where they lie.")
    if len(groups) > 1:
        warnings.append(
            f"the photos form {len(groups)} groups with no match between them; each is placed by its own GPS."
        )
    if (scale_sigma := max(survey.verdict.scale_sigmas)) > DOUBTFUL_SCALE:
        warnings.append(
            f"the GPS fixes the scale only to about {scale_sigma:.0%}; a larger area would fix it better."
        )
    if (gps_m := accuracy["gps_horizontal_residual_m"]["median"]) > DOUBTFUL_GPS_M:
        warnings.append(f"the GPS is about {gps_m:.0f} m off, and the map's position can be as well.")
    if astray := [photo for photo in photos if (photo.get("gps_residual_m") or 0) > ASTRAY * max(gps_m, 2)]:
        warnings.append(
            f"matching overruled the GPS position of {len(astray)} of the photos, first {astray[0]['name']}."
        )
    if np.median(survey.poses.errors) > DOUBTFUL_ERROR:
        error_px = accuracy["reprojection_error_px"]["median"]
        warnings.append(
            f"the photos fit only to {error_px:.0f} px, as with a slow rolling shutter; expect steps at seams."
        )
    return warnings
