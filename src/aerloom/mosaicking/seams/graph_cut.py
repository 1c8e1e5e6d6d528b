"""The default seams: a minimum cut between each two neighbours (Kwatra et al. 2003).

Whatever a seam still crosses after that, such as a roof, is given whole to one photo. What moved is left out.
"""

from functools import partial

from aerloom.arrays import Array
from aerloom.geometry.cuts import minimum_cut
from aerloom.mosaicking.seams.borders import move_borders
from aerloom.mosaicking.seams.detours import take_detours
from aerloom.mosaicking.seams.ghosts import remove_ghosts


def cut_between_cells(look: Array, prices: Array, first: Array, second: Array, free: Array) -> Array:
    return minimum_cut(prices, first, second, free)


STEPS = partial(move_borders, cut_between_cells), take_detours, remove_ghosts
