"""What stands on the simulated ground: flat faces for houses and cars, and balls for trees."""

from dataclasses import dataclass, replace

import numpy as np

from aerloom.arrays import Array

TO_SUN = np.array([0.35, -0.45, 0.82])


@dataclass(frozen=True)
class Face:
    """The parallelogram `corner + a * edges[0] + b * edges[1]`, for a and b from 0 to 1."""

    corner: Array
    edges: Array
    colour: Array
    is_vehicle: bool = False

    @property
    def hull(self) -> Array:
        return self.corner + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) @ self.edges

    def hit(self, origin: Array, directions: Array) -> tuple[Array, Array]:
        """Return how far along each ray it is (infinity for a miss), and how brightly the sun lights it."""
        normal = np.cross(*self.edges)
        normal *= np.sign(normal @ (origin - self.corner)) / np.linalg.norm(normal)
        depths = (self.corner - origin) @ normal / np.minimum(directions @ normal, -1e-9)
        shares = (origin - self.corner + depths[..., None] * directions) @ np.linalg.pinv(self.edges)
        inside = np.abs(shares - 0.5).max(axis=-1) <= 0.5
        return np.where(inside, depths, np.inf), np.full(depths.shape, _lit(normal))


@dataclass(frozen=True)
class Crown:
    centre: Array
    radius_m: float
    colour: Array

    @property
    def hull(self) -> Array:
        turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        ring = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
        return self.centre + self.radius_m * np.vstack([ring + [0, 0, 0.6], ring - [0, 0, 0.6]]) * 1.05

    def hit(self, origin: Array, directions: Array) -> tuple[Array, Array]:
        offset, lengths = self.centre - origin, (directions**2).sum(axis=-1)
        nearest = directions @ offset / lengths
        inside = nearest**2 - (offset @ offset - self.radius_m**2) / lengths
        depths = nearest - np.sqrt(np.maximum(inside, 0))
        return np.where(inside > 0, depths, np.inf), _lit((depths[..., None] * directions - offset) / self.radius_m)


Structure = Face | Crown


def block(centre: Array, size_m: Array, turn: float, roof_colour: Array, wall_colour: Array) -> list[Face]:
    """Return the walls and, last, the flat top of a box that stands at `centre`."""
    along, across = np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0]]) * size_m[:2, None]
    top = Face(centre - (along + across) / 2 + [0, 0, size_m[2]], np.array([along, across]), roof_colour)
    down = np.array([0, 0, -size_m[2] - 0.5])  # a little into the ground, which slopes
    corners = top.hull
    walls = [
        Face(a, np.array([b - a, down]), wall_colour) for a, b in zip(corners, np.roll(corners, -1, 0), strict=True)
    ]
    return [*walls, top]


def vehicle(centre: Array, size_m: Array, turn: float, colour: Array) -> list[Face]:
    return [replace(face, is_vehicle=True) for face in block(centre, size_m, turn, colour, colour)]


def _lit(normals: Array) -> Array:
    return 0.55 + 0.55 * np.maximum(normals @ TO_SUN, 0)
