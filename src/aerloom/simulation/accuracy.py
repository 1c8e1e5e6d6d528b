"""Measures a map of a simulated flight against the truth, from its pixels alone."""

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
from aerloom.reporting.records import Record
from aerloom.simulation.landscape import target_pattern

REACH = 3.4  # in targets' sides: short of halfway to the next
LEAST_CORRELATION = 0.7
FEWEST_VIEWS = 3


def measure_against_truth(map_path: Path, truth: Record) -> Record:
    """Look for the survey targets that several photos saw. Errors are the median and the 90th percentile.

    `error` is the distance from the true place, which includes what the GPS is off by as a whole.
    `shape` is what is left of it after the best shift, turn and scale.
    """
    frame = LocalFrame(truth["origin"]["longitude"], truth["origin"]["latitude"])
    targets = _well_seen_targets(truth)
    with rasterio.open(map_path) as raster:
        to_crs = Transformer.from_crs("EPSG:4326", raster.crs.to_wkt(), always_xy=True)

        def to_pixels(places: Array) -> Array:
            rows, columns = rowcol(raster.transform, *to_crs.transform(*frame.to_degrees(places).T), op=np.positive)
            return columns - 0.5 + 1j * (rows - 0.5)

        expected = to_pixels(targets)
        gsd_m = float(1 / abs(np.diff(to_pixels(np.eye(2, k=-1)))[0]))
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


def _well_seen_targets(truth: Record) -> Array:
    lens, targets = Lens(**truth["lens"]), np.reshape(truth["targets"], (-1, 3))
    views = np.zeros(len(targets), int)
    for photo in truth["photos"]:
        x, y = Camera(lens, np.array(photo["attitude"]), np.array(photo["position"])).to_frame(*targets.T)
        views += (np.abs(x) < 0.9 * lens.half_width) & (np.abs(y) < 0.9 * lens.half_height)
    return targets[views >= min(FEWEST_VIEWS, len(truth["photos"])), :2]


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
