"""Gives each group of matched photos its ground, and finds what stands on it."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.surface import Surface, fit_surface, have_company
from aerloom.mosaicking.correction import fit_correction
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.poses import Poses
from aerloom.mosaicking.relief import with_relief
from aerloom.mosaicking.sharpness import blurs_of
from aerloom.mosaicking.shots import Shot
from aerloom.runtime.workers import Workers

GOOD_RAY_SPREAD = 0.15  # radians
TALL = 0.012  # of the flying height: about a car under a usual flight
ON_GROUND = 0.003


@dataclass(frozen=True)
class Ground:
    placements: list[Placement]
    tie_points: Array  # (p, 3)
    obstacles: Array  # (k, 2) places of tie points on roofs, trees and the like


def fit_ground(shots: list[Shot], poses: Poses, groups: list[Array], dense: bool, workers: Workers) -> Ground:
    """`groups` lists the cameras of each group of `poses`, the largest first."""
    placements, tie_points, obstacles = [], [], []
    sightings = poses.sightings
    sightings_of = sightings.by_camera(np.arange(len(sightings.cameras)), len(poses.cameras))
    blurs = workers.executor.submit(blurs_of, [shots[index].crispness for index in poses.photos], sightings)
    for rank, members in enumerate(groups):
        surface, real, height_m, noise_m = _fit_group(poses, members)
        points = poses.points[real]
        rises = points[:, 2] - surface.at(points[:, 0], points[:, 1])
        tie_points.append(points)
        obstacles.append(points[rises > TALL * height_m + 3 * noise_m, :2])
        on_ground = np.zeros(len(poses.points), bool)
        on_ground[real] = dense | (np.abs(rises) < ON_GROUND * height_m + 3 * noise_m)
        group = []
        for member, index in zip(members, poses.photos[members].tolist(), strict=True):
            own = sightings_of[member][on_ground[sightings.points[sightings_of[member]]]]
            camera, (east, north, up) = poses.cameras[member], poses.points[sightings.points[own]].T
            projected = np.column_stack(camera.to_frame(east, north, up if dense else surface.at(east, north)))
            correction = fit_correction(projected, sightings.seen[own])
            group.append(
                Placement(index, shots[index], camera, surface, rank, correction, float(blurs.result()[member]))
            )
        placements += with_relief(group, points, workers) if dense else group
    return Ground(placements, np.concatenate(tie_points), np.concatenate(obstacles))


def _fit_group(poses: Poses, members: Array) -> tuple[Surface, Array, float, float]:
    """Return the surface, the numbers of the points that it rests on, the flying height and the points' noise."""
    seen = np.isin(poses.sightings.cameras, members)
    chosen, counts = np.unique(poses.sightings.points[seen], return_counts=True)
    points, spreads = poses.points[chosen], poses.ray_spreads[chosen]
    cameras = [poses.cameras[member] for member in members]
    height_m = float(np.median([camera.position[2] for camera in cameras]) - np.median(points[:, 2]))
    footprint_m = height_m / float(np.median([camera.lens.focal for camera in cameras]))
    good_spread = min(float(np.median(spreads)), GOOD_RAY_SPREAD)
    noise_m = float(np.median(poses.errors[seen])) * footprint_m / good_spread
    real = have_company(points, 3 * noise_m)
    real |= real.sum() < 10
    weights = np.minimum(spreads / good_spread, 1) ** 2 * counts / 2
    return fit_surface(points[real], weights[real], footprint_m, noise_m), chosen[real], height_m, noise_m
