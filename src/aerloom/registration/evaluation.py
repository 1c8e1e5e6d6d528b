"""The evaluate job: all measures of an image or of a pair, from files or arrays."""

import os
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.checkpoints import read_checkpoints
from aerloom.formats.georeference import Georeference
from aerloom.formats.rasters import RasterLike, open_raster
from aerloom.geometry.transforms import FREEDOMS, TransformFitter, transformed
from aerloom.registration.location import locate
from aerloom.registration.masks import mask_out
from aerloom.registration.result import Registration
from aerloom.reporting import metrics
from aerloom.reporting.records import Record
from aerloom.runtime.limits import MAX_EVALUATED_VALUES

FORMAT = 1


def evaluate_image(image: RasterLike, *, mask: RasterLike | None = None) -> Record:
    """Return an image's entropy, average gradient, standard deviation and energy gradient."""
    pixels, _ = _read(image, mask)
    measures = metrics.entropy, metrics.average_gradient, metrics.standard_deviation, metrics.energy_gradient
    return {"format": FORMAT, "job": "evaluate image"} | {measure.__name__: measure(pixels) for measure in measures}


def evaluate_pair(
    reference: RasterLike,
    aligned: RasterLike,
    *,
    mask: RasterLike | None = None,
    checkpoints: str | os.PathLike[str] | Array | None = None,
    registration: str | os.PathLike[str] | Registration | None = None,
) -> Record:
    """Return MAE, PSNR, SSIM, MI and NMI of two images on one grid; and with checkpoints, a registration's errors.

    Args:
        mask: A raster on any grid that is not 0 where the images must be ignored.
        checkpoints: Rows of x and y in the reference, then x and y in the moving image; a file or an array.
        registration: The one to check, or its record. By default, the record beside `aligned`.
    """
    (first, our_place), (second, their_place) = _read(reference, mask), _read(aligned, None)
    corners, located = our_place.spread_pixels(count=2), locate(our_place, their_place)
    if first.shape[:2] != second.shape[:2] or (
        located and np.abs(located.to_moving(corners) - corners).max() > 0.05
    ):
        raise InputError(
            "The images are not on one grid; compare the reference with what `aerloom register` wrote."
        )
    span = float(np.iinfo(first.dtype).max) - np.iinfo(first.dtype).min if first.dtype.kind in "ui" else None
    if first.shape[2] != second.shape[2]:
        first, second = (np.ma.filled(image.astype(float), np.nan).mean(axis=2) for image in (first, second))
    peak = metrics.psnr(first, second, data_range=span)
    record = {
        "format": FORMAT,
        "job": "evaluate pair",
        "mae": metrics.mae(first, second),
        "psnr": peak if np.isfinite(peak) else None,
        "ssim": metrics.ssim(first, second, data_range=span),
        "mi": metrics.mutual_information(first, second),
        "nmi": metrics.normalised_mutual_information(first, second),
    }
    if checkpoints is None:
        return record
    if registration is None:
        if isinstance(aligned, np.ndarray):
            raise InputError("Checkpoints need the registration that they are to check.")
        registration = Path(aligned).with_suffix(".report.json")
    checked = registration if isinstance(registration, Registration) else Registration.load(registration)
    return record | _against_checkpoints(
        checked, checkpoints if isinstance(checkpoints, np.ndarray) else read_checkpoints(Path(checkpoints))
    )


def _against_checkpoints(registration: Registration, table: Array) -> Record:
    """The tie points are judged against the richest transform that the checkpoints amply determine."""
    true, moving = table[:, :2], table[:, 2:]
    record: Record = {
        "checkpoints": len(table),
        "checkpoint_rmse_px": metrics.checkpoint_rmse(registration.to_reference(moving), true),
    }
    if kinds := [kind for kind, freedoms in FREEDOMS.items() if 2 < freedoms <= len(table)]:
        truth = TransformFitter(moving, true, np.eye(2))(kinds[-1], np.ones(len(true)))
        ties = registration.tie_points
        matches = ties.reference[ties.agreeing], transformed(truth, ties.moving[ties.agreeing])
        for tolerance in (1, 3) if ties.agreeing.any() else ():
            count, rate = metrics.correct_matches(*matches, tolerance)
            record |= {f"correct_matches_{tolerance}px": count, f"correct_match_rate_{tolerance}px": rate}
    return record


def _read(source: RasterLike, mask: RasterLike | None) -> tuple[Array, Georeference]:
    with open_raster(source, "image") as raster:
        if np.prod([*raster.window.shape, len(raster.bands)], dtype=float) > MAX_EVALUATED_VALUES:
            raise InputError(
                f"Cannot measure {raster.name}: the limit is {MAX_EVALUATED_VALUES // 10**6} million values; crop it."
            )
        (values, valid), place = raster.read(raster.window, raster.bands), Georeference.of(raster.dataset)
    kept = np.asarray(valid.all(axis=2))
    if mask is not None:
        mask_out(kept, place, mask)
    return np.ma.masked_array(values, np.broadcast_to(~kept[..., None], values.shape)), place
