"""Places a batch's photos: by their cameras, or by a warp if that is asked for or no cameras fit."""

from contextlib import suppress

import numpy as np

from aerloom.errors import AlignmentError, InputError
from aerloom.mosaicking.captures import Batch
from aerloom.mosaicking.faults import LOOKS_ASIDE, ONE_SPOT, Fault, FaultError
from aerloom.mosaicking.linked import Linked, link, link_for_warp, see
from aerloom.mosaicking.methods import SPHERICAL, SURFACE
from aerloom.mosaicking.pairing import following
from aerloom.mosaicking.request import Request
from aerloom.mosaicking.stitch import Stitch, stitch_photos
from aerloom.mosaicking.survey import Survey, survey_flight
from aerloom.mosaicking.telemetry import ORDINARY_GPS_M, Telemetry, read_telemetry
from aerloom.mosaicking.verdict import tagged_aside
from aerloom.runtime.workers import Workers

FALLBACKS = {"elastic": 2.0, SPHERICAL: 1.0}  # with a handicap on their errors, since a plane stretches a panorama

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
        return stitch_photos(link_for_warp(seen, telemetry, methods, workers), methods.warp, None, None, workers)
    if leader:
        telemetry = following(photos, telemetry, leader.ground.placements, leader.telemetry)
    linked = link(seen, telemetry, methods, workers)
    try:
        return survey_flight(linked, None if leader else references.control, not leader, request.dense, workers)
    except AlignmentError as error:
        warps, fault = _fallbacks(error, telemetry)
        if leader or not (warps and request.may_fall_back and batch is request.maps[0].batch):
            raise
        if telemetry.has_fix.any():
            linked = link_for_warp(seen, telemetry, methods, workers)
        if stitch := _best_fallback(linked, warps, fault, workers):
            return stitch
        raise


def _best_fallback(linked: Linked, warps: list[str], fault: Fault, workers: Workers) -> Stitch | None:
    stitches = []
    for warp in warps:
        with suppress(AlignmentError):
            stitches.append(stitch_photos(linked, warp, None, fault.cause, workers))
    return min(
        stitches,
        key=lambda stitch: (-len(stitch.placements), FALLBACKS[stitch.warp] * np.median(stitch.check.errors)),
        default=None,
    )


def _fallbacks(error: AlignmentError, telemetry: Telemetry) -> tuple[list[str], Fault]:
    """Return the warps to try, and why. Cameras that only disagree with their GPS are for the user to put right."""
    if tagged_aside(telemetry):
        return [*FALLBACKS], LOOKS_ASIDE
    if isinstance(error, FaultError) and error.fault.suits_a_warp:
        return [*FALLBACKS], error.fault
    fixes = telemetry.positions[telemetry.has_fix]
    return [SPHERICAL] * bool(len(fixes) and fixes.std(axis=0).max() < ORDINARY_GPS_M), ONE_SPOT
