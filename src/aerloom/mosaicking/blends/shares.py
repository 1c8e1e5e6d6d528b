"""Turns weights that each view has for itself into shares that add up to 1."""

from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.blends.blend import Blend, Cells, Gain, at_cells
from aerloom.mosaicking.seams.patchwork import Seams

LEAST_OWN_WEIGHT = 0.02


def shared_out(gains: dict[int, Gain], weights: dict[int, tuple[Window, Array]], seams: Seams) -> dict[int, Blend]:
    totals, blends = Canvas(0, np.float32), {}
    for number, (window, wanted) in weights.items():
        own = np.pad(np.maximum(wanted, np.float32(LEAST_OWN_WEIGHT) * (seams.owners[window] == number)), 1)
        reach = window.grown(1)
        totals.put(reach, totals[reach] + own)
        blends[number] = Blend(gains[number], reach, partial(_share, own, reach, totals))
    return blends


def _share(weights: Array, window: Window, totals: Canvas, cells: Cells) -> Array:
    return at_cells(weights, window, cells) / (at_cells(totals[window], window, cells) + np.float32(1e-20))
