"""A mesh that meets the ties, and keeps its cells' shapes (Liu et al. 2009) and lines (Xiang et al. 2018)."""

from typing import Any

import cv2
import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.graphs import factorise, rows_of
from aerloom.geometry.grey import to_bytes, to_grey
from aerloom.geometry.lens import pixels_to_frame
from aerloom.geometry.mesh_warp import CELLS, Mesh, MeshWarp
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.warps.bending import Bender, Leaf, bend
from aerloom.mosaicking.warps.block import Block

# Beside 1 for a tie.
SHAPE_WEIGHT, LINE_WEIGHT, STAYING_WEIGHT = 0.25, 30.0, 1e-3
SHORTEST_LINE = 0.04  # in lengths of the frame
LINE_SIDE_PX = 800


def fit_meshes(block: Block) -> list[MeshWarp]:
    return bend(block, _least_squares)


def lines_in(shot: Shot) -> Array:
    """Return the (n, 2, 2) ends of the straight edges in a photo's frame."""
    grey = to_bytes(to_grey(shot.near_size(LINE_SIDE_PX)))
    found = cv2.createLineSegmentDetector(scale=min(LINE_SIDE_PX / max(grey.shape), 0.8)).detect(grey)[0]
    ends = pixels_to_frame(np.reshape([] if found is None else found, (-1, 2, 2)), *grey.shape[::-1])
    return ends[np.hypot(*(ends[:, 1] - ends[:, 0]).T) > SHORTEST_LINE]


def _least_squares(leaf: Leaf) -> Bender:
    """The unknowns are all vertices' shifts across, and then all their shifts down."""
    mesh, ties = leaf.mesh, _interpolating(leaf.mesh, leaf.points)
    shapes, bends = _shape_changes(mesh), _line_bends(mesh, lines_in(leaf.shot))
    plain = (
        ties.T @ ties + SHAPE_WEIGHT * (shapes.conj().T @ shapes) + STAYING_WEIGHT * sparse.eye_array(ties.shape[1])
    )
    system = sparse.block_array([[plain.real, -plain.imag], [plain.imag, plain.real]]) + LINE_WEIGHT * (
        bends.T @ bends
    )

    def bender(wanted: Array) -> Array:
        # The factors take 12 MB and only a few milliseconds, so they are not kept for every photo.
        return np.moveaxis(factorise(system).solve((ties.T @ wanted).T.ravel()).reshape(2, *mesh.shape), 0, 2)

    return bender


def _interpolating(mesh: Mesh, points: Array) -> Any:
    rows, columns = mesh.shape
    located = mesh.located(points)
    corners = np.floor(located).clip(0, [columns - 2, rows - 2])
    across, down = (located - corners).T
    shares = np.column_stack([(1 - across) * (1 - down), across * (1 - down), (1 - across) * down, across * down])
    return rows_of(
        (corners @ [1, columns]).astype(int)[:, None] + [0, 1, columns, columns + 1], shares, rows * columns
    )


def _shape_changes(mesh: Mesh) -> Any:
    """With shifts as complex numbers: how far each corner of each cell is from only turning and scaling."""
    numbers = np.arange(np.prod(mesh.shape)).reshape(mesh.shape)
    ring = np.stack([numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]], axis=2)
    triangles = np.stack([np.roll(ring, step, axis=2) for step in (-1, 0, 1)], axis=3).reshape(-1, 3)
    before, corner, after = (mesh.vertices @ [1, 1j]).ravel()[triangles.T]
    turns = (before - corner) / (after - corner)
    return rows_of(triangles, np.column_stack([np.ones(len(turns)), turns - 1, -turns]), numbers.size)


def _line_bends(mesh: Mesh, lines: Array) -> Any:
    """How far points along each line leave the one between its ends."""
    spans = lines[:, 1] - lines[:, 0]
    counts = np.ceil(np.hypot(*spans.T) * CELLS * 1.5).astype(int)
    line_of = np.arange(len(lines)).repeat(counts)
    shares = (np.arange(len(line_of)) - (np.cumsum(counts) - counts)[line_of] + 1) / (counts[line_of] + 1)
    starts, spans = lines[line_of, 0], spans[line_of]
    leaving = (
        _interpolating(mesh, starts + shares[:, None] * spans)
        - _interpolating(mesh, starts) * (1 - shares[:, None])
        - _interpolating(mesh, starts + spans) * shares[:, None]
    )
    across, down = spans.T / np.hypot(*spans.T)
    return sparse.hstack([leaving * -down[:, None], leaving * across[:, None]], format="csr")
