"""Seams by dynamic programming: the cheapest path that runs on from one end of a border to the other."""

from aerloom.geometry.cuts import cheapest_path
from aerloom.mosaicking.seams.borders import move_borders
from aerloom.mosaicking.seams.patchwork import Patchwork
from aerloom.runtime.workers import Workers


def route_by_paths(patchwork: Patchwork, workers: Workers) -> None:
    move_borders(patchwork, lambda _, *cells: cheapest_path(*cells), workers)
