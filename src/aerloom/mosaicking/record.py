"""The record of a mosaic: what was made, how well, and what became of every input."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerloom import __version__
from aerloom.mosaicking.composition import Composition
from aerloom.mosaicking.control_record import control_warnings
from aerloom.mosaicking.products import Sheet
from aerloom.mosaicking.request import MapRequest, Request
from aerloom.mosaicking.resolution import own_gsd_m
from aerloom.mosaicking.solving import Solution
from aerloom.mosaicking.stitch import Stitch
from aerloom.mosaicking.stitch_record import stitch_facts, stitch_warnings, warp_facts
from aerloom.mosaicking.survey import Survey
from aerloom.mosaicking.survey_record import camera_facts, survey_facts
from aerloom.reporting.records import Record, spread_of

FORMAT = 1
STATUSES = ("matched", "position", "skipped")
ACCURACY = (
    "tie_points",
    "reprojection_error_px",
    "held_out_error_px",
    "gps_horizontal_residual_m",
    "gps_vertical_residual_m",
)
DOUBTFUL_SCALE = 0.02
DOUBTFUL_GPS_M = 10.0
ASTRAY = 10  # times the usual GPS residual
DOUBTFUL_ERROR = 0.0015  # in lengths of the frame


@dataclass(frozen=True)
class Mosaic:
    """A finished map. `record` is the content of the JSON file."""

    record: Record
    path: Path | str  # a text for an s3:// address
    record_path: Path | str
    report_path: Path | str
    reused: dict[str, int]  # how many pieces of each stage an earlier run had done

    def summary(self) -> str:
        counts, raster = self.record["counts"], self.record["map"]
        size = f"{raster['width']} x {raster['height']} pixels"
        if raster["crs"]:
            size += f" of {100 * raster['gsd_m']:.3g} cm, {raster['area_m2'] / 1e4:.2f} ha, {raster['crs_name']}"
        others = [raster, *(other["map"] for other in self.record["other_maps"])]
        names = [name for other in others for name in (other["name"], *other["indices"].values())][1:]
        names += [self.record["dsm"]["name"]] if self.record["dsm"] else []
        return "\n".join([
            f"Photos: {counts['matched']} matched, {counts['position']} placed from GPS alone, "
            f"{counts['skipped']} skipped",
            f"Map: {self.path} ({size}) in {self.record['seconds']:.1f} s",
            *[f"Also: {', '.join(names)}"] * bool(names),
            *[f"Resumed: {sum(self.reused.values())} pieces of work were an earlier run's"] * bool(self.reused),
            f"Report: {self.report_path}",
            *(f"Warning: {warning}" for warning in self.record["warnings"]),
            *(f"Warning: in {other['map']['name']}, {warning}" for other in self.record["other_maps"]
              for warning in other["warnings"] if warning not in self.record["warnings"]),
        ])  # fmt: skip


@dataclass(frozen=True)
class Run:
    """What the records of all of a run's maps share."""

    started: float
    failed: dict[Path, str]  # the photos of a second sensor that gave no map, with the reason
    control: Record | None
    basemap: Record | None
    heights: str  # what they are measured from
    height_offset: float  # to that from the local frame


def make_record(
    wanted: MapRequest,
    solution: Solution,
    composition: Composition,
    sheet: Sheet,
    valid_pixels: int,
    entries: dict[Path, Record],
    request: Request,
    run: Run,
) -> Record:
    grid, batch, is_located = sheet.grid, wanted.batch, sheet.frame is not None
    counts = Counter(photo["status"] for photo in entries.values())
    step_x, _, left, _, step_y, top = grid.transform
    gsd_m = float(f"{grid.step * sheet.unit_m:.12g}")
    placed_by = {"basemap": run.basemap, "control": run.control, "gps": is_located}
    record = {
        "format": FORMAT,
        "job": "mosaic",
        "aerloom": __version__,
        "map": {
            "name": wanted.paths[0].name,
            "georeference": next(filter(placed_by.get, placed_by), "none"),
            "crs": grid.crs and grid.crs.to_string(),
            "crs_name": grid.crs and grid.crs.name,
            "width": grid.width,
            "height": grid.height,
            "bounds": [left, top + step_y * grid.height, left + step_x * grid.width, top],
            "gsd_m": gsd_m if is_located else None,
            "photo_gsd_m": own_gsd_m(composition, sheet.unit_m) if is_located else None,
            "area_m2": round(valid_pixels * gsd_m**2, 1) if is_located else None,
            "sensor": batch.sensor,
            "bands": batch.bands,
            "band_names": list(batch.band_names),
            "unit": batch.unit or None,
            "dtype": batch.dtype,
            "compression": wanted.container.driver.lower() if wanted.container else wanted.codec.name,
            "surface": None if isinstance(solution, Stitch) else "dense" if request.dense else "sparse",
            "height_reference": run.heights if is_located else None,
            "indices": {index.name: path.name for path, index in wanted.indices.items()},
        },
        "counts": {status: counts[status] for status in STATUSES},
        "networks": {
            "weights": {kind: path.name for kind, path in request.methods.networks.weights.items()},
            "classes": request.methods.networks.classes,
        },
        "methods": request.methods.names | ({"warp": solution.warp} if isinstance(solution, Stitch) else {}),
        **_facts(solution, run),
        "control": run.control,
        "basemap": run.basemap,
        "other_maps": [],
        "dsm": None,
        "warnings": [],
        "photos": list(entries.values()),
    }
    record["warnings"] = [
        *request.references.warnings,
        *dict.fromkeys(f"{why}." for why in run.failed.values()),
        *_warnings(solution, record),
    ]
    return record


def photo_entries(
    solution: Solution, composition: Composition, sheet: Sheet, names: dict[Path, str], run: Run
) -> dict[Path, Record]:
    """Return what became of each file of the survey's batch."""
    entries: dict[Path, Record] = {
        path: {"name": names[path], "status": "skipped"} for path in sorted(solution.linked.batch.paths)
    }
    for path, reason in solution.reasons.items():
        entries[path]["reason"] = reason
    every = (
        warp_facts(solution)
        if isinstance(solution, Stitch)
        else camera_facts(solution, sheet.frame, run.height_offset)
    )
    for number, (placement, facts) in enumerate(zip(solution.placements, every, strict=True)):
        for entry in (entries[file.path] for file in placement.shot.capture.files):
            if placement.matched or number in composition.shown:
                entry |= {
                    "status": "matched" if placement.matched else "position",
                    "shown": number in composition.shown,
                    **facts,
                }
            else:
                entry["reason"] += ", and other photos cover its ground"
    return entries


def _facts(solution: Solution, run: Run) -> Record:
    facts = stitch_facts(solution) if isinstance(solution, Stitch) else survey_facts(solution, bool(run.basemap))
    alignments = filter(None, (at.shot.alignment for at in solution.placements if at.matched))
    between_bands = spread_of(np.array([px for alignment in alignments for px in alignment.residuals_px]))
    return facts | {"accuracy": dict.fromkeys(ACCURACY) | facts["accuracy"] | {"band_residual_px": between_bands}}


def _warnings(solution: Solution, record: Record) -> list[str]:
    raster, counts, groups, accuracy = (record[key] for key in ("map", "counts", "groups", "accuracy"))
    warnings = control_warnings(record["control"], raster["gsd_m"]) if record["control"] else []
    if isinstance(solution, Stitch):
        warnings += stitch_warnings(solution)
    elif not raster["crs"]:
        warnings.append(
            "the photos have no GPS positions, so the map is in pixels only, with no place, scale or north; "
            "--geo, --gcp or --basemap would georeference it."
        )
    if counts["matched"] < 0.8 * (total := sum(counts.values())):
        warnings.append(f"only {counts['matched']} of {total} inputs matched; the report gives the reasons.")
    if counts["position"]:
        warnings.append("photos placed from GPS alone can be metres off; the report shows where they lie.")
    if len(groups) > 1:
        warnings.append(
            f"the photos form {len(groups)} groups with no match between them; each is placed by its own GPS."
        )
    if (scale_sigma := max(group["scale_sigma"] or 0 for group in groups)) > DOUBTFUL_SCALE:
        source = "control" if record["control"] else "GPS"
        warnings.append(
            f"the {source} fixes the scale only to about {scale_sigma:.0%}; a larger area would fix it better."
        )
    if residuals := accuracy["gps_horizontal_residual_m"]:
        gps_m = residuals["median"]
        if gps_m > DOUBTFUL_GPS_M and raster["georeference"] == "gps":
            warnings.append(f"the GPS is about {gps_m:.0f} m off, and the map's position can be as well.")
        if astray := [
            photo for photo in record["photos"] if (photo.get("gps_residual_m") or 0) > ASTRAY * max(gps_m, 2)
        ]:
            warnings.append(
                f"matching overruled the GPS position of {len(astray)} of the photos, first {astray[0]['name']}."
            )
    if isinstance(solution, Survey) and np.median(solution.poses.errors) > DOUBTFUL_ERROR:
        error_px = accuracy["reprojection_error_px"]["median"]
        warnings.append(
            f"the photos fit only to {error_px:.0f} px, as with a slow rolling shutter; expect steps at seams."
        )
    if raster["indices"] and not solution.linked.batch.is_calibrated:
        warnings.append(
            "nothing calibrates the bands against each other, so the index shows differences within this map, "
            "but its level does not compare with other cameras'; --panel would fix that."
        )
    if (
        record["map"]["surface"] == "dense"
        and raster["crs"]
        and any(camera["lens_source"] == "guess" for camera in record["cameras"])
    ):
        warnings.append("the photos do not state their focal length, so heights may all be too large or too small.")
    return warnings
