"""A link is a verified overlap of two photos."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.lens import Lens
from aerloom.kept import Kept
from aerloom.matching.estimators.ransac import ransac
from aerloom.matching.keypoints import Keypoints
from aerloom.matching.matches import Estimator, KeyMatcher, fit_homography, match_keypoints

LEAST_MOTION = 0.002  # of the photo's side
CHANCE_MATCHES, CHANCE_SHARE, SURE_MATCHES = 12, 0.2, 60


@dataclass(frozen=True)
class Pairings:
    keys: Array  # (m, 2) numbers that identify each match's keypoints within their photos
    points: Array  # (m, 2, 2) each match in the first and in the second photo's frame
    on_ground: Array  # (m,) whether it obeys the homography; the others are tall things or mistakes


@dataclass(frozen=True)
class Link:
    photos: tuple[int, int]
    pairings: Kept[Pairings]
    count: int  # of the matches
    strength: int  # of those on the ground
    homography: Array  # takes the first photo's rays to the second's
    rays: Array  # (k, 2, 2) a sample of the matches on the ground
    # The ray straight at the ground in each photo, and the way between them in heights; None if unclear.
    ground_slopes: tuple[list[list[float]], float] | None

    @property
    def identity(self) -> object:
        return self.photos, self.pairings.place or (self.pairings, self.homography, self.rays)

    @property
    def is_beyond_chance(self) -> bool:
        """Targets, cars and road marks look alike everywhere, and some of many false matches fit a homography."""
        return self.strength >= min(CHANCE_MATCHES + CHANCE_SHARE * self.count, SURE_MATCHES)

    def subset(self, kept: Array) -> Link:
        own = self.pairings.get()
        own = Pairings(own.keys[kept], own.points[kept], own.on_ground[kept])
        return replace(self, pairings=Kept(own), count=len(own.keys), strength=int(own.on_ground.sum()))


def try_link(
    photos: tuple[int, int],
    keypoints: list[Keypoints],
    lenses: list[Lens],
    estimator: Estimator = ransac,
    first_key: int = 0,
    matcher: KeyMatcher = match_keypoints,
) -> Link | None:
    keys = matcher(keypoints[0], keypoints[1])
    points = np.stack([found.points.take(keys[:, side], 0) for side, found in enumerate(keypoints)], axis=1)
    return link_of(photos, keys + first_key, points, lenses, estimator)


def link_of(
    photos: tuple[int, int], keys: Array, points: Array, lenses: list[Lens], estimator: Estimator
) -> Link | None:
    # What stays put between photos is on the camera: dust, a date stamp, the landing gear.
    moved = np.hypot(*(points[:, 0] - points[:, 1]).T) > LEAST_MOTION
    keys, points = keys.compress(moved, 0), points.compress(moved, 0)
    rays = np.stack([lens.to_rays(points[:, side]) for side, lens in enumerate(lenses)], axis=1)
    zoom = np.diag([lenses[0].focal, lenses[0].focal, 1])
    first, second = (np.ascontiguousarray(rays[:, side] * lenses[0].focal, np.float32) for side in (0, 1))
    ground = fit_homography(first, second, estimator)
    if ground is None:
        return None
    homography, on_ground = ground
    strength, homography = int(on_ground.sum()), np.linalg.inv(zoom) @ homography @ zoom
    sample, pairings = rays[on_ground][:: strength // 48 + 1].copy(), Kept(Pairings(keys, points, on_ground))
    return Link(photos, pairings, len(keys), strength, homography, sample, _ground_slopes(homography))


def _ground_slopes(homography: Array) -> tuple[list[list[float]], float] | None:
    _, rotations, shifts, normals = cv2.decomposeHomographyMat(homography, np.eye(3))
    first = np.array(normals)
    both = np.concatenate([first, np.array(rotations) @ first], axis=2)
    # The false solution's normal lies along the flight path, far from where the cameras look.
    best = int(both[:, 2].sum(axis=1).argmax())
    if not both[best, 2].min() > 0.2:
        return None
    return (both[best, :2] / both[best, 2]).T.tolist(), float(np.linalg.norm(shifts[best]))


def edges_of(links: list[Link]) -> Array:
    return np.array([link.photos for link in links], int).reshape(-1, 2)


def strengths_of(links: list[Link]) -> Array:
    return np.array([link.strength for link in links], float)
