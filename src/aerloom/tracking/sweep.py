"""The order in which the detector tries places, sizes and turns. The likelier ones come round more often."""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

from aerloom.tracking.ferns import WINDOW_PX
from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Pose

ZOOMS = [1.25**step for step in (0, 1, -1, 2, -2, 0, 3, -3, 4, -4)]
TURNS = [math.radians(30 * step) for step in (1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6)]
PIECE_WINDOWS, NEAR_WINDOWS = 160, 80  # a side
SMALLEST_PX = 7
NEAR_TURNS = 2


class Piece(NamedTuple):
    """Rows and columns of windows around a middle one, each tried at a few turns."""

    middle: Pose
    shape: tuple[int, int]
    turns: tuple[float, ...]


def everywhere(frame: Frame, last: Pose, turned: bool = True) -> Iterator[Piece]:
    turns = cycle(TURNS)
    while True:
        for pose in _sizes(frame, last):
            step = pose.side / WINDOW_PX
            (xs, columns), (ys, rows) = _cut(frame.width, step), _cut(frame.height, step)
            extra = (next(turns),) if turned else ()
            for middle in sorted((pose._replace(x=x, y=y) for x in xs for y in ys), key=last.distance):
                yield Piece(middle, (rows, columns), (0.0, *extra))


def nearby(frame: Frame, last: Pose) -> Iterator[Piece]:
    turns = cycle(TURNS)
    for pose in cycle(_sizes(frame, last)[:6]):
        step = pose.side / WINDOW_PX
        columns, rows = (min(NEAR_WINDOWS, math.ceil(side / step)) for side in (frame.width, frame.height))
        x = min(max(pose.x, columns * step / 2), frame.width - columns * step / 2)
        y = min(max(pose.y, rows * step / 2), frame.height - rows * step / 2)
        yield Piece(pose._replace(x=x, y=y), (rows, columns), (0.0, *(next(turns) for _ in range(NEAR_TURNS))))


def _sizes(frame: Frame, last: Pose) -> list[Pose]:
    largest_px = min(frame.width, frame.height)
    return [last.resized(zoom, zoom) for zoom in ZOOMS if zoom == 1 or SMALLEST_PX < last.side * zoom < largest_px]


def _cut(frame_px: int, step_px: float) -> tuple[list[float], int]:
    """Return the middles of the pieces along one axis, and how many windows each holds."""
    windows = max(frame_px / step_px - WINDOW_PX / 2, 3)
    count = math.ceil(windows / PIECE_WINDOWS)
    each = math.ceil(windows / count)
    return [(frame_px - 1) / 2 + (index - (count - 1) / 2) * each * step_px for index in range(count)], each
