"""Refines the rough layout into cameras and tie points."""

from dataclasses import dataclass, replace

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.bundle import Bundle, Sightings, adjust, errors_of
from aerloom.geometry.camera import Camera
from aerloom.geometry.robust import sigma_of
from aerloom.mosaicking.layout import Layout
from aerloom.mosaicking.lenses import share_lenses
from aerloom.mosaicking.priors import Priors
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.telemetry import Telemetry
from aerloom.mosaicking.tracks import chain_matches, on_flat_ground, rays_meet, thinned, triangulate
from aerloom.runtime.workers import Progress

ROUGH_TRACKS, FINE_TRACKS = 40, 100  # per photo
SMALL_FLIGHT_TRACKS = 8000  # in all; a small flight has little redundancy and can afford more
LEAST_RAY_SPREAD = np.radians(0.5)
TOLERANCE_PX = 2.0
TELLING_GPS = 0.01  # of the flying height; a coarser GPS cannot tell one lens model from another
CLEARLY_BETTER = 0.7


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


def solve_poses(shots: list[Shot], telemetry: Telemetry, layout: Layout, progress: Progress) -> Poses:
    photos = np.flatnonzero(np.isfinite(layout.heights))
    links = [link for link in layout.links if np.isfinite(layout.heights[link.photos[0]])]
    seen_by = np.searchsorted(photos, [link.photos for link in links]).repeat(
        [len(link.keys) for link in links], 0
    )
    keys, points, on_ground = (
        np.concatenate([getattr(link, name) for link in links]) for name in ("keys", "points", "on_ground")
    )
    lenses, lens_of, radial_sigmas, full_sigmas = share_lenses([shots[index].photo for index in photos])
    terms, side_px = np.array([lens.terms for lens in lenses]), shots[0].side_px
    priors = Priors(telemetry.of(photos), -layout.attitudes[photos, 2], terms, radial_sigmas)
    positions = np.column_stack([layout.positions, layout.heights])[photos]
    bundle = Bundle(layout.attitudes[photos], positions, lens_of, terms, np.empty((0, 3)))

    def cameras() -> list[Camera]:
        adjusted = [lens.with_terms(row) for lens, row in zip(lenses, bundle.lenses, strict=True)]
        return [
            Camera(adjusted[lens], *pose)
            for lens, *pose in zip(lens_of, bundle.attitudes, bundle.positions, strict=True)
        ]

    def placed(sightings: Sightings, tolerance: float) -> tuple[Bundle, Sightings, Array]:
        """Triangulate, and leave out what does not fit."""
        places, spreads = triangulate(cameras(), sightings)
        fits = errors_of(replace(bundle, points=places), sightings) < tolerance
        sightings = sightings.subset(fits & (spreads > LEAST_RAY_SPREAD)[sightings.points])
        places, spreads = triangulate(cameras(), sightings)
        return replace(bundle, points=places), sightings, spreads

    progress("Adjusting", 0, 3)
    rough = thinned(chain_matches(seen_by[on_ground], keys[on_ground], points[on_ground]), ROUGH_TRACKS)
    bundle = adjust(
        replace(bundle, points=on_flat_ground(cameras(), rough)), rough, priors, side_px, steps=30
    )
    progress("Adjusting", 1, 3)

    # With cameras, the matches that no homography explains (roofs, trees, hills) can be judged too.
    tolerance = max(TOLERANCE_PX / side_px, 4 * sigma_of(errors_of(bundle, rough), 2))
    meeting = rays_meet(cameras(), seen_by, points, 2 * tolerance / float(np.median(bundle.lenses[:, 0])))
    everything = chain_matches(seen_by[meeting], keys[meeting], points[meeting])
    bundle, fine, _ = placed(
        thinned(everything, max(FINE_TRACKS, SMALL_FLIGHT_TRACKS // len(photos))), 2 * tolerance
    )
    if len(bundle.points):
        bundle = adjust(bundle, fine, priors, side_px, steps=10)
        bundle = _decentred_if_confirmed(bundle, fine, priors, full_sigmas, side_px)
    progress("Adjusting", 2, 3)

    bundle, sightings, spreads = placed(everything, tolerance)
    tried, met = (
        np.bincount(seen_by[kept].ravel(), minlength=len(photos)) for kept in (on_ground, on_ground & meeting)
    )
    progress("Adjusting", 3, 3)
    return Poses(
        photos, cameras(), bundle.points, spreads, sightings, errors_of(bundle, sightings), met / tried
    )


def _decentred_if_confirmed(
    bundle: Bundle, sightings: Sightings, priors: Priors, full_sigmas: Array, side_px: int
) -> Bundle:
    """Free the lens's decentring terms too, if the cameras then lie clearly closer to their GPS.

    Those terms always fit the photos better, but they also absorb a rolling shutter or a stabiliser, and a small
    error in them bends the whole block. Only evidence from outside the photos can vouch for them.
    """
    misfit_m = priors.gps_misfit_m(bundle)
    if misfit_m > TELLING_GPS * (np.median(bundle.positions[:, 2]) - np.median(bundle.points[:, 2])):
        return bundle
    decentred = adjust(bundle, sightings, replace(priors, lens_sigmas=full_sigmas), side_px, steps=6)
    return decentred if priors.gps_misfit_m(decentred) < CLEARLY_BETTER * misfit_m else bundle
