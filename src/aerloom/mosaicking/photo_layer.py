"""A placed photo as a layer for the renderer."""

from dataclasses import dataclass, replace

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.pixels import cheapest_shrink
from aerloom.geometry.grid import MapGrid
from aerloom.geometry.windows import Window
from aerloom.mosaicking.blends.blend import at_cells
from aerloom.mosaicking.blends.blending import KeptBlend
from aerloom.mosaicking.colours.tone import through_line
from aerloom.mosaicking.levels import Levels
from aerloom.mosaicking.placement import Placed
from aerloom.mosaicking.views import Lattice
from aerloom.rendering.layers import Nodes, Source


@dataclass(frozen=True)
class PhotoLayer:
    placement: Placed
    line: Array | None  # see `Tone`
    blend: KeptBlend
    levels: Levels
    lattice: Lattice
    grid: MapGrid

    @property
    def window(self) -> Window:
        return Window.around(self.grid.from_local(self.lattice.to_places(self.blend.reach.corners)))

    def nodes(self, columns: Array, rows: Array) -> Nodes:
        east, north = self.grid.to_local.on_grid(columns, rows)
        x, y, margin, _ = self.placement.look(east, north)
        photo, cell_m, blend = self.placement.shot.photo, self.lattice.cell_m, self.blend.blend.get()
        side = max(photo.width, photo.height)
        cells = (east / cell_m).astype(np.float32), (north / -cell_m).astype(np.float32)
        x, y = x * side + (photo.width - 1) / 2, y * side + (photo.height - 1) / 2
        nodes = Nodes(x, y, margin, blend.weight(cells), mixes=blend.mixes)
        change = at_cells(blend.gain.logs, blend.gain.window, cells)
        if self.levels.adds:
            return replace(nodes, offset=change * self.levels.unit)
        return replace(nodes, gain=np.exp(change))

    def read(self, window: Window, coarsest: float) -> Source:
        photo, shrink = self.placement.shot.photo, cheapest_shrink(coarsest, 1)
        try:
            pixels = self.placement.shot.read(shrink, max(window.bottom, 1))
        except InputError as error:
            raise InputError(f"{photo.path} changed or vanished during the run.") from error
        return Source(through_line(pixels, self.line), (0, 0), (shrink, shrink))
