"""Seams by dynamic programming (Efros and Freeman 2001): the cheapest path that crosses each row once."""

from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import uncontested
from aerloom.mosaicking.seams.borders import move_borders

WRONG_SIDE = 1e3  # for each cell that is not free


def cut_along_path(look: Array, prices: Array, first: Array, second: Array, free: Array) -> Array:
    if (plain := uncontested(first, second, free)) is not None:
        return plain
    down, across = np.argwhere(second).mean(axis=0) - np.argwhere(first).mean(axis=0)
    turns = round(np.arctan2(down, across) / (np.pi / 2))  # that bring the first to the left
    turned = (np.rot90(values, turns) for values in (prices * (first | second), first & ~free, second & ~free))
    return np.where(free, np.rot90(_left_of_path(*turned), -turns), first)


def _left_of_path(prices: Array, left: Array, right: Array) -> Array:
    """The path runs between the cells. It may go sideways between two rows, but never back up."""
    padded = np.pad(prices.astype(float), 1)
    stepping = padded[1:-1, :-1] + padded[1:-1, 1:]
    stepping += WRONG_SIDE * np.pad(np.cumsum(right.astype(int) - left, axis=1), [(0, 0), (1, 0)])
    along = np.cumsum(padded[:-2, :-1] + padded[1:-1, :-1], axis=1)
    totals = stepping.copy()
    for row in range(1, len(prices)):
        from_left = along[row] + np.minimum.accumulate(totals[row - 1] - along[row])
        from_right = np.minimum.accumulate((totals[row - 1] + along[row])[::-1])[::-1] - along[row]
        totals[row] += np.minimum(from_left, from_right)
    path = [totals[-1].argmin()]
    for row in range(len(prices) - 1, 0, -1):
        path.append((totals[row - 1] + np.abs(along[row] - along[row, path[-1]])).argmin())
    return np.arange(prices.shape[1]) < np.array(path)[::-1, None]


STEPS = (partial(move_borders, cut_along_path),)
