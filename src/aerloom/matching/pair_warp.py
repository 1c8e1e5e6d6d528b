"""A network's homography between two photos, with no keypoints, after Nie et al. 2021."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.robust import cauchy_weights
from aerloom.geometry.transforms import TransformFitter, transformed
from aerloom.matching.pair_moves import Moves, moves_between
from aerloom.matching.pair_search import starts_between
from aerloom.matching.picture import Picture
from aerloom.networks.running import Network, Weights, load_model

# The long sides of the copies. The finer search is for fields, which have nothing coarse.
SEARCHES_PX, ROUGH_PX, SIDE_PX = (160, 320), 224, 448
MOST_ROUNDS, SETTLED_PX, FITTING_PX = 4, 1.0, 2.0
# A cell that sees nothing reports no move. So the check shifts one photo each way, and counts the cells that notice.
PROBES_PX = 4, -2 + 4j, -2 - 4j
AGREEING_PX, FEWEST_CELLS = 1.2, 40
LEAST_AGREEING_SHARE = 0.12  # wrong fits reach 0.05


@dataclass(frozen=True)
class PairWarp:
    matrix: Array  # from the first picture's pixels to the second's
    points: Array  # (n, 2, 2) the cells that bear it out, in both
    agreeing_share: float

    @property
    def is_sure(self) -> bool:
        return len(self.points) >= FEWEST_CELLS and self.agreeing_share >= LEAST_AGREEING_SHARE


def predict_warp(first: Picture, second: Picture, weights: Weights = None) -> PairWarp | None:
    network, best = load_model("stitch", weights).network, None
    for side_px in SEARCHES_PX:
        starts = starts_between(network, first, second, side_px)
        rough = [_refined(network, first, second, start, ROUGH_PX) for start in starts]
        support, matrix = max(rough, key=lambda fit: fit[0], default=(0, np.eye(3)))
        if support and (fine := _refined(network, first, second, matrix, SIDE_PX))[0]:
            best = _checked(network, first, second, fine[1])
        if best and best.is_sure:
            break
    return best


def _refined(network: Network, first: Picture, second: Picture, matrix: Array, side_px: int) -> tuple[float, Array]:
    """Also return how much trust the result gathers."""
    for _ in range(MOST_ROUNDS):
        found = moves_between(network, first, second, matrix, side_px)
        if len(found.cells) < FEWEST_CELLS:
            return 0, matrix
        change, support = _fitted(found)
        matrix = matrix @ found.to_first @ change @ np.linalg.inv(found.to_first)
        if np.abs(transformed(change, found.cells) - found.cells).max() < SETTLED_PX:
            break
    return support, matrix


def _fitted(found: Moves) -> tuple[Array, float]:
    targets, weights = found.cells + found.moves, found.trust
    fit = TransformFitter(found.cells, targets, np.broadcast_to(np.eye(2), (len(targets), 2, 2)))
    for leeway in (3, 2, 1.5, 1, 1):
        matrix = fit("homography", weights)
        misses = np.hypot(*(transformed(matrix, found.cells) - targets).T)
        weights = found.trust * cauchy_weights(misses, leeway * FITTING_PX)
    return matrix, float(weights.sum())


def _checked(network: Network, first: Picture, second: Picture, matrix: Array) -> PairWarp | None:
    probes = [moves_between(network, first, second, matrix, SIDE_PX, probe) for probe in PROBES_PX]
    numbers = [found.cells @ [1, 1j] for found in probes]
    shared = [np.isin(own, reduce(np.intersect1d, numbers)) for own in numbers]
    if shared[0].sum() < FEWEST_CELLS:
        return None
    each = np.array([found.moves[rows] for found, rows in zip(probes, shared, strict=True)])
    moves, cells, to_first = each.mean(axis=0), probes[0].cells[shared[0]], probes[0].to_first
    agrees = np.linalg.norm(each - moves, axis=2).max(axis=0) < AGREEING_PX
    agrees &= np.hypot(*moves.T) < 2 * FITTING_PX
    points = np.stack([transformed(to_first, cells), transformed(matrix @ to_first, cells + moves)], axis=1)
    return PairWarp(matrix, points[agrees], float(agrees.mean()))
