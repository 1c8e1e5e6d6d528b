"""Heights above the ground in fine cells, with walls as steep as they are."""

from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import sample
from aerloom.geometry.windows import Blocks, Canvas, Window
from aerloom.kept import Kept

MOST_SIGHT_STEPS = 40


@dataclass(frozen=True)
class Relief:
    """Columns run east and rows south, from the local frame's origin."""

    cell_m: float
    rises: Kept[Blocks]

    def at(self, east: Array, north: Array, widened: int = 0) -> Array:
        """With `widened`, whatever stands up is that many cells wider on every side."""
        columns, rows = np.broadcast_arrays(east / self.cell_m, north / -self.cell_m)
        reached = np.array([[columns.min(), rows.min()], [columns.max(), rows.max()]])
        window = Window.around(reached).grown(widened)
        rises = cv2.dilate(
            Canvas(0, np.float32, kept=self.rises.get())[window], np.ones((2 * widened + 1,) * 2, np.uint8)
        )
        return sample(rises, columns - window.left, rows - window.top)


def hidden_depths(heights: Array, eye: Array) -> Array:
    """Return how far below the heights the line of sight to each cell dips. `eye` is a column, row and height."""
    rows, columns = np.indices(heights.shape, np.float32)
    across, down, up = (at - axis for at, axis in zip(eye.tolist(), (columns, rows, heights), strict=True))
    # The share of the way to the eye after which a line is above everything.
    shares = (heights.max() - heights) / np.maximum(up, heights.max() - heights + 1e-6)
    steps = int(np.clip(np.quantile((shares * np.hypot(across, down))[::4, ::4], 0.9), 1, MOST_SIGHT_STEPS))
    across, down, up = (part * shares / steps for part in (across, down, up))
    depths, sight = np.zeros_like(heights), heights.copy()
    for _ in range(steps):
        columns += across
        rows += down
        sight += up
        np.maximum(depths, sample(heights, columns, rows) - sight, out=depths)
    return depths
