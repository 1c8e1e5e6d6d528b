"""Takes clouds, water and the like out of a picture."""

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.georeference import Georeference
from aerloom.formats.rasters import RasterLike, open_raster
from aerloom.geometry.sampling import nearest, resized
from aerloom.geometry.windows import Window
from aerloom.registration.location import same_scene

NODE_PX, BLOCK_PX = 16, 2048
LARGEST_MASK_PX = 4096


def mask_out(grey: Array, place: Georeference, mask: RasterLike) -> None:
    """Set to 0 the pixels where the mask, on whatever grid, is not 0."""
    with open_raster(mask, "mask") as raster:
        own = Georeference.of(raster.dataset)
        shrink = max(raster.window.shape) // LARGEST_MASK_PX + 1
        own = own.resized(-(-own.width // shrink), -(-own.height // shrink))
        values, valid = raster.read(raster.window, raster.bands[:1], (own.height, own.width))
    warp, hidden = same_scene(place, own, raster.name), np.pad((values[..., 0] != 0) & valid[..., 0], 1)
    whole = Window(0, 0, place.width, place.height)
    for block in whole.in_blocks(BLOCK_PX).cells():
        window = Window.of_block(*block, BLOCK_PX) & whole
        nodes = window.in_blocks(NODE_PX).grown(1)
        full = nodes.scaled(NODE_PX)
        places = (
            resized(warp.to_moving(nodes.centres(NODE_PX)).astype(np.float32), full.shape)[window.within(full)] + 1
        )
        grey[window.within(whole)][nearest(hidden, places[..., 0], places[..., 1])] = 0
    if not grey.any():
        raise InputError(f"Nothing is left: {raster.name} hides everything, and must be 0 on the ground to use.")
