"""Cuts the worst seams out of a trial's map. A spot is tied to a photo, so it can be found in every other map."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.formats.rasters import open_raster
from aerloom.geometry.sampling import resized
from aerloom.geometry.windows import Window
from aerloom.mosaicking.comparison.stages import Trial
from aerloom.mosaicking.products import shown_bands
from aerloom.reporting.pages import Picture, embed_picture

SPOTS = 2
STRETCH_CELLS, APART_CELLS = 4, 40
CROP_CELLS, CROP_PX = 40, 400  # the latter at most
OVERVIEW_PX = 400


@dataclass(frozen=True)
class Spot:
    photo: Path
    point: Array  # (1, 2) in its frame


def worst_spots(trial: Trial, cells: Array, owners: Array, differences: Array) -> list[Spot]:
    """Take what `seam_differences` returns."""
    near = KDTree(cells).query_ball_point(cells, STRETCH_CELLS)
    badness = np.array([np.square(differences[rows]).mean() for rows in near])
    spots: list[Spot] = []
    while len(spots) < SPOTS and badness.any():
        worst = badness.argmax()
        placement = trial.evened.views[owners[worst]].placement
        x, y, _, _ = placement.look(*trial.evened.lattice.to_places(cells[worst, None]).T)
        spots.append(Spot(placement.shot.photo.path, np.column_stack([x, y]).astype(float)))
        badness[np.hypot(*(cells - cells[worst]).T) < APART_CELLS] = 0
    return spots


def crop_at(spot: Spot, trial: Trial, path: Path) -> Picture | None:
    """Return None if the trial did not place the spot's photo."""
    placement = next((at for at in trial.solution.placements if at.shot.photo.path == spot.photo), None)
    if not placement:
        return None
    x, y = trial.grid.from_local(placement.places_of(spot.point))[0].round().astype(int).tolist()
    side = min(round(CROP_CELLS * trial.evened.lattice.cell_m / trial.grid.step), 2 * CROP_PX)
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
