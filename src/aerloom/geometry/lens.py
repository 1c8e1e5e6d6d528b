"""The Brown-Conrady lens model, independent of the size at which a photo is stored or decoded.

Frame coordinates start at the photo's centre, run right and down, and count in lengths of its long side.
Rays are (x / z, y / z) in the camera's axes: x right, y down, z forward.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError

TERMS = ("focal", "aspect", "cx", "cy", "k1", "k2", "k3", "p1", "p2")


@dataclass(frozen=True)
class Lens:
    half_width: float
    half_height: float
    focal: float
    aspect: float = 0.0  # the vertical focal length is focal * (1 + aspect)
    cx: float = 0.0
    cy: float = 0.0
    k1: float = 0.0
    k2: float = 0.0
    k3: float = 0.0
    p1: float = 0.0
    p2: float = 0.0

    @classmethod
    def for_size(cls, width: int, height: int, focal: float, **terms: float) -> Lens:
        side = 2 * max(width, height)
        return cls(width / side, height / side, focal, **terms)

    @property
    def terms(self) -> Array:
        return np.array([getattr(self, name) for name in TERMS])

    def with_terms(self, terms: Array) -> Lens:
        return replace(self, **dict(zip(TERMS, terms.tolist(), strict=True)))

    def to_frame(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Project rays. Those outside the field of view stay outside the frame."""
        return project_rays(self.terms.tolist(), x, y, self.widest_ray_squared)

    def to_rays(self, points: Array) -> Array:
        """Return the (n, 2) rays through (n, 2) points of the frame."""
        points = points.astype(float)
        x = (points[:, 0] - self.cx) / self.focal
        y = (points[:, 1] - self.cy) / (self.focal * (1 + self.aspect))
        step, stretches, slopes = _stretch_table(self)

        def straightened(x: Array, y: Array) -> tuple[Array, Array]:
            place = np.minimum((x**2 + y**2) / step, len(slopes) - 1)
            entry = place.astype(np.intp)
            stretch = stretches[entry] + slopes[entry] * (place - entry)
            return x * stretch, y * stretch

        ray_x, ray_y = straightened(x, y)
        for _ in range(2 if self.p1 or self.p2 else 0):
            pull_x, pull_y = tangential_pull(self.p1, self.p2, ray_x, ray_y, ray_x**2 + ray_y**2)
            ray_x, ray_y = straightened(x - pull_x, y - pull_y)
        return np.column_stack([ray_x, ray_y])

    def to_pixels(self, x: Array, y: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Take points of the frame to the columns and rows of a copy of the photo that has this shape."""
        across, down = x / (2 * self.half_width) + 0.5, y / (2 * self.half_height) + 0.5
        return across * shape[1] - 0.5, down * shape[0] - 0.5

    def outline(self, points_per_side: int = 6) -> Array:
        """Return points along the frame's border, clockwise from the top left."""
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [self.half_width, self.half_height]
        return np.linspace(corners, np.roll(corners, -1, 0), points_per_side, False, axis=1).reshape(-1, 2)

    @property
    def widest_ray_squared(self) -> float:
        return float(_radial_table(self)[0][-1] ** 2)


@lru_cache  # by value, as a flight's photos share their lens
def _radial_table(lens: Lens) -> tuple[Array, Array]:
    """Radii before and after distortion, up to just past the corners or to where the model folds back."""
    corner = np.hypot(lens.half_width + abs(lens.cx), lens.half_height + abs(lens.cy)) / lens.focal
    straight = np.linspace(0, 2.5 * corner, 2000)
    squared = straight**2
    bent = straight * (1 + squared * (lens.k1 + squared * (lens.k2 + squared * lens.k3)))
    usable = np.logical_and.accumulate((np.gradient(bent, straight) > 0.2) & (bent < 1.1 * corner))
    return straight[usable], bent[usable]


@lru_cache
def _stretch_table(lens: Lens) -> tuple[float, Array, Array]:
    """The factor that undoes the distortion, and its slope, at even steps of the squared radius."""
    straight, bent = _radial_table(lens)
    squares = np.linspace(0, bent[-1] ** 2, 1000)
    stretches = np.interp(squares, bent**2, np.append(1, straight[1:] / bent[1:]))
    return float(squares[1]), stretches, np.diff(stretches)


def project_rays(
    terms: Array | list[float], x: Array, y: Array, widest_squared: float = np.inf
) -> tuple[Array, Array]:
    """Project rays with the lens `TERMS`, each one number or one per ray."""
    focal, aspect, cx, cy, k1, k2, k3, p1, p2 = terms
    squared = np.minimum(x * x + y * y, widest_squared)
    radial = 1 + squared * (k1 + squared * (k2 + squared * k3))
    bent_x, bent_y = x * radial, y * radial
    if np.any(p1) or np.any(p2):
        pull_x, pull_y = tangential_pull(p1, p2, x, y, squared)
        bent_x, bent_y = bent_x + pull_x, bent_y + pull_y
    return focal * bent_x + cx, focal * (1 + aspect) * bent_y + cy


def projection_slopes(terms: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Return the derivatives of `project_rays` by the ray (2, 2, n) and by the terms (2, 9, n)."""
    focal, aspect, _, _, k1, k2, k3, p1, p2 = terms
    xx, yy, xy = x * x, y * y, x * y
    squared = xx + yy
    radial = 1 + squared * (k1 + squared * (k2 + squared * k3))
    growth = 2 * (k1 + squared * (2 * k2 + 3 * squared * k3))
    mixed = xy * growth + 2 * (p1 * x + p2 * y)
    focals = np.array([focal, focal * (1 + aspect)])
    by_ray = np.array([
        [radial + xx * growth + 2 * p1 * y + 6 * p2 * x, mixed],
        [mixed, radial + yy * growth + 6 * p1 * y + 2 * p2 * x],
    ])  # fmt: skip
    rays = np.array([x, y])
    bent = rays * radial + tangential_pull(p1, p2, x, y, squared)
    by_terms = np.zeros((2, len(TERMS), len(x)))
    by_terms[:, 0] = bent * focals / focal
    by_terms[1, 1] = focal * bent[1]
    by_terms[0, 2] = by_terms[1, 3] = 1
    by_terms[:, 4] = focals * rays * squared
    by_terms[:, 5] = by_terms[:, 4] * squared
    by_terms[:, 6] = by_terms[:, 5] * squared
    by_terms[:, 7] = focals * [2 * xy, squared + 2 * yy]
    by_terms[:, 8] = focals * [squared + 2 * xx, 2 * xy]
    return by_ray * focals[:, None], by_terms


def tangential_pull(p1: float, p2: float, x: Array, y: Array, squared: Array) -> tuple[Array, Array]:
    shared = 2 * (p1 * y + p2 * x)
    return x * shared + p2 * squared, y * shared + p1 * squared


def focal_of(fov_deg: float, widest_deg: float = 150) -> float:
    """Return the focal length, in lengths of the side that the angle spans."""
    if not 10 <= fov_deg <= widest_deg:
        raise InputError(f"--fov is in degrees, from 10 to {widest_deg}, unlike {fov_deg:g}.")
    return 0.5 / math.tan(math.radians(fov_deg / 2))


def pixels_to_frame(points: Array, width: int, height: int) -> Array:
    return (points - [(width - 1) / 2, (height - 1) / 2]) / max(width, height)
