"""A photo on a plane, with no camera: small shifts on a mesh over its frame, and then a homography."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import sample
from aerloom.geometry.transforms import transformed

CELLS = 40  # along the frame's long side
INVERSE_NODES, INVERSE_STEPS = 161, 16


class Warp(Protocol):
    """Between a photo's frame and a plane that has about the frame's unit, and its y down."""

    def to_plane(self, points: Array) -> Array: ...

    def to_frame(self, x: Array, y: Array) -> tuple[Array, Array]: ...

    @property
    def outline(self) -> Array:
        """Points of the plane around the photo."""

    @property
    def stretch(self) -> float:
        """How many times longer or shorter than in the frame a line may get; infinite if the photo is folded."""


@dataclass(frozen=True)
class Mesh:
    half_width: float
    half_height: float

    @property
    def shape(self) -> tuple[int, int]:
        return max(round(2 * CELLS * self.half_height), 2) + 1, max(round(2 * CELLS * self.half_width), 2) + 1

    @cached_property
    def vertices(self) -> Array:
        rows, columns = self.shape
        return np.dstack(
            np.meshgrid(np.linspace(-1, 1, columns) * self.half_width, np.linspace(-1, 1, rows) * self.half_height)
        )

    def located(self, points: Array) -> Array:
        """Return the columns and rows, with their fractions, of points of the frame."""
        return (points / [self.half_width, self.half_height] + 1) * ((np.array(self.shape[::-1]) - 1) / 2)

    def nearest(self, points: Array) -> Array:
        """Return the number of the vertex nearest to each point."""
        return np.ravel_multi_index(np.rint(self.located(points)).astype(int).T[::-1], self.shape, "clip")

    def at(self, values: Array, points: Array) -> Array:
        return sample(np.asarray(values, np.float32), *np.moveaxis(self.located(points), -1, 0))

    def distances_to(self, points: Array) -> Array:
        """Return how far each vertex is from the nearest of the points."""
        apart = np.ones(self.shape, np.uint8)
        apart.ravel()[self.nearest(points)] = 0
        squares = cv2.distanceTransform(apart, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) ** 2
        return np.sqrt(squares.round()) / CELLS  # OpenCV's last bit depends on the array's address


@dataclass(frozen=True)
class MeshWarp:
    mesh: Mesh
    matrix: Array
    shifts: Array | None = None  # (rows, columns, 2) in the frame

    @classmethod
    def through(cls, mesh: Mesh, places: Array) -> MeshWarp:
        """Return the warp that takes the vertices to these places."""
        matrix = cv2.findHomography(mesh.vertices[::4, ::4].reshape(-1, 2), places[::4, ::4].reshape(-1, 2))[0]
        return cls(mesh, matrix, transformed(np.linalg.inv(matrix), places) - mesh.vertices)

    def to_plane(self, points: Array) -> Array:
        return transformed(
            self.matrix, points if self.shifts is None else points + self.mesh.at(self.shifts, points)
        )

    def to_frame(self, x: Array, y: Array) -> tuple[Array, Array]:
        across, down, depth = (a * x + b * y + c for a, b, c in np.linalg.inv(self.matrix).tolist())
        nearness = 1 / np.maximum(depth, 1e-3)
        x, y = (across * nearness).astype(np.float32), (down * nearness).astype(np.float32)
        if self.shifts is None:
            return x, y
        reach, returns = self._inverse
        shifts = sample(returns, *((axis / reach + 1) * ((INVERSE_NODES - 1) / 2) for axis in (x, y)))
        return x + shifts[..., 0], y + shifts[..., 1]

    @cached_property
    def places(self) -> Array:
        return self.to_plane(self.mesh.vertices)

    @property
    def outline(self) -> Array:
        places = self.places
        return np.concatenate([places[0, :-1], places[:-1, -1], places[-1, :0:-1], places[:0:-1, 0]])

    @property
    def stretches(self) -> Array:
        """The (rows, columns, 2) most and least by which each cell's lines are lengthened."""
        steps = self.mesh.vertices[1, 1] - self.mesh.vertices[0, 0]
        places = self.places @ [1, 1j]
        across, down = (
            (places[:-1, 1:] - places[:-1, :-1]) / steps[0],
            (places[1:, :-1] - places[:-1, :-1]) / steps[1],
        )
        kept, mirrored = abs(across - 1j * down) / 2, abs(across + 1j * down) / 2
        return np.dstack([kept + mirrored, kept - mirrored])

    @property
    def stretch(self) -> float:
        stretches = self.stretches
        return float(max(stretches.max(), 1 / stretches.min())) if stretches.min() > 0 else np.inf

    @cached_property
    def _inverse(self) -> tuple[float, Array]:
        """Half the side of a square around the shifted frame, and over it the shifts that lead back."""
        assert self.shifts is not None
        reach = float(np.abs(self.mesh.vertices + self.shifts).max()) + 0.02
        shifted = np.dstack(np.meshgrid(*[np.linspace(-reach, reach, INVERSE_NODES, dtype=np.float32)] * 2))
        columns, rows = np.moveaxis(self.mesh.located(shifted).astype(np.float32), 2, 0).copy()
        across, down = (self.mesh.located(np.ones(2)) - self.mesh.located(np.zeros(2))).tolist()
        shifts, returns = self.shifts.astype(np.float32), np.zeros_like(shifted)
        for _ in range(INVERSE_STEPS):
            returns -= 0.7 * (
                returns + sample(shifts, columns + across * returns[..., 0], rows + down * returns[..., 1])
            )
        return reach, returns
