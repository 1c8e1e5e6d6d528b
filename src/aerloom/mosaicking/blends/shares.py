"""Turns weights that each view has for itself into shares that add up to 1."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.blends.blend import Blend, Cells, Gain, at_cells
from aerloom.mosaicking.seams.patchwork import Seams

LEAST_OWN_WEIGHT = 0.02


def shared_out(gains: dict[int, Gain], weights: dict[int, tuple[Window, Array]], seams: Seams) -> dict[int, Blend]:
    totals, padded = Canvas(0, np.float32), {}
    for number, (window, wanted) in weights.items():
        own = np.pad(np.maximum(wanted, np.float32(LEAST_OWN_WEIGHT) * (seams.owners[window] == number)), 1)
        reach = window.grown(1)
        totals.put(reach, totals[reach] + own)
        padded[number] = reach, own
    return {
        number: Blend(gains[number], reach, _Share(reach, own, totals[reach]))
        for number, (reach, own) in padded.items()
    }


@dataclass(frozen=True)
class _Share:
    window: Window
    weights: Array
    totals: Array

    def __call__(self, cells: Cells) -> Array:
        own, every = (at_cells(values, self.window, cells) for values in (self.weights, self.totals))
        return own / (every + np.float32(1e-20))
