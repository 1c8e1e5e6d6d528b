"""Shape-preserving half-projective warps (Chang, Sato and Chuang 2014).

A homography changes scale along one direction only. Past the last tie in that direction, and in the opposite one,
it goes over smoothly into a similarity, which stretches no further.
"""

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.mesh_warp import MeshWarp
from aerloom.geometry.transforms import similarity_matrix
from aerloom.mosaicking.warps.bending import ends_by_photo
from aerloom.mosaicking.warps.block import Block
from aerloom.mosaicking.warps.homography import fit_homographies

TRANSITION = 0.15  # in lengths of the frame


def fit_sphp(block: Block) -> list[MeshWarp]:
    return list(
        map(_half_projective, fit_homographies(block), ends_by_photo(block.ties, len(block.shots)), strict=True)
    )


def _half_projective(warp: MeshWarp, points: Array) -> MeshWarp:
    vertices, places = warp.mesh.vertices @ [1, 1j], warp.places @ [1, 1j]
    axis = np.exp(1j * np.angle(warp.matrix[2, :2] @ [1, 1j]))
    for direction in (axis, -axis):
        last_tie = (points @ [1, 1j] / direction).real.max()
        turned = vertices / direction - last_tie
        matrix = warp.matrix @ similarity_matrix(direction, last_tie * direction)
        places = np.where(turned.real > 0, _relaxed(matrix, turned.real, turned.imag), places)
    return MeshWarp.through(warp.mesh, np.dstack([places.real, places.imag]))


def _relaxed(matrix: Array, beyond: Array, across: Array) -> Array:
    """Continue a homography whose scale changes with x alone from x = 0, as complex numbers."""
    (along_factor, across_factor, start), (shrink, _, depth) = [1, 1j] @ matrix[:2], matrix[2]
    starts = (across_factor * across + start) / depth
    slopes = (along_factor - shrink * starts) / depth
    # Lines across stay straight and evenly divided, so their scale at the end fixes the similarity's.
    factor = -1j * across_factor / depth * (1 - shrink / depth * TRANSITION / 2)
    within = np.minimum(beyond, TRANSITION)
    projective = within - within**2 / (2 * TRANSITION)
    return starts + slopes * projective + factor * (beyond - projective)
