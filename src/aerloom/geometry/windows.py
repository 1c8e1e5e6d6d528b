"""Rectangles of cells, and an endless raster that stores only the parts written to."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import floor

import cv2
import numpy as np
from numpy.typing import DTypeLike

from aerloom.arrays import Array
from aerloom.kept import Kept

Blocks = dict[tuple[int, int], Kept[Array]]  # of a canvas, by their column and row


@dataclass(frozen=True)
class Window:
    """Columns `left` to `right` and rows `top` to `bottom`, the ends excluded. False when empty."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: Array) -> Window:
        """Return the cells that hold the (n, 2) points and their neighbours for interpolation."""
        x, y = points.T  # each alone is reduced several times faster
        low, high = (floor(x.min()), floor(y.min())), (floor(x.max()), floor(y.max()))
        return cls(low[0], low[1], high[0] + 2, high[1] + 2)

    @classmethod
    def of_block(cls, column: int, row: int, side: int) -> Window:
        return cls(column * side, row * side, (column + 1) * side, (row + 1) * side)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def corners(self) -> Array:
        return np.array([(x, y) for y in (self.top, self.bottom) for x in (self.left, self.right)]) - 0.5

    def __bool__(self) -> bool:
        return self.right > self.left and self.bottom > self.top

    def __and__(self, other: Window) -> Window:
        return Window(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def __or__(self, other: Window) -> Window:
        return Window(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def grown(self, margin: int) -> Window:
        return Window(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def scaled(self, factor: int) -> Window:
        return Window(self.left * factor, self.top * factor, self.right * factor, self.bottom * factor)

    def in_blocks(self, side: int) -> Window:
        """Return the blocks of `side` cells that this window touches."""
        return Window(self.left // side, self.top // side, -(-self.right // side), -(-self.bottom // side))

    def cells(self) -> Iterator[tuple[int, int]]:
        return ((column, row) for row in range(self.top, self.bottom) for column in range(self.left, self.right))

    def centres(self, step: float) -> Array:
        """Return the (rows, columns, 2) centres of the cells, in pixels of which `step` make a cell's side."""
        return (
            np.dstack(np.meshgrid(range(self.left, self.right), range(self.top, self.bottom))) + 0.5
        ) * step - 0.5

    def within(self, outer: Window) -> tuple[slice, slice]:
        """Return the index of this window in an array that covers `outer`."""
        return slice(self.top - outer.top, self.bottom - outer.top), slice(
            self.left - outer.left, self.right - outer.left
        )

    def where(self, mask: Array) -> Window:
        """Return the smallest window that holds the true cells of a mask that covers this one."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8)) if mask.size else (0, 0, 0, 0)
        if not width:
            return Window(0, 0, 0, 0)
        return Window(self.left + left, self.top + top, self.left + left + width, self.top + top + height)


class Canvas:
    """Costs memory by the area flown, not by its bounding box, which for a road or a pipeline is mostly empty."""

    BLOCK = 256

    def __init__(self, fill: float, dtype: DTypeLike, *bands: int, kept: Blocks | None = None) -> None:
        self._fill, self._dtype, self._bands = fill, np.dtype(dtype).name, bands
        self._blocks: dict[tuple[int, int], Array] = {}
        self._kept = kept or {}  # to start from; they are copied when they are painted on

    def __getitem__(self, window: Window) -> Array:
        values = np.empty((*window.shape, *self._bands), self._dtype)
        for key, in_block, in_window in self._parts(window):
            if key in self._blocks:
                values[in_window] = self._blocks[key][in_block]
            elif key in self._kept:
                values[in_window] = self._kept[key].get()[in_block]
            else:
                values[in_window] = self._fill
        return values

    def painted(self) -> Blocks:
        """Return the blocks that were painted on, for a store to take. They must not be painted on again."""
        return {key: Kept(block) for key, block in self._blocks.items()}

    def paint(self, window: Window, values: Array, where: Array) -> None:
        for key, in_block, in_window in self._parts(window):
            mask = where[in_window][..., None] if self._bands else where[in_window]
            np.copyto(self._block(key)[in_block], values[in_window], where=mask)

    def put(self, window: Window, values: Array) -> None:
        for key, in_block, in_window in self._parts(window):
            self._block(key)[in_block] = values[in_window]

    def mark(self, cells: Array, value: float) -> None:
        """Set the single cells at (n, 2) columns and rows."""
        blocks, offsets = np.divmod(cells, self.BLOCK)
        for block, (column, row) in zip(blocks.tolist(), offsets.tolist(), strict=True):
            self._block(tuple(block))[row, column] = value

    def _block(self, key: tuple[int, int]) -> Array:
        if key not in self._blocks:
            self._blocks[key] = self[Window.of_block(*key, self.BLOCK)]
        return self._blocks[key]

    def _parts(self, window: Window) -> Iterator[tuple[tuple[int, int], tuple[slice, slice], tuple[slice, slice]]]:
        columns, rows = _spans(window.left, window.right, self.BLOCK), _spans(window.top, window.bottom, self.BLOCK)
        for (row, block_rows, own_rows), (column, block_columns, own_columns) in product(rows, columns):
            yield (column, row), (block_rows, block_columns), (own_rows, own_columns)


def blocks_in(blocks: Blocks, window: Window) -> Blocks:
    return {key: blocks[key] for key in window.in_blocks(Canvas.BLOCK).cells() if key in blocks}


def _spans(start: int, end: int, side: int) -> Iterator[tuple[int, slice, slice]]:
    """Yield each block that a range touches, and their shared part within the block and within the range."""
    for block in range(start // side, -(-end // side)):
        first = block * side
        low, high = max(start, first), min(end, first + side)
        yield block, slice(low - first, high - first), slice(low - start, high - start)
