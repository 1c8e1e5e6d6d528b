"""What evens a view's colours, and the blocks of cells in which views are compared for that."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import resized
from aerloom.geometry.windows import Window
from aerloom.mosaicking.views import Projection, View

BLOCK_CELLS = 8
NEAR_WHITE = 0.97
FULLY_SAMPLED, WIDEST_STRIDE = 1000, 3  # views; of more, only every second or third block each way is compared


@dataclass(frozen=True)
class Tone:
    """What is added to a view's levels, by blocks of cells."""

    blocks: Window
    log_gains: Array
    line: Array | None = None  # (2, bands): a factor and an offset that its pixels get before that

    @classmethod
    def flat(cls, projection: Projection, lines: Sequence[Array | None] = ()) -> list[Tone]:
        bands = projection.views[0].get().pixels.shape[2]
        blocks = (window.in_blocks(BLOCK_CELLS) for window in projection.windows)
        return [
            cls(own, np.zeros((*own.shape, bands), np.float32), line) for own, line in zip_longest(blocks, lines)
        ]

    def over(self, window: Window, block_cells: int = BLOCK_CELLS) -> Array:
        blocks = window.in_blocks(block_cells).grown(1) & self.blocks
        cells = blocks.scaled(block_cells)
        return resized(self.log_gains[blocks.within(self.blocks)], cells.shape)[window.within(cells)]


def through_line(pixels: Array, line: Array | None) -> Array:
    if line is None:
        return pixels
    return cv2.transform(pixels, np.column_stack([np.diag(line[0]), line[1]])).reshape(pixels.shape)


def block_means(view: View, values: Array) -> tuple[Window, Array]:
    """Return the blocks that a view touches, and the means there of values at its cells."""
    window = view.window.in_blocks(BLOCK_CELLS)
    cells = window.scaled(BLOCK_CELLS)
    padded = np.zeros((*cells.shape, *values.shape[2:]), np.float32)
    padded[view.window.within(cells)] = values
    return window, resized(padded, window.shape, cv2.INTER_AREA)


def stride_for(projection: Projection) -> int:
    return min(int(np.ceil(np.sqrt(len(projection.views) / FULLY_SAMPLED))), WIDEST_STRIDE)


def usable_blocks(view: View, means: Array, stride: int) -> Array:
    """Say which of the compared blocks the view sees whole, and not burnt out."""
    window, shares = block_means(view, view.inside)
    columns, rows = np.arange(window.left, window.right), np.arange(window.top, window.bottom)[:, None]
    usable = (shares > 0.999) & np.isfinite(means).all(axis=2) & (columns % stride == 0) & (rows % stride == 0)
    if view.pixels.dtype.kind == "u" and not view.levels.adds:
        usable &= means.max(axis=2) < NEAR_WHITE * np.iinfo(view.pixels.dtype).max
    return usable


def shared_grounds(blocks: list[tuple[Window, Array]]) -> tuple[Array, Array]:
    """Of all views' usable blocks in turn, say which ones several views see, and number the ground of those."""
    places = np.concatenate(
        [np.argwhere(usable) + np.array([window.top, window.left]) for window, usable in blocks]
    )
    _, ground_of, sightings = np.unique(places @ [2**32, 1], return_inverse=True, return_counts=True)
    shared = sightings[ground_of] > 1
    return shared, np.unique(ground_of[shared], return_inverse=True)[1]
