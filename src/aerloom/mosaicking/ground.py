"""Gives each group of matched photos its ground, and finds what stands on it."""

from dataclasses import dataclass
from functools import partial
from itertools import batched

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.bundle import AT_ONCE
from aerloom.geometry.camera import Camera
from aerloom.geometry.surface import Surface, fit_surface, have_company
from aerloom.mosaicking.correction import Correction, fit_correction
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.poses import Poses
from aerloom.mosaicking.relief import with_relief
from aerloom.mosaicking.sharpness import blurs_of
from aerloom.mosaicking.shots import Shot
from aerloom.runtime.workers import Workers

GOOD_RAY_SPREAD = 0.15  # radians
TALL = 0.012  # of the flying height: about a car under a usual flight
ON_GROUND = 0.003
CORRECTED_AT_ONCE = 2000


@dataclass(frozen=True)
class Ground:
    placements: list[Placement]
    tie_points: Array  # (p, 3)
    obstacles: Array  # (k, 2) places of tie points on roofs, trees and the like


def fit_ground(shots: list[Shot], poses: Poses, groups: list[Array], dense: bool, workers: Workers) -> Ground:
    """`groups` lists the cameras of each group of `poses`, the largest first."""
    placements, tie_points, obstacles = [], [], []
    sightings, count = poses.sightings, len(poses.cameras)
    points_of, seen_by = (sightings.by_camera(column, count) for column in (sightings.points, sightings.seen))
    blurs = blurs_of([shots[index].look.crispness for index in poses.photos], sightings).tolist()
    for rank, members in enumerate(groups):
        surface, real, height_m, noise_m = _fit_group(poses, members, workers)
        points = poses.points[real]
        rises = points[:, 2] - np.concatenate(
            [surface.at(*part[:, :2].T) for part in np.array_split(points, len(points) // AT_ONCE + 1)]
        )
        tie_points.append(points)
        obstacles.append(points[rises > TALL * height_m + 3 * noise_m, :2])
        on_ground = np.zeros(len(poses.points), bool)
        on_ground[real] = dense | (np.abs(rises) < ON_GROUND * height_m + 3 * noise_m)
        corrections = []
        for part in batched(members.tolist(), CORRECTED_AT_ONCE, strict=False):
            sights = [
                (poses.cameras[member], poses.points[points_of[member][own]], seen_by[member][own])
                for member in part
                for own in [on_ground[points_of[member]]]
            ]
            corrections += workers.quiet().share(
                "Correcting", partial(_correction, None if dense else surface), sights
            )
        group = [
            Placement(index, shots[index], poses.cameras[member], surface, rank, correction, blurs[member])
            for member, index, correction in zip(members, poses.photos[members].tolist(), corrections, strict=True)
        ]
        placements += with_relief(group, points, workers) if dense else group
    return Ground(placements, np.concatenate(tie_points), np.concatenate(obstacles))


def _correction(surface: Surface | None, sight: tuple[Camera, Array, Array]) -> Correction:
    """Take a camera, its points and where it saw them. With a surface, they count as lying on that."""
    camera, (east, north, up), seen = sight[0], sight[1].T, sight[2]
    projected = camera.to_frame(east, north, surface.at(east, north) if surface else up)
    return fit_correction(np.column_stack(projected), seen)


def _fit_group(poses: Poses, members: Array, workers: Workers) -> tuple[Surface, Array, float, float]:
    """Return the surface, the numbers of the points that it rests on, the flying height and the points' noise."""
    seen = poses.rows_of(members)
    chosen, counts = np.unique(poses.sightings.points[seen], return_counts=True)
    points, spreads = poses.points[chosen], poses.ray_spreads[chosen]
    cameras = [poses.cameras[member] for member in members]
    height_m = float(np.median([camera.position[2] for camera in cameras]) - np.median(points[:, 2]))
    footprint_m = height_m / float(np.median([camera.lens.focal for camera in cameras]))
    good_spread = min(float(np.median(spreads)), GOOD_RAY_SPREAD)
    noise_m = float(np.median(poses.errors[seen])) * footprint_m / good_spread
    weights = np.minimum(spreads / good_spread, 1) ** 2 * counts / 2
    surface, real = workers.keep("Fitting the ground", _surface_of, points, weights, footprint_m, noise_m)
    return surface, chosen[real], height_m, noise_m


def _surface_of(points: Array, weights: Array, footprint_m: float, noise_m: float) -> tuple[Surface, Array]:
    real = have_company(points, 3 * noise_m)
    real |= real.sum() < 10
    return fit_surface(points[real], weights[real], footprint_m, noise_m), real
