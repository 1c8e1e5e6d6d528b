"""Finds rough homographies between two pictures, at any turn, by the stitching network's codes."""

from collections.abc import Iterator

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.transforms import similarity_matrix
from aerloom.matching.pair_moves import CELL_PX, planes_through
from aerloom.matching.picture import Picture
from aerloom.networks.running import Network

TURNS, ZOOMS, SOUGHT_ACROSS = 18, 1.27 ** np.arange(-2, 3), 14
STARTS, FEWEST_VOTES, SLACK = 2, 6, 0.22  # the last allows for a tilted camera


def starts_between(network: Network, first: Picture, second: Picture, side_px: int) -> Iterator[Array]:
    """Cells of the first find their likest in the second. Those that agree on place, turn and zoom are a start."""
    ours, here, zooms = _contexts(network, first, side_px / ZOOMS, side_px // (CELL_PX * SOUGHT_ACROSS) + 1)
    theirs, there, turns = _contexts(network, second, side_px * np.exp(2j * np.pi * np.arange(TURNS) / TURNS), 1)
    if min(len(ours), len(theirs)) < FEWEST_VOTES:
        return
    best = np.concatenate([(part @ theirs.T).argmax(axis=1) for part in np.array_split(ours, len(ours) // 128 + 1)])
    there, factors, cell = there[best], turns[best] / zooms, abs(turns[0]) * CELL_PX
    steps = factors[:, None] * (here - here[:, None])
    agree = abs(there[:, None] + steps - there) < 1.5 * cell + SLACK * abs(steps)
    agree &= abs(factors / factors[:, None] - 1) < 2 * SLACK
    for _ in range(STARTS):
        if agree[leader := agree.sum(axis=1).argmax()].sum() < FEWEST_VOTES:
            return
        is_alike = abs(np.angle(factors / factors[leader])) < 2.5 * np.pi / TURNS
        source, target = (np.column_stack([points.real, points.imag])[is_alike] for points in (here, there))
        matrix = cv2.findHomography(source, target, cv2.USAC_FAST, cell, maxIters=2000)[0]
        if matrix is not None:
            yield matrix / (matrix[2] @ [here[leader].real, here[leader].imag, 1])
        agree[is_alike] = False


def _contexts(network: Network, picture: Picture, sides: Array, step_cells: int) -> tuple[Array, Array, Array]:
    """Return the codes around the cells of some copies, and the cells' places and sizes, with turns, as x + iy."""
    found, size = [], np.array(picture.window.shape[::-1])
    for factor in size.max() / sides:
        reach = np.abs(similarity_matrix(1 / factor)[:2, :2]) @ size / 2
        corner = complex(*size) / 2 - factor * complex(*reach)
        planes = planes_through(picture, similarity_matrix(factor, corner), 2 * reach + CELL_PX / 2)
        contexts = network.run_part(["contexts"], {"planes": planes[None]})[0][0]
        at_edge = touching(np.pad(planes[-1, ::CELL_PX, ::CELL_PX] == 0, 1, constant_values=True))[1:-1, 1:-1]
        rows, columns = step_cells * np.argwhere(~at_edge[::step_cells, ::step_cells]).T
        places = corner + factor * CELL_PX * (columns + 1j * rows)
        found.append((contexts[rows, columns], places, np.full(len(places), factor)))
    contexts, places, factors = map(np.concatenate, zip(*found, strict=True))
    return contexts, places, factors
