"""The grey pyramid by which an image is matched."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grey import with_gaps
from aerloom.geometry.sampling import blurred, resized, sample
from aerloom.geometry.windows import Window

SMALLEST_LEVEL_PX = 16
SAMPLE_SIDE_PX, WIDEST_SAMPLE_STEP = 512, 3


@dataclass(frozen=True)
class Picture:
    """Levels are uint8, each half the size of the one before, with 0 where nothing is known."""

    levels: list[Array]
    is_lifted: bool

    @classmethod
    def of(cls, grey: Array, is_lifted: bool = False) -> Picture:
        levels = [grey]
        while min(levels[-1].shape) >= 2 * SMALLEST_LEVEL_PX:
            rows, columns = (side // 2 for side in levels[-1].shape)
            even = levels[-1][: 2 * rows, : 2 * columns]
            half = resized(even, (rows, columns))
            if not even.all():  # the mean of the known pixels alone, so that scattered gaps close
                shares = resized(cv2.threshold(even, 0, 252, cv2.THRESH_BINARY)[1], (rows, columns))
                half = cv2.divide(half, cv2.threshold(shares, 100, 0, cv2.THRESH_TOZERO)[1], scale=252)
            levels.append(half)
        return cls(levels, is_lifted)

    @classmethod
    def of_values(cls, values: Array) -> Picture:
        """Take floats from 0 to 255, NaN where nothing is known."""
        return cls.of(np.nan_to_num(np.rint(values).clip(1, 255)).astype(np.uint8))

    @property
    def window(self) -> Window:
        return Window(0, 0, *self.levels[0].shape[::-1])

    @cached_property
    def known(self) -> Array:
        """Return (n, 2) pixels spread evenly over what is known."""
        level = next(
            (number for number, grey in enumerate(self.levels) if np.count_nonzero(grey) <= 2500),
            len(self.levels) - 1,
        )
        return (np.argwhere(self.levels[level])[:, ::-1] + 0.5) * 2**level - 0.5

    @cached_property
    def extent(self) -> float:
        """The side of a square as large as what is known."""
        return float(np.sqrt(np.count_nonzero(self.levels[0])))

    def knows(self, points: Array) -> Array:
        level = min(2, len(self.levels) - 1)
        columns, rows = np.floor((points.T.clip(-9, 1e8) + 0.5) / 2**level).astype(int)
        height, width = self.levels[level].shape
        inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        return inside & (self.levels[level][rows * inside, columns * inside] > 0)

    def at(self, x: Array, y: Array, step: float, interpolation: int = cv2.INTER_LINEAR) -> Array:
        """Return float32 values, NaN where unknown, at two maps of pixels that lie `step` apart."""
        level = int(np.clip(np.log2(step * 1.05), 0, len(self.levels) - 1))
        grey, shrink = self.levels[level], 2**level
        x, y = ((axis + 0.5) / shrink - 0.5 for axis in (x, y))
        whole = Window(0, 0, *grey.shape[::-1])
        reached = np.clip([[x.min(), y.min()], [x.max(), y.max()]], -8, max(grey.shape) + 8)
        if not (window := Window.around(reached).grown(5) & whole):
            return np.full(x.shape, np.nan, np.float32)
        part = grey[window.within(whole)]
        values = with_gaps(part)
        if step > 1.4 * shrink:
            values = blurred(values, 0.35 * np.sqrt((step / shrink) ** 2 - 1))
        return sample(
            cv2.copyMakeBorder(values, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=[np.nan]),
            x - (window.left - 2),
            y - (window.top - 2),
            interpolation,
        )

    def sample(self) -> Array:
        """Return a part from the middle of what is known, fine enough to show the sensor's own grain."""
        step = float(np.clip(self.extent / SAMPLE_SIDE_PX, 1, WIDEST_SAMPLE_STEP))
        middle = self.known[np.linalg.norm(self.known - self.known.mean(axis=0), axis=1).argmin()]
        side = min(round(self.extent / step), SAMPLE_SIDE_PX)
        columns, rows = (np.round(middle)[:, None] + (np.arange(side) - side // 2) * step).astype(np.float32)
        x, y = np.meshgrid(columns, rows)
        return self.at(x, y, step)

    def shrunk(self, step: float) -> Array:
        """Return the whole image, `step` times coarser."""
        rows, columns = (np.arange(max(int(side / step), 1), dtype=np.float32) for side in self.window.shape)
        return self.at(*np.meshgrid((columns + 0.5) * step - 0.5, (rows + 0.5) * step - 0.5), step)
