"""One picture of a video, from which patches are cut at any size and turn."""

import math

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.tracking.pose import Pose

SPARSEST_STEP_PX = 1.9  # between samples; beyond it they would flicker, so a smaller level is used


class Frame:
    def __init__(self, pixels: Array) -> None:
        """`pixels` are 8-bit."""
        self.pixels, self._levels = pixels, [pixels]
        self.height, self.width = pixels.shape[:2]

    def patch(
        self, pose: Pose, target_px: tuple[float, float], shape: tuple[int, int], smooth: bool = True
    ) -> Array:
        """Return `shape` rows and columns, in whose middle the pose is upright and `target_px` wide and high.

        Past the frame's border, the border repeats. Unless `smooth`, the pixels are picked as they are.
        """
        across, down = pose.width / target_px[0], pose.height / target_px[1]
        pixels, shrink = self.level_for(math.sqrt(across * down) if smooth else 1)
        cos, sin = math.cos(pose.angle) / shrink, math.sin(pose.angle) / shrink
        a, b, c, d = cos * across, -sin * down, sin * across, cos * down
        x, y = (pose.x + 0.5) / shrink - 0.5, (pose.y + 0.5) / shrink - 0.5
        half_x, half_y = (shape[1] - 1) / 2, (shape[0] - 1) / 2
        reach_x, reach_y = abs(a) * half_x + abs(b) * half_y + 2, abs(c) * half_x + abs(d) * half_y + 2
        height, width = pixels.shape[:2]
        if smooth and (x < reach_x or y < reach_y or x + reach_x > width or y + reach_y > height):
            # OpenCV samples past a border ten times slower than it pads.
            left, right, before, after = _span(x, reach_x, width)
            top, bottom, above, below = _span(y, reach_y, height)
            pixels = cv2.copyMakeBorder(
                pixels[top:bottom, left:right], above, below, before, after, cv2.BORDER_REPLICATE
            )
            x, y = x - left + before, y - top + above
        matrix = np.array([[a, b, x - a * half_x - b * half_y], [c, d, y - c * half_x - d * half_y]])
        flags = (cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST) | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(pixels, matrix, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def copy(self) -> Frame:
        """A camera may write its next picture into the same array."""
        return Frame(self.pixels.copy())

    def share_in_view(self, pose: Pose) -> float:
        left, top, width, height = pose.box
        across, down = min(left + width, self.width) - max(left, 0), min(top + height, self.height) - max(top, 0)
        return max(across, 0) * max(down, 0) / (min(width, self.width) * min(height, self.height))

    def level(self, number: int) -> Array:
        """Return the picture halved this many times."""
        while number >= len(self._levels):
            rows, columns = (max(side // 2, 1) for side in self._levels[-1].shape[:2])
            even = self._levels[-1][: 2 * rows, : 2 * columns]
            self._levels.append(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA))
        return self._levels[number]

    def level_for(self, step_px: float) -> tuple[Array, int]:
        """Return the level from which to take samples a step apart, and how much smaller it is."""
        number = 0
        while step_px > SPARSEST_STEP_PX * 2**number and min(self.width, self.height) >> number > 4:
            number += 1
        return self.level(number), 2**number


def _span(middle: float, reach: float, length: int) -> tuple[int, int, int, int]:
    """Return the start and end of what lies within reach on one axis, and the padding needed before and after."""
    low, high = math.floor(middle - reach), math.ceil(middle + reach)
    start, end = min(max(low, 0), length - 1), min(max(high, 1), length)
    return start, end, max(start - low, 0), max(high - end, 0)
