"""Deformable registration: MIND, Gauss-Newton and diffusion regularisation, from coarse to fine.

After Heinrich et al. 2012, as Zhou et al. use it for infrared and visible images.
"""

from dataclasses import replace

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred, resized, sample
from aerloom.geometry.windows import Window
from aerloom.matching import mind
from aerloom.matching.correlation import Scorer
from aerloom.registration.probing import Pair
from aerloom.registration.refinement import Fit, tiles_at
from aerloom.registration.ties import find_ties
from aerloom.registration.warp import Field

LARGEST_SIDE_PX, SMALLEST_SIDE_PX = 768, 80
NODE_PX = 4  # the field is smooth, so it is solved at a lower resolution than the descriptors
BLUR_PX, LEAST_LIKENESS = 1.1, 0.3
DIFFUSION = 3.0
STEPS, SOLVER_STEPS = 7, 30
SMALLEST_STRETCH = 0.3


def deformed(pair: Pair, fit: Fit, scorer: Scorer) -> Fit:
    """Add a field of shifts to a fitted warp, and measure the tie points anew."""
    finest = fit.overlap.step_for(LARGEST_SIDE_PX)
    levels = max(int(np.log2(fit.overlap.side / finest / SMALLEST_SIDE_PX)), 0)
    coarsest = finest * 2**levels * NODE_PX
    nodes = Window.around((fit.overlap.points + 0.5) / coarsest - 0.5).grown(1)
    shifts = np.zeros((*nodes.shape, 2), np.float32)
    for level in reversed(range(levels + 1)):
        step, window = finest * 2**level, nodes.scaled(NODE_PX * 2 ** (levels - level))
        fixed, moving = pair.images(fit.warp, fit.overlap.zoom, window, step)
        shifts = step * _solve_level(fixed, moving, resized(shifts, window.in_blocks(NODE_PX).shape) / step)
    spacing = finest * NODE_PX
    origin = (np.array([nodes.left, nodes.top]) * coarsest + (spacing - 1) / 2).tolist()
    warp = replace(fit.warp, field=Field(_without_folds(shifts, spacing), spacing, tuple(origin)))
    ties = find_ties(
        tiles_at(pair, warp, fit.overlap, scorer, fit.ties.step), replace(warp, matrix=np.eye(3)), np.eye(3)
    )
    return Fit(warp, "deformable", fit.overlap, ties, ties.misses(np.eye(3)))


def _solve_level(fixed: Array, moving: Array, shifts: Array) -> Array:
    ours, theirs = (blurred(mind.describe(image), BLUR_PX) for image in (fixed, moving))
    rows, columns = np.indices(fixed.shape, np.float32)
    our_slopes = _slopes(ours)
    for _ in range(STEPS):
        full = resized(shifts, fixed.shape)
        x, y = columns + full[..., 0], rows + full[..., 1]
        warped = sample(theirs, x, y)
        across, down = ((a + b) / 2 for a, b in zip(our_slopes, _slopes(warped), strict=True))
        differences = warped - ours
        # Structure that only one sensor sees must not pull: weigh each place by how alike the two are there.
        alike = blurred(_dot(warped, ours), 2) / (blurred(_dot(warped, warped) + _dot(ours, ours), 2) / 2 + 1e-3)
        weights = np.clip(alike + LEAST_LIKENESS, 0, 1) ** 2 * (
            np.isfinite(fixed) & np.isfinite(sample(moving, x, y))
        )
        pairs = (across, across), (across, down), (down, down), (across, differences), (down, differences)
        shifts = shifts + _step(
            [resized(_dot(*both) * weights, shifts.shape, cv2.INTER_AREA) for both in pairs], shifts
        )
    return shifts


def _slopes(channels: Array) -> list[Array]:
    return [cv2.Sobel(channels, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))]


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("rcb,rcb->rc", first, second)


def _step(sums: list[Array], shifts: Array) -> Array:
    """Solve (J'J + diffusion) step = -(J'r + diffusion shifts) by conjugate gradients."""
    xx, xy, yy, *pull = sums
    stiffness = DIFFUSION * float((xx + yy).mean()) + 1e-12

    def bending(field: Array) -> Array:
        return cv2.Laplacian(field, -1, scale=-stiffness, borderType=cv2.BORDER_REPLICATE)

    diagonal = np.dstack([xx, yy])
    inverse = 1 / (diagonal + 4 * stiffness)
    step, residual = np.zeros_like(shifts), -np.dstack(pull) - bending(shifts)
    direction = residual * inverse
    size = np.vdot(residual, direction)
    for _ in range(SOLVER_STEPS):
        pushed = diagonal * direction + xy[..., None] * direction[..., ::-1] + bending(direction)
        length = size / (np.vdot(direction, pushed) + 1e-30)
        step += length * direction
        residual -= length * pushed
        size, before = np.vdot(residual, residual * inverse), size
        direction = residual * inverse + size / (before + 1e-30) * direction
    return step.clip(-1.5, 1.5)  # the linearisation holds no farther


def _without_folds(shifts: Array, spacing: float) -> Array:
    """Smooth the field until no part of it squeezes the image much, let alone turns it over."""
    while (
        np.sqrt(sum(np.square(slope).sum(axis=2) for slope in np.gradient(shifts, spacing, axis=(0, 1)))).max()
        > 1 - SMALLEST_STRETCH
    ):
        shifts = blurred(shifts, 1)
    return shifts
