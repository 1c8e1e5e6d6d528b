"""All that is needed to project a photo."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.camera import Camera
from aerloom.geometry.lens import Lens
from aerloom.geometry.relief import Relief
from aerloom.geometry.surface import Surface
from aerloom.mosaicking.correction import Correction
from aerloom.mosaicking.shots import Shot

FARTHEST = 2.0  # heights from the nadir; ground seen at a flatter angle is too smeared and hidden to map
RIM = 0.004  # of the frame; cameras often leave a line of bad pixels there
# Roofs are taken a little too wide. Their edges are then drawn by the photo, which has them straight.
EAVES_CELLS = 1


class Placed(ABC):
    """A photo on the map's plane, whose places are east and north."""

    index: int  # of the shot
    shot: Shot
    rank: int  # a photo shows only where none of a lower rank does: 0 for the largest group
    blur: float  # see `sharpness`
    relief: Relief | None

    @property
    @abstractmethod
    def matched(self) -> bool: ...

    @property
    @abstractmethod
    def lens(self) -> Lens: ...

    @property
    @abstractmethod
    def eye(self) -> Array:
        """East, north and up."""

    @property
    @abstractmethod
    def height_m(self) -> float: ...

    @property
    @abstractmethod
    def outline(self) -> Array: ...

    @abstractmethod
    def look(self, east: Array, north: Array) -> tuple[Array, Array, Array, Array]:
        """Return, for places on the ground: frame x and y, the margin to the usable edge, and the obliqueness.

        The margin is in lengths of the frame, and the obliqueness is the distance from the nadir in heights.
        """

    @abstractmethod
    def places_of(self, points: Array) -> Array:
        """Return where (n, 2) points of the frame lie on the ground."""

    @abstractmethod
    def heights(self, east: Array, north: Array, eaves_cells: int = EAVES_CELLS) -> Array:
        """Return the heights onto which the photo is projected."""

    @property
    def footprint_m(self) -> float:
        """The length of the ground that the photo's long side would cover, looking straight down."""
        return self.height_m / self.lens.focal

    @property
    def gsd_m(self) -> float:
        return self.footprint_m / max(self.shot.photo.width, self.shot.photo.height)

    def margin_at(self, x: Array, y: Array) -> Array:
        margin = np.minimum(self.lens.half_width - RIM - np.abs(x), self.lens.half_height - RIM - np.abs(y))
        return np.minimum(margin, clearance.at(x, y)) if (clearance := self.shot.clearance) else margin


@dataclass(frozen=True)
class Placement(Placed):
    """A photo with its camera and the ground below it."""

    index: int
    shot: Shot
    camera: Camera
    surface: Surface
    rank: int
    correction: Correction | None = None  # from the tie points, which a photo placed by its GPS lacks
    blur: float = 0.0
    relief: Relief | None = None

    @property
    def matched(self) -> bool:
        return self.correction is not None

    @property
    def lens(self) -> Lens:
        return self.camera.lens

    @property
    def eye(self) -> Array:
        return self.camera.position

    @cached_property
    def height_m(self) -> float:
        return float(self.camera.position[2] - self.surface.at(*self.camera.position[:2, None])[0])

    @cached_property
    def outline(self) -> Array:
        return self.surface.under(self.camera, self.camera.lens.outline(), FARTHEST)

    def look(self, east: Array, north: Array) -> tuple[Array, Array, Array, Array]:
        x, y, margin = self.in_frame(east, north, self.heights(east, north))
        away_east, away_north = (
            (east - self.camera.position[0]).astype(np.float32),
            (north - self.camera.position[1]).astype(np.float32),
        )
        obliqueness = np.sqrt(away_east**2 + away_north**2) / self.height_m
        return x, y, np.minimum(margin, (FARTHEST - obliqueness) * self.camera.lens.focal), obliqueness

    def places_of(self, points: Array) -> Array:
        if self.correction:
            points = 2 * points - np.column_stack(self.correction(*points.T))
        return self.surface.under(self.camera, points, FARTHEST)

    def heights(self, east: Array, north: Array, eaves_cells: int = EAVES_CELLS) -> Array:
        ground = self.surface.at(east, north)
        return ground + self.relief.at(east, north, eaves_cells) if self.relief else ground

    def in_frame(self, east: Array, north: Array, up: Array) -> tuple[Array, Array, Array]:
        """Return frame x and y, and the margin to the usable edge."""
        x, y = self.camera.to_frame(east, north, up)
        if self.correction:
            x, y = self.correction(x, y)
        return x, y, self.margin_at(x, y)
