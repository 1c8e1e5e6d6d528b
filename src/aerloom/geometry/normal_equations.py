"""Adds up an adjustment's equations, and solves them in a time and a memory that grow as the cameras do.

A factorisation does not, so past a size they are solved by conjugate gradients. Those settle small clusters of
cameras exactly, and with them how all clusters shift, turn and scale, which single cameras would take long to find.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dposv

from aerloom.arrays import Array
from aerloom.geometry.bundle import Bundle
from aerloom.geometry.graphs import factorise
from aerloom.geometry.partition import compact_groups
from aerloom.geometry.rotations import cross_matrices
from aerloom.geometry.schur import POSE

MOST_FACTORISED = 200  # cameras
CLUSTER = 12
TOLERANCE, MOST_ROUNDS = 1e-3, 400
LEAST_STIFFNESS = 1e-9


class NormalEquations:
    """The matrix is `[[poses, border], [border.T, ...]]`, where the border holds all unknowns that are no poses."""

    def __init__(self, pairs: Any, unknowns: int) -> None:
        """`pairs` is a sparse matrix, with sorted rows, of the cameras that see a point together."""
        count = pairs.shape[0]
        self._keys = np.arange(count).repeat(np.diff(pairs.indptr)) * count + pairs.indices
        self._poses = sparse.bsr_array((np.zeros((pairs.nnz, POSE, POSE)), pairs.indices, pairs.indptr))
        self._border: list[tuple[Array, Array, Array]] = []
        self._gradient = np.zeros(unknowns)

    def add(self, poses: Any, border: Any, gradient: Array, cameras: Array) -> None:
        """Add the equations of some cameras and of the first of the other unknowns."""
        count, border = self._poses.shape[0] // POSE, border.tocoo()
        keys = cameras.repeat(np.diff(poses.indptr)) * count + cameras[poses.indices]
        self._poses.data[np.searchsorted(self._keys, keys)] += poses.data
        rows = np.append(POSE * cameras[:, None] + np.arange(POSE), POSE * count + np.arange(border.shape[1]))
        self._border.append((border.data, rows[border.row].astype(np.int32), border.col))
        self._gradient[rows] += gradient

    def step(self, damping: float, bundle: Bundle) -> Array:
        size, (values, *index) = self._poses.shape[0], map(np.concatenate, zip(*self._border, strict=True))
        columns = sparse.csr_array((values, tuple(index)), (len(self._gradient), len(self._gradient) - size))
        poses, border, corner = self._poses, columns[:size], columns[size:]
        added = damping * np.append(poses.diagonal(), corner.diagonal()) + LEAST_STIFFNESS
        if len(bundle.positions) <= MOST_FACTORISED:
            matrix = np.zeros((len(added),) * 2)  # its upper half is enough
            matrix[:size, :size], matrix[:, size:] = poses.toarray(), columns.toarray()
            matrix[np.diag_indices_from(matrix)] += added
            _, step, failed = dposv(matrix.T, -self._gradient, lower=True, overwrite_a=True)
            return np.zeros_like(step) if failed else step  # which gains nothing, so it is damped more

        def times(step: Array) -> Array:
            own, others = step[:size], step[size:]
            return np.append(poses @ own + border @ others, own @ border + corner @ others) + added * step

        return -_conjugate_gradients(times, _rough_solver(poses, border, corner, added, bundle), self._gradient)


def _conjugate_gradients(
    times: Callable[[Array], Array], roughly: Callable[[Array], Array], target: Array
) -> Array:
    """SciPy's stops by the residual, which says little here. This stops when the cost hardly falls any more."""
    step, left, direction = np.zeros_like(target), target.copy(), roughly(target)
    size, gained = left @ direction, 0.0
    for done in range(1, MOST_ROUNDS + 1):
        change = times(direction)
        if not (curvature := direction @ change) > 0:
            break
        step += size / curvature * direction
        left -= size / curvature * change
        gained += (gain := size**2 / curvature)
        if done * gain < TOLERANCE * gained:
            break
        size, before = left @ (rough := roughly(left)), size
        direction = rough + size / before * direction
    return step


def _factorised(poses: Any, border: Any, corner: Any, added: Array) -> Any:
    rows = [sparse.hstack(row, "csr") for row in ([poses, border], [border.T.tocsr(), corner])]
    return factorise((sparse.vstack(rows) + sparse.diags_array(added)).T)


def _rough_solver(poses: Any, border: Any, corner: Any, added: Array, bundle: Bundle) -> Callable[[Array], Array]:
    clusters, count, size = compact_groups(bundle.positions[:, :2], CLUSTER), len(bundle.positions), poses.shape[0]
    cluster_of, seat = np.empty(count, int), np.empty(count, int)
    for number, members in enumerate(clusters):
        cluster_of[members], seat[members] = number, np.arange(len(members))
    seats = ((cluster_of * CLUSTER + seat)[:, None] * POSE + np.arange(POSE)).ravel()

    rows, columns = np.arange(count).repeat(np.diff(poses.indptr)), poses.indices
    within = cluster_of[rows] == cluster_of[columns]
    blocks: Array = np.zeros((len(clusters), CLUSTER, POSE, CLUSTER, POSE))
    blocks[cluster_of[rows[within]], seat[rows[within]], :, seat[columns[within]]] = poses.data[within]
    blocks = blocks.reshape(len(clusters), CLUSTER * POSE, -1)
    diagonals = np.ones(blocks.shape[:2])  # the empty seats keep theirs
    diagonals.ravel()[seats] = added[:size]
    np.einsum("cii->ci", blocks)[:] += diagonals
    inverses = np.linalg.inv(blocks)

    moves = _cluster_moves(bundle, cluster_of)
    gather = moves.T
    among = (gather @ (poses @ moves)).tocsr() + (gather.tocsr() * added[:size]) @ moves.tocsr()
    coarse = _factorised(
        among, gather.tocsr() @ border, corner, np.append(1e-12 * among.diagonal() + LEAST_STIFFNESS, added[size:])
    )

    def roughly(target: Array) -> Array:
        seated = np.zeros(diagonals.size)
        seated[seats] = target[:size]
        shared, others = np.split(coarse.solve(np.append(gather @ target[:size], target[size:])), [moves.shape[1]])
        return np.append((inverses @ seated.reshape(len(clusters), -1, 1)).ravel()[seats] + moves @ shared, others)

    return roughly


def _cluster_moves(bundle: Bundle, cluster_of: Array) -> Any:
    """Return the matrix from each cluster's shift, turn and scale to its cameras' steps."""
    middles = np.column_stack([np.bincount(cluster_of, axis) for axis in bundle.positions.T])
    offsets = bundle.positions - (middles / np.bincount(cluster_of)[:, None])[cluster_of]
    blocks = np.zeros((len(offsets), POSE, 7))
    blocks[:, 3:, :3], blocks[:, 3:, 6] = np.eye(3), offsets
    blocks[:, :3, 3:6], blocks[:, 3:, 3:6] = bundle.attitudes.mT, -cross_matrices(offsets)
    return sparse.bsr_array((blocks, cluster_of, np.arange(len(offsets) + 1)))
