"""The default seams: a minimum cut between each two neighbours (Kwatra et al. 2003).

Whatever a seam still crosses after that, such as a roof, is given whole to one photo. What moved is left out.
"""

from aerloom.geometry.cuts import minimum_cut
from aerloom.mosaicking.seams.borders import move_borders
from aerloom.mosaicking.seams.detours import take_detours
from aerloom.mosaicking.seams.ghosts import remove_ghosts
from aerloom.mosaicking.seams.patchwork import Patchwork
from aerloom.runtime.workers import Workers


def route_by_graph_cuts(patchwork: Patchwork, workers: Workers) -> None:
    move_borders(patchwork, lambda _, *cells: minimum_cut(*cells), workers)
    take_detours(patchwork, workers)
    remove_ghosts(patchwork, workers)
