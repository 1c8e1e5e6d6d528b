"""Any raster under any warp, as layers for the renderer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.cog import TILE_PX
from aerloom.formats.rasters import Raster
from aerloom.geometry.windows import Window
from aerloom.rendering.layers import Nodes, Source

LAYER_VALUES = 4_000_000

Reader = Callable[[Window, float], Source]


@dataclass(frozen=True)
class WarpedLayer:
    window: Window
    to_source: Callable[[Array], Array]
    extent: Window  # of the source
    read: Reader

    def nodes(self, columns: Array, rows: Array) -> Nodes:
        x, y = np.moveaxis(self.to_source(np.dstack(np.meshgrid(columns, rows))), 2, 0)
        margin = np.minimum(
            np.minimum(x + 0.5, self.extent.right - 0.5 - x), np.minimum(y + 0.5, self.extent.bottom - 0.5 - y)
        )
        # Generous, since interpolation would round the corners off; the resampler finds the exact edge.
        margin += 2 * np.median(np.hypot(np.diff(x[0]), np.diff(y[0])))
        return Nodes(x.astype(np.float32), y.astype(np.float32), margin.astype(np.float32))


def warped_layers(
    area: Window, to_source: Callable[[Array], Array], extent: Window, read: Reader, bands: int
) -> list[WarpedLayer]:
    """Split an area of the output into layers small enough to be read at once."""
    side = TILE_PX * max(int(np.sqrt(LAYER_VALUES / bands) / TILE_PX), 1)
    return [
        WarpedLayer(Window.of_block(*block, side) & area, to_source, extent, read)
        for block in area.in_blocks(side).cells()
    ]


def reader_of(raster: Raster, nearest: bool) -> Reader:
    def read(window: Window, coarsest: float) -> Source:
        shrink = 1 if nearest and coarsest < 4 else 2 ** max(int(np.log2(coarsest / 1.5)), 0)
        window = (window.in_blocks(shrink).scaled(shrink) & raster.window) or Window(0, 0, 1, 1)
        height, width = window.shape
        shape = -(-height // shrink), -(-width // shrink)
        pixels, valid = raster.read(window, raster.bands, shape, averaged=not nearest)
        scale = width / shape[1], height / shape[0]
        return Source(
            np.ascontiguousarray(pixels), (window.left, window.top), scale, None if valid.all() else valid
        )

    return read
