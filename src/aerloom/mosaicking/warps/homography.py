"""One homography for each photo, all adjusted together.

Any homography of the whole plane would fit the ties as well. Of those, the one is taken that changes the photos'
shapes and sizes least, and that keeps the first photo upright.
"""

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.graphs import factorise
from aerloom.geometry.mesh_warp import MeshWarp
from aerloom.geometry.transforms import design_of, matrices_of, similarity_matrix
from aerloom.mosaicking.warps.block import Block, design_of_pairs, trust_in

STEPS, SETTLED = 30, 2e-4
SHAPE_PULL = 1e-5  # of a photo's ties
DAMPING = 1e-8
LONGEST_STEP = 0.3
UPRIGHT_DEG = 30


def fit_homographies(block: Block) -> list[MeshWarp]:
    ties, count, matrices = block.few_ties(), len(block.shots), block.rough
    (first, second), ours, theirs = ties.cameras.T, *np.moveaxis(ties.points.astype(float), 1, 0)
    own_moves, pull = design_of("homography", ours), SHAPE_PULL * len(first) / count
    for _ in range(STEPS):
        between = np.linalg.inv(matrices)[second] @ matrices[first]
        landed, slopes = _carried(between, ours)
        misses = theirs - landed
        moves = np.stack([slopes @ own_moves, -design_of("homography", landed)], axis=2)
        roots = np.sqrt(trust_in(misses))[:, None]
        design = design_of_pairs(ties.cameras, moves * roots[..., None, None], count)
        distortions = _distortions(matrices)
        changes = (_distortions(matrices[:, None] @ matrices_of(1e-6 * np.eye(8))) - distortions[:, None]) / 1e-6
        shapes = sparse.bsr_array((changes.mT, np.arange(count), np.arange(count + 1)))
        step = factorise(
            design.T @ design + pull * (shapes.T @ shapes) + DAMPING * sparse.eye_array(8 * count)
        ).solve(design.T @ (misses * roots).ravel() - pull * (shapes.T @ distortions.ravel()))
        longest = np.abs(step.reshape(count, 8)[:, 2:]).max()
        matrices = matrices @ matrices_of(step.reshape(count, 8) / max(longest / LONGEST_STEP, 1))
        matrices /= matrices[:, 2:, 2:]
        if longest < SETTLED:
            break
    return [MeshWarp(mesh, matrix) for mesh, matrix in zip(block.meshes, _upright(matrices), strict=True)]


def _carried(matrices: Array, points: Array) -> tuple[Array, Array]:
    """Return where each matrix takes its point, and the (..., 2, 2) slopes there."""
    projected = (matrices[..., :2] @ points[..., None])[..., 0] + matrices[..., 2]
    landed = projected[..., :2] / projected[..., 2:]
    return landed, (matrices[..., :2, :2] - landed[..., None] * matrices[..., 2:, :2]) / projected[..., 2:, None]


def _factors(matrices: Array) -> tuple[Array, Array]:
    """Return how the middle of each frame is turned and scaled, and how it is skewed, as complex numbers."""
    (a, b), (c, d) = np.moveaxis(_carried(matrices, np.zeros(2))[1], (-2, -1), (0, 1))
    return (a + d + 1j * (c - b)) / 2, (a - d + 1j * (c + b)) / 2


def _distortions(matrices: Array) -> Array:
    factors, skews = _factors(matrices)
    skews, perspective = skews / factors, matrices[..., 2, :2] / matrices[..., 2, 2:]
    return np.stack([np.log(abs(factors)), skews.real, skews.imag, *np.moveaxis(perspective, -1, 0)], axis=-1)


def _upright(matrices: Array) -> Array:
    factors = _factors(matrices)[0]
    turn = factors[np.abs(np.angle(factors / factors[0], deg=True)) < UPRIGHT_DEG].sum()
    return similarity_matrix(abs(turn) / turn) @ matrices
