"""Sparse linear algebra on graphs whose edges are (n, 2) arrays of node numbers."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from aerloom.arrays import Array


def components(edges: Array, count: int) -> Array:
    """Label each node with its connected component, the largest being 0."""
    graph = sparse.coo_array((np.ones(len(edges), bool), edges.T), shape=(count, count))
    labels = connected_components(graph, directed=False)[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def differences(edges: Array, count: int, second_factor: Array | float = 1.0) -> Any:
    """Return the matrix that takes node values to `first - second_factor * second` for each edge."""
    values = np.column_stack(np.broadcast_arrays(np.ones(len(edges)), -second_factor))
    return rows_of(edges, values, count)


def summing(labels: Array, count: int) -> Any:
    """Return the matrix that adds up the rows of an array by their labels."""
    return sparse.csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (count, len(labels)))


def rows_of(columns: Array, values: Array, width: int) -> Any:
    """Return the sparse matrix whose rows hold the (m, k) values in the (m, k) columns."""
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), width))


def factorise(matrix: Any) -> Any:
    """Factorise a sparse positive definite matrix; the result has a `solve` method."""
    options = {"SymmetricMode": True}
    return splu(sparse.csc_array(matrix), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)


def ranks_within(labels: Array, priority: Array) -> Array:
    """Number the items of each label from 0, highest priority first."""
    order = np.argsort(-priority)
    order = order[np.argsort(labels[order], kind="stable")]
    counts = np.bincount(labels)
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks
