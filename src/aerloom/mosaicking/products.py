"""Writes the rasters: a map, an index of it, and the surface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.bands import find_band
from aerloom.formats.rasters import open_raster
from aerloom.formats.tiff import Tags, map_tags
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.grid import MapGrid
from aerloom.geometry.sampling import nearest
from aerloom.geometry.windows import Window
from aerloom.mosaicking.captures import MULTISPECTRAL, Batch
from aerloom.mosaicking.composition import Composition
from aerloom.mosaicking.cropping import Boundary
from aerloom.mosaicking.indices import Index
from aerloom.mosaicking.resolution import node_spacing_px
from aerloom.rendering.layers import Layer, Source
from aerloom.rendering.raster_layer import warped_layers
from aerloom.rendering.renderer import Rendered, Target, render
from aerloom.runtime.workers import Workers

COPYING_NODE_PX = 32


@dataclass(frozen=True)
class Sheet:
    """What all rasters of a run share."""

    grid: MapGrid
    frame: LocalFrame | None
    boundary: Boundary | None
    workers: Workers

    @property
    def unit_m(self) -> float:
        return self.frame.unit_m if self.frame else 1

    def write_map(self, path: Path, batch: Batch, composition: Composition, codec: TileCodec) -> Rendered:
        tags = map_tags(self.grid, batch.bands, batch.band_names, batch.unit)
        node_px = node_spacing_px(self.grid, composition)
        return self._write(path, self.grid, tags, codec, composition.layers(self.grid), node_px, shown_bands(batch))

    def write_index(self, path: Path, index: Index, map_path: Path) -> Rendered:
        with open_raster(map_path) as raster:

            def values(window: Window) -> Array:
                pixels, valid = raster.read(window, [band + 1 for band in index.bands])
                return np.where(valid.all(axis=2), index(pixels), np.float32(np.nan))

            return self._write_values(path, self.grid, map_tags(self.grid, 1, [index.name.upper()]), values)

    def write_surface(self, path: Path, composition: Composition, reference: str, offset: float) -> MapGrid:
        """Return its grid, which is about as fine as the surface is known."""
        grid = self.grid.coarser(2 ** max(round(np.log2(composition.finest_cell_m / self.grid.step)), 0))

        def heights(window: Window) -> Array:
            east, north = grid.to_local.on_grid(
                np.arange(window.left, window.right), np.arange(window.top, window.bottom)
            )
            cells = composition.lattice.to_cells(np.dstack([east, north]))
            reached = Window.around(cells.reshape(-1, 2))
            owners = nearest(
                composition.seams.owners[reached], cells[..., 0] - reached.left, cells[..., 1] - reached.top
            )
            values = np.full(window.shape, np.nan, np.float32)
            # A height is measured only for matched photos, and each group of those has its own ground.
            for rank in {placement.rank for placement in composition.shown.values() if placement.matched}:
                group = {number: at for number, at in composition.shown.items() if at.rank == rank}
                inside = np.isin(owners, list(group))
                values[inside] = (
                    next(iter(group.values())).heights(east, north, eaves_cells=0)[inside] + offset
                ) * self.unit_m
            return values

        self._write_values(path, grid, map_tags(grid, 1, ["height"], "m", HEIGHT_REFERENCE=reference), heights)
        return grid

    def _write_values(
        self, path: Path, grid: MapGrid, tags: Tags, values_in: Callable[[Window], Array]
    ) -> Rendered:
        whole = Window(0, 0, grid.width, grid.height)

        def read(window: Window, _: float) -> Source:
            window &= whole
            values = values_in(window)[..., None]
            return Source(values, (window.left, window.top), (1, 1), np.isfinite(values))

        layers = warped_layers(whole, lambda points: points, whole, read, 8)
        codec = TileCodec.choose("deflate", 1, "float32")
        here = replace(self, workers=replace(self.workers, store=None, cluster=None))  # it reads what only we hold
        return here._write(path, grid, tags, codec, layers, COPYING_NODE_PX, [0])

    def _write(
        self,
        path: Path,
        grid: MapGrid,
        tags: Tags,
        codec: TileCodec,
        layers: Sequence[Layer],
        node_px: int,
        shown: Sequence[int],
    ) -> Rendered:
        clip = self.boundary.clip(grid, self.frame) if self.boundary and self.frame else None
        rendered = render(
            layers, Target(path, (grid.height, grid.width), tags, codec), node_px, self.workers, shown, clip
        )
        if self.boundary and not rendered.valid_pixels:
            raise self.boundary.missed()
        return rendered


def shown_bands(batch: Batch) -> list[int]:
    """Return the bands of a map's picture: true colour if it has them, or else colour infrared."""
    for wanted in (("red", "green", "blue"), ("nir", "red", "green")) if batch.sensor == MULTISPECTRAL else ():
        bands = [band for name in wanted if (band := find_band(name, batch.band_names)) is not None]
        if len(bands) == len(wanted):
            return bands
    return [0] if batch.bands < 3 else [0, (batch.bands - 1) // 2, batch.bands - 1]
