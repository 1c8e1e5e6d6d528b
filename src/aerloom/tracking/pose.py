"""Where the target is."""

import math
from typing import Any, NamedTuple

Box = tuple[float, float, float, float]
"""Left, top, width and height, measured from the frame's corner."""


class Pose(NamedTuple):
    """A rectangle by its centre pixel, turned clockwise by `angle` radians."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    @classmethod
    def of(cls, box: Box) -> Pose:
        left, top, width, height = box
        return cls(left + (width - 1) / 2, top + (height - 1) / 2, width, height)

    @property
    def box(self) -> Box:
        """The upright box around the inscribed ellipse, since targets seldom fill their corners."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        width, height = (
            math.hypot(self.width * cos, self.height * sin),
            math.hypot(self.width * sin, self.height * cos),
        )
        return self.x - (width - 1) / 2, self.y - (height - 1) / 2, width, height

    @property
    def side(self) -> float:
        return math.sqrt(self.width * self.height)

    def moved(self, right: float, down: float) -> Pose:
        """Move along the rectangle's own axes, in its widths and heights."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        right, down = right * self.width, down * self.height
        return Pose(self.x + cos * right - sin * down, self.y + sin * right + cos * down, *self[2:])

    def offset_of(self, other: Pose) -> tuple[float, float]:
        """The inverse of `moved`."""
        cos, sin, x, y = math.cos(self.angle), math.sin(self.angle), other.x - self.x, other.y - self.y
        return (cos * x + sin * y) / self.width, (cos * y - sin * x) / self.height

    def resized(self, wider: float, higher: float, turn: float = 0.0) -> Pose:
        return Pose(self.x, self.y, self.width * wider, self.height * higher, self.angle + turn)

    def distance(self, other: Pose) -> float:
        """Return how far the other's centre is, in sides of this one."""
        return math.hypot(other.x - self.x, other.y - self.y) / self.side


class Sighting(NamedTuple):
    pose: Pose
    score: float  # the correlation filter's answer, which is 1 for the view that it was taught
    sample: Any  # what the core saw, should it be asked to learn from it
    odds: float = 0.0  # any further evidence that the core has
