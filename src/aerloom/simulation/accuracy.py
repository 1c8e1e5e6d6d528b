"""Measures a map of a simulated flight against the truth, from its pixels alone."""

import json
from pathlib import Path

import cv2
import numpy as np
import rasterio
from pyproj import Transformer
from rasterio.transform import rowcol

from aerloom.arrays import Array
from aerloom.errors import AlignmentError
from aerloom.geometry.camera import Camera
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.lens import Lens
from aerloom.geometry.peaks import vertex
from aerloom.geometry.robust import fit_similarity_robustly
from aerloom.mosaicking.placement import FARTHEST, Placement
from aerloom.reporting.records import Record
from aerloom.simulation.control import frames_of
from aerloom.simulation.landscape import CAR_M, target_pattern

REACH = 3.4  # in targets' sides: short of halfway to the next
LEAST_CORRELATION = 0.7
FEWEST_VIEWS = 3


def measure_against_truth(map_path: Path, truth: Record) -> Record:
    """Look for the survey targets that several photos saw. Errors are the median and the 90th percentile.

    `error` is the distance from the true place, which includes what the GPS is off by as a whole.
    `shape` is what is left of it after the best shift, turn and scale.
    """
    targets = np.reshape(truth["targets"], (-1, 3))
    with rasterio.open(map_path) as raster:
        expected, gsd_m = pixels_of(raster, truth, targets[well_seen(targets, truth), :2]), gsd_of(raster, truth)
        seen = np.array([_find_target(raster, place, round(truth["target_m"] / gsd_m * 0.9)) for place in expected])
    found = np.isfinite(seen)
    if found.sum() < 3:
        raise AlignmentError(f"Only {found.sum()} of the {len(found)} survey targets were found in {map_path}.")
    expected, seen = expected[found], seen[found]
    factor, shift = fit_similarity_robustly(expected, seen)
    errors_px = np.percentile(abs(seen - expected), [50, 90])
    return {
        "targets": len(found),
        "found": int(found.sum()),
        "error_m": (errors_px * gsd_m).round(3).tolist(),
        "error_px": errors_px.round(2).tolist(),
        "shape_px": np.percentile(abs(seen - factor * expected - shift), [50, 90]).round(2).tolist(),
        "scale": round(float(abs(factor)), 5),
    }


def sampled_values(map_path: Path, truth: Record) -> tuple[Array, dict[str, Array]]:
    """Return the map's (n, bands) means over the truth's well seen samples, and each band's true values there."""
    kept = well_seen(np.reshape(truth["targets"], (-1, 3)), truth)
    samples = {name: np.array(values)[kept] for name, values in truth["samples"].items()}
    with rasterio.open(map_path) as raster:
        side = round(truth["target_m"] / gsd_of(raster, truth))
        corners = np.rint(pixels_of(raster, truth, samples.pop("places")) - (side - 1) / 2 * (1 + 1j))
        chips = (
            raster.read(window=((at.imag, at.imag + side), (at.real, at.real + side)), masked=True)
            for at in corners
        )
        return np.array([chip.astype(float).filled(np.nan).mean(axis=(1, 2)) for chip in chips]), samples


def car_sightings(seams_path: Path, truth: Record) -> list[Array]:
    """Return for each moving car and each photo the share of the car that the map takes from that photo.

    `seams_path` is the map's GeoJSON of seams. What lies beyond the photo's edge, and no photo shows, does not count.
    """
    frame, lens = LocalFrame(truth["origin"]["longitude"], truth["origin"]["latitude"]), Lens(**truth["lens"])
    rings = {
        feature["properties"]["name"]: [
            frame.from_degrees(*np.transpose(ring)).astype(np.float32)
            for part in feature["geometry"]["coordinates"]
            for ring in part
        ]
        for feature in json.loads(seams_path.read_bytes())["features"]
    }
    roof = (
        np.dstack(np.meshgrid(np.linspace(-0.5, 0.5, 9), np.linspace(-0.5, 0.5, 4))).reshape(-1, 2)
        * CAR_M[:2]
        @ [1, 1j]
    )
    sightings = []
    for car in truth["cars"]:
        shares, turned = np.zeros(len(truth["photos"])), roof * np.exp(1j * np.angle(complex(*car["velocity"])))
        for number, (place, photo) in enumerate(zip(np.array(car["places"]), truth["photos"], strict=True)):
            eye = np.array(photo["position"])
            points = place + np.column_stack([turned.real, turned.imag, np.full(len(roof), CAR_M[2])])
            if np.isfinite(frames_of(points, [Camera(lens, np.array(photo["attitude"]), eye)])).any():
                leaning = eye + (points - eye) * (eye[2] - place[2]) / (eye[2] - place[2] - CAR_M[2])
                owners = [
                    [name for name, own in rings.items() if _holds(own, point)] for point in leaning[:, :2].tolist()
                ]
                shares[number] = sum(photo["name"] in names for names in owners) / max(sum(map(bool, owners)), 1)
        sightings.append(shares)
    return sightings


def _holds(rings: list[Array], point: list[float]) -> bool:
    return sum(cv2.pointPolygonTest(ring, point, False) > 0 for ring in rings) % 2 == 1


def pixels_of(raster: rasterio.DatasetReader, truth: Record, places: Array) -> Array:
    """Return where a map should show (n, 2) places of the simulation, as column + i row."""
    degrees = LocalFrame(truth["origin"]["longitude"], truth["origin"]["latitude"]).to_degrees(places)
    x, y = Transformer.from_crs("EPSG:4326", raster.crs.to_wkt(), always_xy=True).transform(*degrees.T)
    rows, columns = rowcol(raster.transform, x, y, op=np.positive)
    return columns - 0.5 + 1j * (rows - 0.5)


def gsd_of(raster: rasterio.DatasetReader, truth: Record) -> float:
    return float(1 / abs(np.diff(pixels_of(raster, truth, np.eye(2, k=-1)))[0]))


def well_seen(points: Array, truth: Record) -> Array:
    lens = Lens(**truth["lens"])
    cameras = [Camera(lens, np.array(photo["attitude"]), np.array(photo["position"])) for photo in truth["photos"]]
    return np.isfinite(frames_of(points, cameras)[..., 0]).sum(axis=0) >= min(FEWEST_VIEWS, len(cameras))


def _find_target(raster: rasterio.DatasetReader, near: complex, side_px: int) -> complex:
    reach = round((REACH + 0.5) * side_px / 0.9)
    left, top = max(round(near.real) - reach, 0), max(round(near.imag) - reach, 0)
    chip = raster.read(
        1, window=((top, max(round(near.imag) + reach, top)), (left, max(round(near.real) + reach, left)))
    )
    if min(chip.shape) <= side_px + 2:
        return complex(np.nan)
    scores = cv2.matchTemplate(
        chip.astype(np.float32), target_pattern(side_px).astype(np.float32), cv2.TM_CCOEFF_NORMED
    )
    row, column = np.add(np.unravel_index(scores[1:-1, 1:-1].argmax(), np.subtract(scores.shape, 2)), 1)
    if scores[row, column] < LEAST_CORRELATION:
        return complex(np.nan)
    x, y = (
        column + vertex(*scores[row, column - 1 : column + 2]),
        row + vertex(*scores[row - 1 : row + 2, column]),
    )
    return complex(left + x + (side_px - 1) / 2, top + y + (side_px - 1) / 2)


def misfits_between_strips(placements: dict[int, Placement], truth: Record) -> Array:
    """Return how far apart two passes put each target, in the frames' pixels. The keys number the truth's frames."""
    lens, targets = Lens(**truth["lens"]), np.reshape(truth["targets"], (-1, 3))
    numbers, stated = np.array(sorted(placements)), truth["photos"]
    cameras = [Camera(lens, np.array(stated[at]["attitude"]), np.array(stated[at]["position"])) for at in numbers]
    misfits = []
    for seen in np.moveaxis(frames_of(targets, cameras), 1, 0):
        showing = np.flatnonzero(np.isfinite(seen[:, 0]))
        places = []
        for run in np.split(showing, np.flatnonzero(np.diff(showing) > 1) + 1) if len(showing) else ():
            best = run[np.hypot(*seen[run].T).argmin()]
            at = placements[int(numbers[best])]
            places.append(at.surface.under(at.camera, seen[best, None], FARTHEST)[0])
        misfits += np.hypot(*np.diff(np.reshape(places, (-1, 2)), axis=0).T).tolist()
    return np.array(misfits) / np.median([at.gsd_m for at in placements.values()])
