"""The live map's pixels: each cell shows the key frame that has seen it most squarely."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grey import to_grey
from aerloom.geometry.sampling import NodeLattice, sample
from aerloom.geometry.windows import Canvas, Window
from aerloom.livemap.keys import Key
from aerloom.mosaicking.views import Lattice

NODE_CELLS = 8
EMPTY = 255
COST_PER_TANGENT, GUESSED_COST, FINAL_BONUS = 60, 120, 4
EVENING = 0.7  # the power of the brightness's ratio that is made up for; less than all keeps it from drifting
LARGEST_SIDE_CELLS = 4000


class LivePicture:
    def __init__(self, cell_m: float, version: int) -> None:
        self.lattice, self.version = Lattice(cell_m), version
        self.tiles: dict[tuple[int, int], int] = {}
        """The version in which each of the canvas's blocks was last painted."""
        self._colours, self._costs = Canvas(0, np.uint8, 3), Canvas(EMPTY, np.uint8)

    def paint(self, key: Key, is_final: bool) -> None:
        placement, thumbnail = key.placement, key.shot.thumbnail
        key.outline = placement.outline
        window = Window.around(self.lattice.to_cells(placement.outline))
        if max(window.shape) > LARGEST_SIDE_CELLS:
            return
        nodes = NodeLattice(window, NODE_CELLS)
        x, y, margin, obliqueness = placement.look(*np.moveaxis(self.lattice.to_places(nodes.points), 2, 0))
        if thumbnail.dtype != np.uint8 or thumbnail.shape[2] != 3:
            thumbnail = np.dstack([to_grey(thumbnail).clip(0, 255).astype(np.uint8)] * 3)
        columns, rows = map(nodes.at_pixels, key.camera.lens.to_pixels(x, y, thumbnail.shape))
        colours = sample(thumbnail, columns, rows)
        costs = (
            COST_PER_TANGENT * obliqueness.clip(0, 2)
            + GUESSED_COST * (not key.is_matched)
            + FINAL_BONUS * (not is_final)
        )
        costs, inside, earlier = (
            nodes.at_pixels(costs).astype(np.uint8),
            nodes.at_pixels(margin) > 0,
            self._costs[window],
        )
        shared, painted = (inside & (earlier < EMPTY)).view(np.uint8), self._colours[window]
        gain = (sum(cv2.mean(painted, shared)) + 1) / (sum(cv2.mean(colours, shared)) + 1)
        better = inside & (costs <= earlier)
        cv2.copyTo(
            cv2.convertScaleAbs(colours, alpha=np.clip(gain, 0.6, 1.6) ** EVENING), better.view(np.uint8), painted
        )
        self._colours.put(window, painted)
        self._costs.put(window, np.where(better, costs, earlier))
        self.version += 1
        if changed := window.where(better):
            self.tiles |= dict.fromkeys(changed.in_blocks(Canvas.BLOCK).cells(), self.version)

    @property
    def window(self) -> Window:
        blocks = np.array(list(self.tiles) or [(0, 0)])
        return Window(*blocks.min(axis=0).tolist(), *(blocks.max(axis=0) + 1).tolist()).scaled(Canvas.BLOCK)

    def pixels(self, window: Window) -> Array:
        """Return RGBA."""
        return np.dstack([self._colours[window], (self._costs[window] < EMPTY) * np.uint8(255)])
