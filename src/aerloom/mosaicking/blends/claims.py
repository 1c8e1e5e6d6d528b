"""Smooths the cells' owners into claims, which takes the steps out of the seams."""

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.mosaicking.blends.blend import Cells, at_cells
from aerloom.mosaicking.seams.patchwork import NOBODY, Seams

SMOOTHING_CELLS = 0.8
REACH_CELLS = 3  # of a view's claim beyond its own cells


def claims_around(seams: Seams, number: int, cells: Cells) -> dict[int, Array]:
    """Return the claims of a view and of its neighbours."""
    window = seams.regions[number].grown(2 * REACH_CELLS + 1)
    labels = seams.owners[window]
    return {
        owner: at_cells(blurred((labels == owner).astype(np.float32), SMOOTHING_CELLS), window, cells)
        for owner in np.unique(labels[labels != NOBODY]).tolist()
    }
