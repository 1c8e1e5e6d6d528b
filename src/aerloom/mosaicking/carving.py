"""Moves the walls of a relief to where the roofs really end.

Dense matching blurs a wall over its window. But a point of a roof looks the same in every photo, and one in the
air beside it does not: there each photo sees something else behind it.
"""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.robust import cauchy_weights
from aerloom.geometry.sampling import blurred, local_mean, nearest_known
from aerloom.geometry.windows import Window
from aerloom.mosaicking.stereo import Eye

REACH_CELLS = 5
WALL_CELLS = 10  # a lower step moves too little between the photos
FEWEST_PHOTOS = 2
TONE_CELLS, TONE_DIFFERENCE = 10, 0.2
ALIKE = 2.5  # times what the photos usually differ by
LEAST_DIFFERENCE = 0.01


def carved(rises: Array, window: Window, cell_m: float, eyes: list[Eye]) -> Array:
    """`rises` are in cells, over the window."""
    around = np.ones((2 * REACH_CELLS + 1,) * 2, np.uint8)
    high, low = cv2.dilate(rises, around), cv2.erode(rises, around)
    near_wall = high - low > WALL_CELLS
    is_top = ~near_wall | (rises > high - 0.25 * (high - low))
    if not (near_wall & is_top).any():  # no wall, or only a steep slope
        return rises
    roofs = np.where(near_wall, nearest_known(cv2.dilate(rises, np.ones((3, 3))), is_top & near_wall)[0], rises)
    is_inner = touching(near_wall & is_top, REACH_CELLS) & ~touching(~is_top, REACH_CELLS)
    # The ground beside a wall is hidden from some photos, so their tones are compared on the roofs if possible.
    differences = _differences(roofs * cell_m, window, cell_m, eyes, is_inner + np.float32(0.01) * ~near_wall)
    if not (is_compared := np.isfinite(differences) & is_top).any():
        return rises
    unlike = np.nan_to_num(
        differences / (ALIKE * max(float(np.median(differences[is_compared])), LEAST_DIFFERENCE)), nan=1
    )
    # A tree's crown differs from photo to photo everywhere, so its edge cannot be told this way.
    is_plain = blurred((is_inner * (0.75 - unlike.clip(0, 2))).astype(np.float32), 2 * REACH_CELLS) > 0
    is_roof = blurred(unlike.clip(0, 2).astype(np.float32), 0.8) < np.where(is_top, 1.25, 0.9)
    # The photos also differ on the edge's own cells, which each sees against another background.
    is_roof = touching(cv2.medianBlur(np.where(near_wall, is_roof, is_inner).view(np.uint8), 3) > 0)
    return np.where(near_wall & is_plain, np.where(is_roof, roofs, low), rises)


def _differences(rises_m: Array, window: Window, cell_m: float, eyes: list[Eye], trust: Array) -> Array:
    """Return how much the photos' logarithms differ at these heights; NaN where too few see them."""
    east, north = (
        np.arange(window.left, window.right) * cell_m,
        np.arange(window.top, window.bottom)[:, None] * -cell_m,
    )
    up = eyes[0].placement.surface.at(east, north) + rises_m
    logs, seen = (np.array(parts) for parts in zip(*(eye.colours_at(east, north, up) for eye in eyes), strict=True))
    counts = seen.sum(axis=0, dtype=np.float32)

    def from_mean() -> Array:
        return (logs - (logs * seen[..., None]).sum(axis=0) / np.maximum(counts, 1)[..., None]) * seen[..., None]

    for _ in range(2):
        for own, step, sees in zip(logs, from_mean(), seen, strict=True):
            weights = cauchy_weights(np.abs(step[..., 0]), TONE_DIFFERENCE) * (sees * trust)
            own -= local_mean(step, weights, TONE_CELLS, doubt=1e-6)
    steps = from_mean()
    squares = np.einsum("vrcb,vrcb->rc", steps, steps) / steps.shape[3]
    return np.where(counts >= FEWEST_PHOTOS, np.sqrt(squares / np.maximum(counts - 1, 1)), np.nan)
