"""Refines the rough layout into cameras and tie points."""

from dataclasses import dataclass, replace

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.adjustment import adjust
from aerloom.geometry.bundle import Bundle, Sightings, errors_of
from aerloom.geometry.camera import Camera
from aerloom.geometry.robust import sigma_of
from aerloom.mosaicking.control import Control, Hold, hold_block
from aerloom.mosaicking.control_priors import measure_points
from aerloom.mosaicking.layout import Layout
from aerloom.mosaicking.lenses import share_lenses
from aerloom.mosaicking.levelling import levelled_by_ground
from aerloom.mosaicking.priors import Priors
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.telemetry import Telemetry
from aerloom.mosaicking.tracks import Matches, on_flat_ground, thinned, triangulate
from aerloom.runtime.workers import Workers

ROUGH_TRACKS, FINE_TRACKS = 40, 100  # per photo
SMALL_FLIGHT_TRACKS = 8000  # in all; a small flight has little redundancy and can afford more
LEAST_RAY_SPREAD = np.radians(0.5)
FEWEST_POINTS = 5
TOLERANCE_PX = 2.0
HOLDING_GPS = 0.001  # of the flying height; a GPS this fine holds the block in shape by itself
FEWEST_TELLING_FIXES = 6
SIGNIFICANT_GAIN = 6  # in the logarithm of the GPS's misfit, summed over the fixes


@dataclass(frozen=True)
class Poses:
    """The adjusted cameras. `sightings` number them from 0; `photos` gives their numbers in the flight."""

    photos: Array
    cameras: list[Camera]
    points: Array  # (p, 3) tie points
    ray_spreads: Array  # (p,) radians; the wider, the surer a point's height
    sightings: Sightings
    errors: Array  # (m,) frame units
    confirmed: Array  # (n,) the share of each camera's matches that the cameras explain
    hold: Hold | None
    control_places: Array  # (c, 3) where the photos put the control points
    mark_errors: Array  # of the hold's marks, in frame units


def solve_poses(
    shots: list[Shot], telemetry: Telemetry, layout: Layout, control: Control | None, workers: Workers
) -> Poses:
    workers.progress("Adjusting", 0, 2)
    photos, side_px = np.flatnonzero(np.isfinite(layout.heights)), shots[0].side_px
    matches = Matches.among(photos, layout.links)
    lenses, lens_of, radial_sigmas, full_sigmas = share_lenses([shots[index].photo for index in photos])
    positions = np.column_stack([layout.positions, layout.heights])[photos]
    bundle = Bundle(layout.attitudes[photos], positions, lens_of, lenses, np.empty((0, 3)))
    priors = Priors(telemetry.of(photos), -bundle.attitudes[:, 2], bundle.terms, radial_sigmas)

    rough = thinned(matches.chained(matches.on_ground), ROUGH_TRACKS)
    bundle = replace(bundle, points=on_flat_ground(bundle.cameras, rough))
    bundle = adjust(bundle, rough, priors, side_px=side_px, steps=30, executor=workers.executor)
    if not telemetry.has_fix.any() and (levelled := levelled_by_ground(bundle)):
        bundle, priors = levelled, replace(priors, ground_normals=-levelled.attitudes[:, 2], is_swinging=True)
    if control:
        bundle, hold = hold_block(control, [shots[index] for index in photos], bundle, rough)
        priors = replace(priors, hold=hold)
        bundle = adjust(bundle, rough, priors, side_px=side_px, steps=30, executor=workers.executor)
    # With cameras, the matches that no homography explains (roofs, trees, hills) can be judged too.
    # That need not wait for the trial of the lens, unless the trial changes it.
    tracking = workers.executor.submit(_track, bundle, rough, matches, side_px)
    freed = replace(priors, lens_sigmas=full_sigmas)
    if np.count_nonzero(priors.telemetry.has_fix) >= FEWEST_TELLING_FIXES:
        decentred = adjust(bundle, rough, freed, side_px=side_px, steps=8, executor=workers.executor)
        if _gps_confirms(decentred, bundle, priors):
            bundle, priors = decentred, freed
            tracking = workers.executor.submit(_track, bundle, rough, matches, side_px)
    everything, fine, tolerance, confirmed = tracking.result()
    workers.progress("Adjusting", 1, 2)

    bundle, fine, _ = triangulated(bundle, fine, 2 * tolerance)
    if len(bundle.points) > FEWEST_POINTS:
        bundle = adjust(bundle, fine, priors, side_px=side_px, steps=10, executor=workers.executor)
    bundle, sightings, spreads = triangulated(bundle, everything, tolerance)
    workers.progress("Adjusting", 2, 2)
    measured = measure_points(priors.hold, bundle) if priors.hold else (np.empty((0, 3)), np.empty(0))
    errors = errors_of(bundle, sightings)
    return Poses(
        photos, bundle.cameras, bundle.points, spreads, sightings, errors, confirmed, priors.hold, *measured
    )


def _track(
    bundle: Bundle, rough: Sightings, matches: Matches, side_px: int
) -> tuple[Sightings, Sightings, float, Array]:
    """Return all tracks that fit the cameras, the best of them, their tolerance and `Poses.confirmed`."""
    count = len(bundle.positions)
    tolerance = max(TOLERANCE_PX / side_px, 4 * sigma_of(errors_of(bundle, rough), 2))
    meeting = matches.rays_meet(bundle.cameras, 2 * tolerance / float(np.median(bundle.terms[:, 0])))
    tried, met = (
        np.bincount(matches.cameras[kept].ravel(), minlength=count)
        for kept in (matches.on_ground, matches.on_ground & meeting)
    )
    everything = matches.chained(meeting)
    return (everything, thinned(everything, max(FINE_TRACKS, SMALL_FLIGHT_TRACKS // count)), tolerance, met / tried)


def triangulated(bundle: Bundle, sightings: Sightings, tolerance: float) -> tuple[Bundle, Sightings, Array]:
    """Return the bundle with new points, the sightings that fit them, and the spreads of their rays."""
    places, spreads = triangulate(bundle.cameras, sightings)
    fits = errors_of(replace(bundle, points=places), sightings) < tolerance
    sightings = sightings.subset(fits & (spreads > LEAST_RAY_SPREAD)[sightings.points])
    places, spreads = triangulate(bundle.cameras, sightings)
    return replace(bundle, points=places), sightings, spreads


def _gps_confirms(decentred: Bundle, centred: Bundle, priors: Priors) -> bool:
    """Say whether freeing the lens's decentring terms brought the cameras clearly closer to their GPS.

    Those terms always fit the photos better, but they also absorb a rolling shutter or a stabiliser, and a small
    error in them bends the whole block. Only evidence from outside the photos can vouch for them.
    """
    fixes = np.count_nonzero(priors.telemetry.has_fix)
    height_m = np.median(centred.positions[:, 2]) - np.median(centred.points[:, 2])
    # More fixes make a smaller gain significant, but only so far, since neighbouring fixes share their errors.
    clearly_better_m = min(np.exp(-SIGNIFICANT_GAIN / fixes), 0.9) * priors.gps_misfit_m(centred)
    return bool(priors.gps_misfit_m(decentred) < max(clearly_better_m, HOLDING_GPS * height_m))
