"""The tracker as programs use it."""

import math
import os
from collections.abc import Sequence

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.runtime.limits import MIN_TARGET_PX
from aerloom.tracking.cores import core_named
from aerloom.tracking.frame import Frame
from aerloom.tracking.fusion import Fusion
from aerloom.tracking.pose import Box, Pose
from aerloom.tracking.toning import Toner

BLANK_LEVELS, NOISE_LEVELS = 0.6, 4.0


class Tracker:
    """Follows what a box shows, reports when it is gone, and finds it again.

    Args:
        frame: Height x width, grey or RGB, of any number type.
        box: x, y, width and height in pixels, from the frame's top left corner.
        core: kcf, which needs no weights; nano; or plain-kcf, the filter as it was first published.
        weights: For nano, the folder with NanoTrack's two ONNX files.

    Raises:
        InputError: The frame, the box or an option cannot be used.
    """

    def __init__(
        self,
        frame: Array,
        box: Sequence[float],
        *,
        core: str = "kcf",
        weights: str | os.PathLike[str] | None = None,
    ) -> None:
        make_core, self._toner = core_named(core, weights), Toner()
        self.picture = self._toner(frame)
        """The last frame as the tracker saw it: 8-bit RGB."""
        first = Frame(self.picture)
        self.box: Box | None = _checked(box, first)
        self._size, pose = (first.width, first.height), Pose.of(self.box)
        if _is_blank(first, pose):
            raise InputError("There is nothing to track in the box: that part of the frame is blank.")
        self._fusion = Fusion(first, pose, make_core)

    @property
    def confidence(self) -> float:
        """From 0 to 1, for the last frame."""
        return self._fusion.confidence

    @property
    def state(self) -> str:
        """`tracking`, `uncertain` or `absent`, for the last frame."""
        return self._fusion.state

    def update(self, frame: Array) -> Box | None:
        """Return the target's x, y, width and height in the next frame, or None while it is absent."""
        pixels = self._toner(frame)
        height, width = pixels.shape[:2]
        zoom = width / self._size[0]
        if abs(height - zoom * self._size[1]) > 0.01 * height + 1:
            raise InputError(
                f"The frame is {width} x {height} and the first was {self._size[0]} x {self._size[1]}, which are other "
                "proportions; start tracking anew."
            )
        self.picture = pixels
        pose = self._fusion.step(Frame(pixels if (width, height) == self._size else cv2.resize(pixels, self._size)))
        left, top, across, down = (zoom * float(value) for value in pose.box) if pose else (0, 0, 0, 0)
        self.box = _inside((left, top, across, down), width, height) if pose else None
        return self.box


def _inside(box: Box, width: int, height: int) -> Box:
    left, top = max(box[0], 0.0), max(box[1], 0.0)
    return left, top, min(box[0] + box[2], width) - left, min(box[1] + box[3], height) - top


def _checked(box: Sequence[float], frame: Frame) -> Box:
    try:
        left, top, width, height = map(float, box)
    except TypeError, ValueError:
        left = top = width = height = math.nan
    if not math.isfinite(left + top + width + height) or isinstance(box, str):
        raise InputError(f"A box is four numbers, x, y, width and height, unlike {box!r}.")
    if min(width, height) < MIN_TARGET_PX:
        raise InputError(
            f"The box is {width:g} x {height:g}; it needs a size of {MIN_TARGET_PX} pixels or more each way."
        )
    inside = _inside((left, top, width, height), frame.width, frame.height)
    if min(inside[2:]) < MIN_TARGET_PX or inside[2] * inside[3] < width * height / 2:
        raise InputError(
            f"{'Most of the' if min(inside[2:]) > 0 else 'The'} box {left:g},{top:g},{width:g},{height:g} lies outside "
            f"the frame of {frame.width} x {frame.height}; a box is x, y, width and height."
        )
    return inside


def _is_blank(frame: Frame, pose: Pose) -> bool:
    """Whether the box and its edge show only an even slope of colour, and a sensor's noise."""
    patch = frame.patch(pose, (24, 24), (30, 30)).astype(np.float32)
    for axis in (0, 1):
        ramp = np.expand_dims(np.linspace(-1, 1, 30, dtype=np.float32), (1 - axis, 2))
        patch -= ramp * (patch * ramp).mean(axis=(0, 1)) / ramp.var()
    smooth = cv2.GaussianBlur(patch, (0, 0), 2)
    structure, noise = smooth.std(axis=(0, 1)).max(), (patch - smooth).std()
    return bool(noise < NOISE_LEVELS and structure < BLANK_LEVELS + noise / 8)
