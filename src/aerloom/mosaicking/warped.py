"""A photo that a warp has laid on the plane."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.lens import Lens
from aerloom.geometry.mesh_warp import Warp
from aerloom.mosaicking.placement import EAVES_CELLS, Placed
from aerloom.mosaicking.shots import Shot

NORTH_UP = np.array([1.0, -1])


@dataclass(frozen=True)
class Warped(Placed):
    """Colours and seams treat it as if it was taken straight above its middle. Its metres are about one frame."""

    index: int
    shot: Shot
    warp: Warp
    blur: float
    rank: int = 0
    relief: None = None

    @property
    def matched(self) -> bool:
        return True

    @property
    def lens(self) -> Lens:
        return self.shot.photo.lens

    @property
    def eye(self) -> Array:
        return np.append(self.places_of(np.zeros((1, 2))), self.height_m)

    @cached_property
    def height_m(self) -> float:
        above, below = self.warp.to_plane(np.array([[0, -0.05], [0, 0.05]]))
        return float(np.hypot(*(below - above))) / 0.1 * self.lens.focal

    @cached_property
    def outline(self) -> Array:
        return self.warp.outline * NORTH_UP

    def look(self, east: Array, north: Array) -> tuple[Array, Array, Array, Array]:
        x, y = self.warp.to_frame(east, -north)
        return x, y, self.margin_at(x, y), np.sqrt(x * x + y * y) / self.lens.focal

    def places_of(self, points: Array) -> Array:
        return self.warp.to_plane(points) * NORTH_UP

    def heights(self, east: Array, north: Array, eaves_cells: int = EAVES_CELLS) -> Array:
        return np.zeros(np.broadcast_shapes(east.shape, north.shape), np.float32)
