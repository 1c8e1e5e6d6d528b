"""Proposes marks: the closed contours of what is darker, or lighter, than its surroundings, at every size."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.landing.runs import connected_runs
from aerloom.runtime.compiling import compiled
from aerloom.tracking.frame import Frame

STROKE_PX, PEAK_PX = 13, 9
PEAK_SHARES = 0.11, 0.55  # the first keeps a blurred mark whole; the second parts a near one from shadows
NOISE_LEVELS = 2
SMALLEST_PX, SMALLEST_HALVED_PX, LARGEST_PX = 7, 14, 64
FEWEST_PIXELS, LONGEST = 14, 3.5


class Blobs(NamedTuple):
    grey: Array  # one level of the frame, inverted if need be so that the marks are dark
    is_light: bool
    shrink: int
    labels: Array  # 1 on the first blob's pixels, and so on, in 16 bits that wrap round
    frames: Array  # (n, 2, 3), each taking the unit circle to a blob's ellipse of two standard deviations
    darkest: Array


class Scope(NamedTuple):
    """The first level of a frame that is searched, and for which marks; the smaller ones are searched for all."""

    level: int = 0
    lights: tuple[bool, ...] = (False, True)


EVERYTHING = Scope()


def blobs_of(frame: Frame, scope: Scope = EVERYTHING) -> Iterator[Blobs]:
    level = scope.level
    while min(frame.width, frame.height) >> level >= 2 * SMALLEST_HALVED_PX:
        grey, smallest = frame.level(level), SMALLEST_HALVED_PX if level else SMALLEST_PX
        for is_light in scope.lights if level == scope.level else EVERYTHING.lights:
            marks = cv2.bitwise_not(grey) if is_light else grey
            depth = cv2.morphologyEx(marks, cv2.MORPH_BLACKHAT, np.ones((STROKE_PX, STROKE_PX), np.uint8))
            peak = cv2.dilate(depth, np.ones((PEAK_PX, PEAK_PX), np.uint8))
            for share in PEAK_SHARES[: 1 + (level >= 2)]:
                mask = cv2.compare(depth, cv2.convertScaleAbs(peak, None, share, NOISE_LEVELS), cv2.CMP_GT)
                yield Blobs(marks, is_light, 2**level, *_measured(marks, connected_runs(mask), smallest))
        level += 1


@compiled
def _measured(grey: Array, runs: Array, smallest_px: int) -> tuple[Array, Array, Array]:
    count = runs[:, 3].max() + 1 if len(runs) else 0
    sums = np.zeros((count, 6))
    for run in range(len(runs)):
        y, length, owner = float(runs[run, 0]), float(runs[run, 2] - runs[run, 1]), runs[run, 3]
        x = runs[run, 1] + (length - 1) / 2
        sums[owner, 0] += length
        sums[owner, 1] += length * x
        sums[owner, 2] += length * y
        sums[owner, 3] += length * (x * x + length * length / 12)
        sums[owner, 4] += length * x * y
        sums[owner, 5] += length * (y * y + 1 / 12)
    numbers, frames, kept = np.zeros(count, np.int32), np.empty((count, 2, 3)), 0
    for owner in np.flatnonzero(sums[:, 0] >= FEWEST_PIXELS):
        area, x, y, xx, xy, yy = sums[owner]
        x, y = x / area, y / area
        xx, xy, yy = xx / area - x * x, xy / area - x * y, yy / area - y * y
        root, longer = np.sqrt(xx * yy - xy * xy), (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
        if smallest_px < 4 * np.sqrt(longer) < LARGEST_PX and longer < LONGEST * root:
            scale = 2 / np.sqrt(xx + yy + 2 * root)  # for twice the covariance's square root
            frames[kept, 0] = (xx + root) * scale, xy * scale, x
            frames[kept, 1] = xy * scale, (yy + root) * scale, y
            numbers[owner] = kept = kept + 1
    labels, darkest = np.zeros(grey.shape, np.uint16), np.full(kept, 255, np.uint8)
    for run in range(len(runs)):
        row, number = runs[run, 0], numbers[runs[run, 3]]
        for column in range(runs[run, 1], runs[run, 2] if number else 0):
            labels[row, column], darkest[number - 1] = number, min(darkest[number - 1], grey[row, column])
    return labels, frames[:kept], darkest
