"""Places a batch's photos: by their cameras, or by a warp if that is asked for or no cameras fit."""

from contextlib import suppress

import numpy as np

from aerloom.errors import AlignmentError, InputError, as_clause
from aerloom.geometry.rotations import tilt_deg
from aerloom.mosaicking.captures import Batch
from aerloom.mosaicking.linked import Linked, link, see
from aerloom.mosaicking.methods import SPHERICAL, SURFACE
from aerloom.mosaicking.pairing import following
from aerloom.mosaicking.request import Request
from aerloom.mosaicking.stitch import Stitch, stitch_photos
from aerloom.mosaicking.survey import Survey, survey_flight
from aerloom.mosaicking.telemetry import read_telemetry
from aerloom.mosaicking.verdict import MOST_TILT_DEG, NoCameraError
from aerloom.runtime.workers import Workers

FALLBACKS = ("elastic", SPHERICAL)

Solution = Survey | Stitch


def solve(batch: Batch, request: Request, leader: Solution | None, workers: Workers) -> Solution:
    """With a `leader`, the batch is a second sensor's, and is solved in the leader's frame."""
    if isinstance(leader, Stitch):
        raise InputError("A warp places one sensor's photos only; give each sensor a run of its own.")
    methods, references = request.methods, request.references
    seen = see(batch, request.intake, methods, workers)
    photos = [shot.photo for shot in seen.shots]
    telemetry = read_telemetry(photos, references.frame)
    if methods.warp != SURFACE:
        return stitch_photos(
            link(seen, telemetry.without_fixes(), methods, workers), methods.warp, None, None, workers
        )
    if leader:
        telemetry = following(photos, telemetry, leader.ground.placements, leader.telemetry)
    linked = link(seen, telemetry, methods, workers)
    try:
        return survey_flight(linked, None if leader else references.control, not leader, request.dense, workers)
    except AlignmentError as error:
        if (
            leader
            or not request.may_fall_back
            or batch is not request.maps[0].batch
            or not _has_no_cameras(error, linked)
        ):
            raise
        if telemetry.has_fix.any():
            linked = link(seen, telemetry.without_fixes(), methods, workers)
        for warp in FALLBACKS:
            with suppress(AlignmentError):
                return stitch_photos(linked, warp, None, as_clause(error).partition(";")[0], workers)
        raise


def _has_no_cameras(error: AlignmentError, linked: Linked) -> bool:
    """Cameras that look down and only disagree with their GPS do fit. That is for the user to put right."""
    look_aside = tilt_deg(linked.telemetry.attitudes) > MOST_TILT_DEG
    return isinstance(error, NoCameraError) or bool(np.mean(look_aside) > 0.5)
