"""Adaptive as-natural-as-possible warps (Lin et al. 2015).

The overlap has local homographies, weighted by Student's t. Beyond it they are continued linearly from anchors
on its border, and with the distance they give way to the photo's similarity.
"""

from functools import partial

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.mesh_warp import CELLS, MeshWarp
from aerloom.geometry.robust import fit_similarity
from aerloom.mosaicking.warps.apap import REACH, moving_fit
from aerloom.mosaicking.warps.bending import bend, ends_by_photo
from aerloom.mosaicking.warps.block import Block

FREEDOM = 5
SIMILAR_FROM = 0.15  # the distance from the overlap, in lengths of the frame


def fit_aanap(block: Block) -> list[MeshWarp]:
    warps = bend(block, partial(moving_fit, weights_at=lambda squares: _student(squares / REACH**2)))
    return list(map(_natural, warps, ends_by_photo(block.ties, len(warps)), strict=True))


def _student(squares: Array) -> Array:
    return (1 + squares / FREEDOM) ** (-(FREEDOM + 1) / 2)


def _natural(warp: MeshWarp, points: Array) -> MeshWarp:
    mesh, hull = warp.mesh, cv2.convexHull(np.rint(warp.mesh.located(points)).astype(np.int32))
    overlap = touching(cv2.fillConvexPoly(np.zeros(mesh.shape, np.uint8), hull, [1]) > 0)
    if overlap.all():
        return warp
    vertices, places = mesh.vertices @ [1, 1j], warp.places @ [1, 1j]
    anchors, outside = overlap & touching(~overlap), ~overlap
    # The slopes are the homography's, since those of the bends would carry one roof's parallax far out.
    plain = MeshWarp(mesh, warp.matrix).places @ [1, 1j]
    down, across = (slopes[anchors] for slopes in np.gradient(plain, vertices[:, 0].imag, vertices[0].real))
    offsets = vertices[outside, None] - vertices[anchors]
    weights = _student(abs(offsets * CELLS) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    linear = offsets.real * across + offsets.imag * down
    similar = offsets * fit_similarity(vertices[overlap], places[overlap])[0]
    # The slopes go over evenly, so this is the similarity's mean share on the way out.
    distances = abs(offsets).min(axis=1, keepdims=True) / SIMILAR_FROM
    shares = np.where(distances < 1, distances / 2, 1 - 1 / (2 * distances))
    places[outside] = (weights * (places[anchors] + linear + shares * (similar - linear))).sum(axis=1)
    return MeshWarp.through(mesh, np.dstack([places.real, places.imag]))
