"""The map between the reference's pixels and the moving image's."""

import base64
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grid import SmoothMap
from aerloom.geometry.sampling import sample
from aerloom.geometry.transforms import transformed


@dataclass(frozen=True)
class Field:
    """Shifts in the reference's pixels, at nodes that lie `step` of them apart from `origin` on."""

    shifts: Array  # (rows, columns, 2) float32
    step: float
    origin: tuple[float, ...]

    def at(self, points: Array) -> Array:
        return sample(self.shifts, *np.moveaxis((points - self.origin) / self.step, -1, 0))


@dataclass(frozen=True)
class Location:
    """What the two images' georeferencing says, from reference pixels to moving pixels and back."""

    forward: SmoothMap
    backward: SmoothMap


@dataclass(frozen=True)
class Warp:
    """A reference pixel is shifted by the field, moved by the matrix, and taken across by the location."""

    matrix: Array
    location: Location | None = None
    field: Field | None = None

    def to_moving(self, points: Array) -> Array:
        points = transformed(self.matrix, points + self.field.at(points) if self.field else points)
        return self.location.forward(points) if self.location else points

    def to_reference(self, points: Array) -> Array:
        if self.location:
            guess = self.location.backward(points)
            points = 2 * guess - self.location.backward(self.location.forward(guess))
        shifted = points = transformed(np.linalg.inv(self.matrix), points)
        if self.field:
            for _ in range(30):  # converges, because a field has no folds
                points = points + 0.7 * (shifted - self.field.at(points) - points)
        return points

    def after(self, correction: Array) -> Warp:
        """Return the warp that first moves reference pixels by the matrix `correction`."""
        return replace(self, matrix=self.matrix @ correction)

    def zoom_at(self, point: Array) -> float:
        """Return how many moving pixels a reference pixel spans."""
        origin, across, down = self.to_moving(point + np.eye(3, 2, -1))
        return float(np.sqrt(abs(np.linalg.det([across - origin, down - origin]))))

    def as_record(self) -> dict[str, Any]:
        record: dict[str, Any] = {"matrix": self.matrix.tolist(), "location": None, "field": None}
        if self.location:
            record["location"] = [self.location.forward.as_record(), self.location.backward.as_record()]
        if field := self.field:
            shifts = base64.b64encode(field.shifts.astype("<f4").tobytes()).decode()
            record["field"] = {
                "step": field.step,
                "origin": list(field.origin),
                "shape": list(field.shifts.shape),
                "shifts": shifts,
            }
        return record

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Warp:
        location, field = record["location"], record["field"]
        if field:
            rows, columns, _ = field["shape"]
            shifts = np.frombuffer(base64.b64decode(field["shifts"]), "<f4").reshape(
                max(rows, 1), max(columns, 1), 2
            )
            field = Field(shifts, float(field["step"]), tuple(field["origin"]))
        matrix = np.array(record["matrix"], float).reshape(3, 3)
        return cls(matrix, location and Location(*map(SmoothMap.from_record, location)), field)
