"""A network's homography between two photos, with no keypoints, after Nie et al. 2021.

The network tells how far each small cell has moved, up to three cells. So its codes are first correlated at every turn
on tiny copies, and the best starts are then refined from coarse to fine.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.robust import cauchy_weights
from aerloom.geometry.transforms import TransformFitter, shrinking, similarity_matrix, transformed
from aerloom.geometry.windows import Window
from aerloom.matching.picture import Picture
from aerloom.networks.planes import faint_planes
from aerloom.networks.running import Network, Weights, load_model

CELL_PX, REACH_CELLS = 4, 3
SIDE_PX = 448  # the long side of the finest copy
SEARCHES_PX, SOUGHT_ACROSS = (160, 320), 14  # the finer search is for fields, which have nothing coarse
TURNS, ZOOMS = 18, 1.27 ** np.arange(-2, 3)
STARTS, FEWEST_VOTES, SLACK = 2, 6, 0.22  # the last allows for a tilted camera
ROUGH_PX, MOST_ROUNDS, SETTLED_PX = 224, 4, 1.0
FITTING_PX = 2.0
# A cell that sees nothing reports no move. So the check shifts one photo each way, and counts the cells that notice.
PROBES_PX = (4, 0), (-2, 4), (-2, -4)
AGREEING_PX, FEWEST_CELLS, LEAST_AGREEING_SHARE = 1.2, 40, 0.12


@dataclass(frozen=True)
class PairWarp:
    matrix: Array  # from the first picture's pixels to the second's
    points: Array  # (n, 2, 2) the cells that bear it out, in both
    agreeing_share: float

    @property
    def is_sure(self) -> bool:
        return len(self.points) >= FEWEST_CELLS and self.agreeing_share >= LEAST_AGREEING_SHARE


@dataclass(frozen=True)
class _Moves:
    cells: Array  # (n, 2) in the pixels of a small copy of the first picture
    moves: Array
    trust: Array
    step: float  # the picture's pixels in one of those


def predict_warp(first: Picture, second: Picture, weights: Weights = None) -> PairWarp | None:
    network = load_model("stitch", weights).network

    best = None
    for side_px in SEARCHES_PX:
        starts = [
            _refined(network, first, second, start, ROUGH_PX) for start in _starts(network, first, second, side_px)
        ]
        support, matrix = max(starts, key=lambda start: start[0], default=(0, np.eye(3)))
        if support and (fine := _refined(network, first, second, matrix, SIDE_PX))[0]:
            best = _checked(network, first, second, fine[1])
        if best and best.is_sure:
            break
    return best


def _refined(network: Network, first: Picture, second: Picture, matrix: Array, side_px: int) -> tuple[float, Array]:
    """Also return how much trust the result gathers."""
    for _ in range(MOST_ROUNDS):
        found = _moves(network, first, second, matrix, side_px)
        if len(cells := found.cells) < FEWEST_CELLS:
            return 0, matrix
        change, support = _fitted(found)
        matrix = matrix @ shrinking(found.step) @ change @ np.linalg.inv(shrinking(found.step))
        if np.abs(transformed(change, cells) - cells).max() < SETTLED_PX:
            break
    return support, matrix


def _starts(network: Network, first: Picture, second: Picture, side_px: int) -> Iterator[Array]:
    """Each cell of the first finds its likest in the second. Those that agree on the place, turn and zoom are a start."""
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
        matrix = similarity_matrix(factor, complex(*size) / 2 - factor * complex(*reach))
        planes = _seen(picture, matrix, _pixels(tuple(CELL_PX * np.ceil(2 * reach[::-1] / CELL_PX).astype(int))))
        codes, known = network.run_part(["codes"], {"planes": planes[None]})[0][0], planes[-1, ::CELL_PX, ::CELL_PX]
        codes = np.pad(
            np.moveaxis(codes - codes.sum((1, 2), keepdims=True) / (known.sum() + 1) * known, 0, 2),
            [(2, 2), (2, 2), (0, 0)],
        )
        rows, columns = (
            step_cells
            * np.argwhere(
                ~touching(np.pad(known == 0, 1, constant_values=True))[1:-1:step_cells, 1:-1:step_cells]
            ).T
        )
        around = np.hstack(
            [codes[rows + down, columns + across] for down, across in 2 * np.array([*np.ndindex(3, 3)])]
        )
        places = complex(*matrix[:2, 2]) + factor * CELL_PX * (columns + 1j * rows)
        found.append(
            (around / (np.linalg.norm(around, axis=1, keepdims=True) + 1e-6), places, np.full(len(places), factor))
        )
    contexts, places, factors = map(np.concatenate, zip(*found, strict=True))
    return contexts, places, factors


def _pixels(shape: tuple[int, ...]) -> Array:
    return Window(0, 0, shape[1], shape[0]).centres(1).astype(np.float32)


def _seen(picture: Picture, matrix: Array, pixels: Array) -> Array:
    x, y, depth = np.einsum("ij,rcj->irc", matrix[:, :2].astype(np.float32), pixels) + matrix[
        :, 2, None, None
    ].astype("f4")
    depth = np.maximum(depth, 1e-6)
    step = np.sqrt(abs(np.linalg.det(matrix)) / float(np.median(depth[::8, ::8])) ** 3)
    return faint_planes(picture.at(x / depth, y / depth, float(np.clip(step, 0.1, 16))))


def _moves(
    network: Network, first: Picture, second: Picture, matrix: Array, side_px: int, probe: tuple[int, int] = (0, 0)
) -> _Moves:
    step = max(first.window.shape) / side_px
    pixels = _pixels(tuple(max(round(side / step / CELL_PX), 2) * CELL_PX for side in first.window.shape))
    ours, theirs = (
        _seen(first, shrinking(step), pixels),
        _seen(second, matrix @ shrinking(step), pixels - np.array(probe, "f4")),
    )
    moves, trust = network.run_part(["moves", "trust"], {"pair": np.concatenate([ours, theirs])[None]})
    both = (ours[-1] * theirs[-1])[::CELL_PX, ::CELL_PX] > 0
    return _Moves(
        pixels[::CELL_PX, ::CELL_PX][both].astype(float), moves[0][:, both].T - probe, trust[0, 0][both], step
    )


def _fitted(found: _Moves) -> tuple[Array, float]:
    targets, weights = found.cells + found.moves, found.trust
    fit = TransformFitter(found.cells, targets, np.broadcast_to(np.eye(2), (len(targets), 2, 2)))
    for leeway in (3, 2, 1.5, 1, 1):
        matrix = fit("homography", weights)
        weights = found.trust * cauchy_weights(
            np.hypot(*(transformed(matrix, found.cells) - targets).T), leeway * FITTING_PX
        )
    return matrix, float(weights.sum())


def _checked(network: Network, first: Picture, second: Picture, matrix: Array) -> PairWarp | None:
    probes = [_moves(network, first, second, matrix, SIDE_PX, probe) for probe in PROBES_PX]
    numbers = [found.cells @ [1, 1j] for found in probes]
    shared = [np.isin(own, reduce(np.intersect1d, numbers)) for own in numbers]
    if shared[0].sum() < FEWEST_CELLS:
        return None
    each = np.array([found.moves[rows] for found, rows in zip(probes, shared, strict=True)])
    moves, cells, to_first = each.mean(axis=0), probes[0].cells[shared[0]], shrinking(probes[0].step)
    agrees = (np.linalg.norm(each - moves, axis=2).max(axis=0) < AGREEING_PX) & (
        np.hypot(*moves.T) < 2 * FITTING_PX
    )
    points = np.stack([transformed(to_first, cells), transformed(matrix @ to_first, cells + moves)], axis=1)
    return PairWarp(matrix, points[agrees], float(agrees.mean()))
