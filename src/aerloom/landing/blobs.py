"""Proposes marks: the closed contours of what is darker, or lighter, than its surroundings, at every size."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.runtime.compiling import compiled
from aerloom.tracking.frame import Frame

STROKE_PX, PEAK_PX = 13, 9
PEAK_SHARE, NOISE_LEVELS = 0.11, 2
SMALLEST_PX, SMALLEST_HALVED_PX, LARGEST_PX = 7, 14, 64
FEWEST_PIXELS, LONGEST = 14, 3.5


class Blobs(NamedTuple):
    grey: Array  # one level of the frame, inverted if need be so that the marks are dark
    is_light: bool
    shrink: int
    labels: Array
    numbers: Array
    frames: Array  # (n, 2, 3), each taking the unit circle to a blob's ellipse of two standard deviations
    darkest: Array


def blobs_of(frame: Frame) -> Iterator[Blobs]:
    level = 0
    while min(frame.width, frame.height) >> level >= 2 * SMALLEST_HALVED_PX:
        grey, smallest = frame.level(level), SMALLEST_HALVED_PX if level else SMALLEST_PX
        for is_light in (False, True):
            marks = cv2.bitwise_not(grey) if is_light else grey
            depth = cv2.morphologyEx(marks, cv2.MORPH_BLACKHAT, np.ones((STROKE_PX, STROKE_PX), np.uint8))
            peak = cv2.dilate(depth, np.ones((PEAK_PX, PEAK_PX), np.uint8))
            mask = cv2.compare(depth, cv2.convertScaleAbs(peak, None, PEAK_SHARE, NOISE_LEVELS), cv2.CMP_GT)
            count, labels = cv2.connectedComponents(mask)
            yield Blobs(marks, is_light, 2**level, labels, *_measured(marks, labels, count, smallest))
        level += 1


@compiled
def _measured(grey: Array, labels: Array, count: int, smallest_px: int) -> tuple[Array, Array, Array]:
    sums, darkest = np.zeros((count, 6)), np.full(count, 255, np.uint8)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            number = labels[y, x]
            if number:
                for term, value in enumerate((1.0, 1.0 * x, 1.0 * y, 1.0 * x * x, 1.0 * x * y, 1.0 * y * y)):
                    sums[number, term] += value
                darkest[number] = min(darkest[number], grey[y, x])
    kept, frames = np.zeros(count, np.bool_), np.empty((count, 2, 3))
    for number in np.flatnonzero(sums[:, 0] >= FEWEST_PIXELS):
        _, x0, y0, xx, xy, yy = sums[number] / sums[number, 0]
        xx, xy, yy = xx - x0 * x0 + 1 / 12, xy - x0 * y0, yy - y0 * y0 + 1 / 12
        root, spread = np.sqrt(xx * yy - xy * xy), np.hypot((xx - yy) / 2, xy)
        longer = (xx + yy) / 2 + spread
        kept[number] = smallest_px < 4 * np.sqrt(longer) < LARGEST_PX and longer < LONGEST * root
        scale = 2 / np.sqrt(xx + yy + 2 * root)  # twice the covariance's square root
        frames[number, 0] = (xx + root) * scale, xy * scale, x0
        frames[number, 1] = xy * scale, (yy + root) * scale, y0
    return np.flatnonzero(kept), frames[kept], darkest[kept]
