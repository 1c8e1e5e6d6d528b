"""Smooths the cells' owners into claims, which takes the steps out of the seams."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.geometry.windows import Window
from aerloom.mosaicking.blends.blend import Cells, at_cells
from aerloom.mosaicking.seams.patchwork import NOBODY, Seams

SMOOTHING_CELLS = 0.8
REACH_CELLS = 3  # of a view's claim beyond its own cells


@dataclass(frozen=True)
class Claims:
    """The owners around one view's cells."""

    number: int
    window: Window
    labels: Array

    @classmethod
    def around(cls, seams: Seams, number: int) -> Self:
        window = seams.regions[number].grown(2 * REACH_CELLS + 1)
        return cls(number, window, seams.owners[window])

    def at(self, cells: Cells) -> dict[int, Array]:
        """Return the claims of the view and of its neighbours."""
        return {
            owner: at_cells(blurred((self.labels == owner).astype(np.float32), SMOOTHING_CELLS), self.window, cells)
            for owner in np.unique(self.labels[self.labels != NOBODY]).tolist()
        }
