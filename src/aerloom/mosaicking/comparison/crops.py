"""The pictures of a comparison."""

from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.rasters import open_raster
from aerloom.geometry.sampling import resized
from aerloom.geometry.windows import Window
from aerloom.mosaicking.comparison.seam_steps import Spot
from aerloom.mosaicking.comparison.stages import Trial
from aerloom.mosaicking.products import shown_bands
from aerloom.reporting.pages import Picture, embed_picture

CROP_CELLS, CROP_PX = 40, 400  # the latter at most
OVERVIEW_PX = 400


def crop_at(spot: Spot, trial: Trial, path: Path) -> Picture | None:
    """Return None if the trial did not place the spot's photo."""
    placement = next((at for at in trial.solution.placements if at.shot.photo.path == spot.photo), None)
    if not placement:
        return None
    x, y = trial.grid.from_local(placement.places_of(spot.point))[0].round().astype(int).tolist()
    side = min(round(CROP_CELLS * trial.projection.lattice.cell_m / trial.grid.step), 2 * CROP_PX)
    window = Window(x, y, x, y).grown(side // 2)
    with open_raster(path) as raster:
        if not (part := window & raster.window):
            return None
        pixels, valid = raster.read(part, [band + 1 for band in shown_bands(trial.composition.batch)])
    padding = [
        (part.top - window.top, window.bottom - part.bottom),
        (part.left - window.left, window.right - part.right),
    ]
    return _small(np.pad(pixels, [*padding, (0, 0)]), np.pad(valid.all(axis=2), padding).view(np.uint8), CROP_PX)


def overview_of(trial: Trial) -> Picture:
    return _small(*trial.preview, OVERVIEW_PX)


def _small(pixels: Array, valid: Array, side_px: int) -> Picture:
    shape = tuple(np.ceil(np.multiply(valid.shape, min(side_px / max(valid.shape), 1))).astype(int).tolist())
    return embed_picture(resized(pixels, shape, cv2.INTER_AREA), resized(valid, shape, cv2.INTER_NEAREST))
