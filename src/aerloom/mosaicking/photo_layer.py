"""A placed photo as a layer for the renderer."""

from dataclasses import dataclass, replace

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.pixels import cheapest_shrink
from aerloom.geometry.grid import MapGrid
from aerloom.geometry.sampling import blurred, sample
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.blending import Gain
from aerloom.mosaicking.levels import Levels
from aerloom.mosaicking.patchwork import NOBODY
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.views import Lattice
from aerloom.rendering.layers import Nodes, Source

SEAM_SMOOTHING_CELLS = 0.8
REACH_CELLS = 3  # of a photo's weight beyond its own cells


@dataclass(frozen=True)
class PhotoLayer:
    placement: Placement
    number: int  # in `owners`
    owners: Canvas
    region: Window
    gain: Gain
    levels: Levels
    lattice: Lattice
    grid: MapGrid

    @property
    def window(self) -> Window:
        return Window.around(self.grid.from_local(self.lattice.to_places(self.region.grown(REACH_CELLS).corners)))

    def nodes(self, columns: Array, rows: Array) -> Nodes:
        east, north = self.grid.to_local.on_grid(columns, rows)
        x, y, margin, _ = self.placement.look(east, north)
        photo, cell_m = self.placement.shot.photo, self.lattice.cell_m
        side = max(photo.width, photo.height)
        cells = (east / cell_m).astype(np.float32), (north / -cell_m).astype(np.float32)
        nodes = Nodes(
            x * side + (photo.width - 1) / 2, y * side + (photo.height - 1) / 2, margin, self._weight(cells)
        )
        change = _at(self.gain.logs, self.gain.window, cells)
        if self.levels.adds:
            return replace(nodes, offset=change * self.levels.unit)
        return replace(nodes, gain=np.exp(change))

    def read(self, window: Window, coarsest: float) -> Source:
        photo, shrink = self.placement.shot.photo, cheapest_shrink(coarsest, 1)
        try:
            return Source(self.placement.shot.read(shrink, max(window.bottom, 1)), (0, 0), (shrink, shrink))
        except InputError as error:
            raise InputError(f"{photo.path} changed or vanished during the run.") from error

    def _weight(self, cells: tuple[Array, Array]) -> Array:
        """Smoothing takes the steps out of the seams, and the power then narrows them to a few pixels."""
        window = self.region.grown(2 * REACH_CELLS + 1)
        labels = self.owners[window]
        claims = {}
        for owner in np.unique(labels[labels != NOBODY]).tolist():
            claim = _at(blurred((labels == owner).astype(np.float32), SEAM_SMOOTHING_CELLS), window, cells)
            claims[owner] = np.square(np.square(np.square(claim)))
        return claims[self.number] / (sum(claims.values()) + np.float32(1e-20))


def _at(values: Array, window: Window, cells: tuple[Array, Array]) -> Array:
    return sample(values, cells[0] - window.left, cells[1] - window.top)
