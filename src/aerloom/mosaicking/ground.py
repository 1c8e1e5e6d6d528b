"""Gives each group of matched photos its ground, and finds what stands on it."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.surface import fit_surface, have_company
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.poses import Poses
from aerloom.mosaicking.shots import Shot

GOOD_RAY_SPREAD = 0.15  # radians
TALL = 0.012  # of the flying height: about a car under a usual flight


@dataclass(frozen=True)
class Ground:
    placements: list[Placement]
    tie_points: Array  # (p, 3)
    obstacles: Array  # (k, 2) places of tie points on roofs, trees and the like


def fit_ground(shots: list[Shot], poses: Poses, groups: list[Array]) -> Ground:
    """`groups` lists the cameras of each group of `poses`, the largest first."""
    placements, tie_points, obstacles = [], [], []
    sightings = poses.sightings
    for rank, members in enumerate(groups):
        seen = np.isin(sightings.cameras, members)
        chosen, counts = np.unique(sightings.points[seen], return_counts=True)
        points, spreads = poses.points[chosen], poses.ray_spreads[chosen]
        height_m = float(
            np.median([poses.cameras[member].position[2] for member in members]) - np.median(points[:, 2])
        )
        footprint_m = height_m / float(np.median([poses.cameras[member].lens.focal for member in members]))
        noise_m = (
            float(np.median(poses.errors[seen])) * footprint_m / min(np.median(spreads), GOOD_RAY_SPREAD)
        )
        real = have_company(points, 3 * noise_m)
        real |= real.sum() < 10
        weights = np.minimum(spreads / min(np.median(spreads), GOOD_RAY_SPREAD), 1) ** 2 * counts / 2
        surface = fit_surface(points[real], weights[real], footprint_m, noise_m)
        tall = points[:, 2] - surface.at(points[:, 0], points[:, 1]) > TALL * height_m + 3 * noise_m
        tie_points.append(points[real])
        obstacles.append(points[real & tall, :2])
        for member, index in zip(members, poses.photos[members].tolist(), strict=True):
            placements.append(Placement(index, shots[index], poses.cameras[member], surface, rank))
    return Ground(placements, np.concatenate(tie_points), np.concatenate(obstacles))
