"""As-projective-as-possible warps (Zaragoza et al. 2013): each vertex has the homography of the ties near it."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from aerloom.arrays import Array
from aerloom.geometry.graphs import summing
from aerloom.geometry.mesh_warp import MeshWarp
from aerloom.geometry.transforms import design_of
from aerloom.mosaicking.warps.bending import Bender, Leaf, bend
from aerloom.mosaicking.warps.block import Block

REACH = 0.025  # in lengths of the frame
FAR_WEIGHT = 0.001  # of any tie, beside 1 for one at the vertex


def fit_apap(block: Block) -> list[MeshWarp]:
    return bend(block, partial(moving_fit, weights_at=lambda squares: np.exp(-squares / (2 * REACH**2))))


def moving_fit(leaf: Leaf, weights_at: Callable[[Array], Array]) -> Bender:
    """The moving direct linear transform. A tie's weight is a function of its squared distance.

    The ties' equations are first summed at their nearest vertices, so the work does not grow with their number.
    """
    vertices = leaf.mesh.vertices.reshape(-1, 2)
    held, holder_of = np.unique(leaf.mesh.nearest(leaf.points), return_inverse=True)
    per_holder, moves = summing(holder_of, len(held)), design_of("homography", leaf.points)

    def weights() -> Array:  # too large to keep for every photo
        return weights_at(cdist(vertices, vertices[held], "sqeuclidean").astype(np.float32)) + FAR_WEIGHT

    products = weights() @ (per_holder @ (moves.mT @ moves).reshape(-1, 64))
    responses = design_of("homography", vertices) @ np.linalg.inv(products.reshape(-1, 8, 8) + 1e-4 * np.eye(8))

    def bender(wanted: Array) -> Array:
        pulls = weights() @ (per_holder @ (wanted[:, None] @ moves)[:, 0])
        return (responses @ pulls[..., None]).reshape(leaf.mesh.vertices.shape)

    return bender
