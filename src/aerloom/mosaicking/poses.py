"""Refines the rough layout into cameras and tie points."""

from dataclasses import dataclass, replace
from functools import cached_property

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
from aerloom.mosaicking.tie_points import all_points, joined, rough_points, sectors_of, track
from aerloom.runtime.workers import Workers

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

    def rows_of(self, cameras: Array) -> Array:
        """Return a mask of the sightings of some cameras."""
        return (np.bincount(cameras, minlength=len(self.cameras)) > 0).repeat(self.counts)

    @cached_property
    def counts(self) -> Array:
        """Of each camera's sightings."""
        ends = np.arange(len(self.cameras) + 1, dtype=self.sightings.cameras.dtype)
        return np.diff(np.searchsorted(self.sightings.cameras, ends))


def solve_poses(
    shots: list[Shot], telemetry: Telemetry, layout: Layout, control: Control | None, workers: Workers
) -> Poses:
    def adjusted(bundle: Bundle, sightings: Sightings, priors: Priors, steps: int) -> Bundle:
        options = {"side_px": side_px, "steps": steps, "executor": workers.executor}
        return workers.keep("Adjusting", adjust, bundle, sightings, priors, **options)

    photos, side_px = np.flatnonzero(np.isfinite(layout.heights)), shots[0].side_px
    lenses, lens_of, radial_sigmas, full_sigmas = share_lenses([shots[index].photo for index in photos])
    positions = np.column_stack([layout.positions, layout.heights])[photos]
    bundle = Bundle(layout.attitudes[photos], positions, lens_of, lenses, np.empty((0, 3)))
    priors = Priors(telemetry.of(photos), -bundle.attitudes[:, 2], bundle.terms, radial_sigmas)
    sectors = sectors_of(photos, layout.centres[photos], layout.links)

    ties = rough_points(sectors, bundle, workers)
    workers.progress("Adjusting", 0, 2)
    bundle = adjusted(replace(bundle, points=ties.places), ties.sightings, priors, 30)
    if not telemetry.has_fix.any() and (levelled := levelled_by_ground(bundle)):
        bundle, priors = levelled, replace(priors, ground_normals=-levelled.attitudes[:, 2], is_swinging=True)
    if control:
        bundle, hold = hold_block(control, [shots[index] for index in photos], bundle, ties.sightings)
        priors = replace(priors, hold=hold)
        bundle = adjusted(bundle, ties.sightings, priors, 30)
    workers.progress("Adjusting", 1, 2)
    if np.count_nonzero(priors.telemetry.has_fix) >= FEWEST_TELLING_FIXES:
        freed = replace(priors, lens_sigmas=full_sigmas)
        if _gps_confirms(decentred := adjusted(bundle, ties.sightings, freed, 8), bundle, priors):
            bundle, priors = decentred, freed
    workers.progress("Adjusting", 2, 2)

    tolerance = max(TOLERANCE_PX / side_px, 4 * sigma_of(errors_of(bundle, ties.sightings), 2))
    tracked, confirmed = track(sectors, bundle, tolerance, workers), np.empty(len(photos))
    for sector, own in zip(sectors, tracked, strict=True):
        confirmed[sector.cameras[sector.is_own]] = own.confirmed
    ties = joined(own.best.get() for own in tracked)
    workers.progress("Adjusting closely", 0, 1)
    if len(ties.places) > FEWEST_POINTS:
        bundle = adjusted(replace(bundle, points=ties.places), ties.sightings, priors, 10)
    workers.progress("Adjusting closely", 1, 1)

    ties = all_points(sectors, tracked, bundle, tolerance, workers)
    bundle = replace(bundle, points=ties.places)
    measured = measure_points(priors.hold, bundle) if priors.hold else (np.empty((0, 3)), np.empty(0))
    errors = errors_of(bundle, ties.sightings).astype(np.float32)
    return Poses(
        photos,
        bundle.cameras,
        ties.places,
        ties.ray_spreads,
        ties.sightings,
        errors,
        confirmed,
        priors.hold,
        *measured,
    )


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
