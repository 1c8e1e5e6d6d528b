"""A minimum cut between superpixels (Yuan, Fang and Zhang 2021), which leaves each patch of one colour whole."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from aerloom.arrays import Array
from aerloom.geometry.cuts import uncontested
from aerloom.mosaicking.seams.borders import move_borders
from aerloom.runtime.contrib import contrib_module

SIDE_CELLS, COMPACTNESS, ROUNDS = 4, 0.15, 4
NEITHER, FIRST, SECOND = range(3)  # the nodes before the superpixels


def slic() -> Any:
    return contrib_module("ximgproc", "--seam superpixel").createSuperpixelSLIC


def superpixels_of(look: Array) -> Array:
    finder = slic()(look, region_size=min(SIDE_CELLS, *look.shape[:2]), ruler=COMPACTNESS)
    finder.iterate(ROUNDS)
    finder.enforceLabelConnectivity()
    return finder.getLabels()


def cut_between_superpixels(look: Array, prices: Array, first: Array, second: Array, free: Array) -> Array:
    if (plain := uncontested(first, second, free)) is not None:
        return plain
    nodes = np.select([free, first, second], [superpixels_of(look) + 3, FIRST, SECOND], NEITHER)
    ours, theirs = np.append(nodes[:, :-1], nodes[:-1]), np.append(nodes[:, 1:], nodes[1:])
    costs = np.append(prices[:, :-1] + prices[:, 1:], prices[:-1] + prices[1:]).round().astype(np.int32)
    edges = (ours != theirs) & (np.minimum(ours, theirs) != NEITHER)
    graph = sparse.csr_array((costs[edges], (ours[edges], theirs[edges])), (nodes.max() + 1,) * 2)
    graph = graph + graph.T
    unsaturated = graph - maximum_flow(graph, FIRST, SECOND).flow > 0
    return np.isin(nodes, breadth_first_order(unsaturated, FIRST, return_predecessors=False))


STEPS = (partial(move_borders, cut_between_superpixels),)
