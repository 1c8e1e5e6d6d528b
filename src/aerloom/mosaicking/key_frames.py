"""Chooses the frames of a video that a map needs: sharp ones, each over some new ground."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.tagging import Tags
from aerloom.geometry.earth import on_sphere
from aerloom.geometry.sampling import blurred, halved, resized

STEP = 0.17  # of the frame, by which the ground moves from one key frame to the next
LATEST = 1.35  # steps; no sharper frame is waited for after this
CHOICE_FRAMES = 3
ZOOM_STEP = 0.25
TURNING_DEG = 1.5  # from frame to frame
WIDTH_PX, POINTS_ACROSS = 256, 10
LEAST_AGREEING = 0.4
FEATURELESS = 0.6  # grey levels of detail
OVERDUE = 8  # steps by the GPS
BLIND_INTERVAL_S = 1.0
USUAL_HEIGHT_M = 60


class Frame(NamedTuple):
    pixels: Array
    tags: Tags
    time_s: float | None


@dataclass(frozen=True)
class _Offer:
    frame: Frame
    sharpness: float
    motion: Array  # (3, 3) from the last key frame


class KeyFrameChooser:
    """Hovering and turning on the spot bring no new ground under the frame's middle, and so no key frames."""

    def __init__(self) -> None:
        self._last: Frame | None = None
        self._small: Array | None = None
        self._motion, self._offers = np.eye(3), list[_Offer]()

    def add(self, frame: Frame) -> list[Frame]:
        """Return the frames that have just become key frames: this one, one shortly before it, or mostly none."""
        before, small = self._small, _shrunk(frame.pixels)
        self._small = small
        if before is None or before.shape != small.shape or (step := _step(before, small)) is None:
            waiting = self.flush()
            return [*waiting, self._take(frame)] if self._is_due_blindly(frame, _has_detail(small)) else waiting
        if self._flown_steps(frame) > OVERDUE:  # the motion was that of waves, or of dirt on the lens
            return [self._take(frame)]
        self._motion = step @ self._motion
        middle = np.array([small.shape[1] / 2, small.shape[0] / 2, 1])
        moved = np.abs((self._motion @ middle - middle)[:2]) / (2 * middle[:2])
        progress = max(np.hypot(*moved) / STEP, abs(np.log(np.hypot(*self._motion[0, :2]))) / ZOOM_STEP)
        is_turning = abs(np.degrees(np.arctan2(step[1, 0], step[0, 0]))) > TURNING_DEG
        if progress > (LATEST if is_turning else 1) or self._offers:
            # A copy, since a camera's driver may fill the same array again.
            self._offers.append(
                _Offer(frame._replace(pixels=frame.pixels.copy()), _sharpness(frame.pixels), self._motion)
            )
        return self._choose() if len(self._offers) >= CHOICE_FRAMES or progress > LATEST else []

    def flush(self) -> list[Frame]:
        return self._choose() if self._offers else []

    def close(self, last: Frame) -> list[Frame]:
        """At the video's end, its last frame is needed too unless it shows hardly anything new."""
        is_new = self._small is not None and np.abs(self._motion[:2, 2] / self._small.shape[::-1]).max() > STEP / 4
        return self.flush() or ([self._take(last)] if is_new else [])

    def _choose(self) -> list[Frame]:
        best, motion = max(self._offers, key=lambda offer: offer.sharpness), self._motion
        self._take(best.frame)
        self._motion = motion @ np.linalg.inv(best.motion)
        return [best.frame]

    def _take(self, frame: Frame) -> Frame:
        self._last, self._motion, self._offers = frame._replace(pixels=np.empty(0)), np.eye(3), []
        return frame

    def _is_due_blindly(self, frame: Frame, has_detail: bool) -> bool:
        """The ground's motion cannot be seen: after a cut, between photos, or over water."""
        last, tags = self._last, frame.tags
        if last is None:
            return has_detail or tags.has_fix
        if has_detail and (frame.time_s is None or last.time_s is None):
            return True
        if tags.has_fix and last.tags.has_fix:
            return self._flown_steps(frame) > 1
        return has_detail and abs((frame.time_s or 0) - (last.time_s or 0)) >= BLIND_INTERVAL_S

    def _flown_steps(self, frame: Frame) -> float:
        if not (self._last and self._last.tags.has_fix and frame.tags.has_fix):
            return 0
        ends = on_sphere(*np.array([(at.longitude, at.latitude) for at in (frame.tags, self._last.tags)]).T)
        return float(
            np.linalg.norm(ends[1] - ends[0]) / (STEP * max(frame.tags.above_takeoff_m or 0, USUAL_HEIGHT_M))
        )


def _shrunk(pixels: Array) -> Array:
    shape = 2 * max(len(pixels) * WIDTH_PX // pixels.shape[1], 32), 2 * WIDTH_PX
    return halved(cv2.extractChannel(resized(pixels, shape), pixels.shape[2] // 2))


def _has_detail(small: Array) -> bool:
    smooth = blurred(small.astype(np.float32), 1.5)
    return bool(np.abs(smooth - blurred(smooth, 5)).mean() > FEATURELESS)


def _step(before: Array, after: Array) -> Array | None:
    """Return the similarity by which the ground moved, or None if no motion fits enough of the frame."""
    height, width = before.shape
    columns, rows = (
        np.linspace(12, width - 12, POINTS_ACROSS),
        np.linspace(12, height - 12, max(POINTS_ACROSS * height // width, 3)),
    )
    starts = np.dstack(np.meshgrid(columns, rows)).reshape(-1, 2).astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(before, after, starts, starts.copy(), winSize=(13, 13), maxLevel=3)
    kept = found.ravel() > 0
    if kept.sum() < 6:
        return None
    matrix, agreeing = cv2.estimateAffinePartial2D(starts[kept], ends[kept], ransacReprojThreshold=1.5)
    is_sound = (
        matrix is not None
        and agreeing.sum() >= max(LEAST_AGREEING * kept.sum(), 6)
        and 0.7 < np.hypot(*matrix[0, :2]) < 1.4
    )
    return np.vstack([matrix, [0, 0, 1]]) if is_sound else None


def _sharpness(pixels: Array) -> float:
    """Frames so close show nearly the same ground, so the finest detail of their middles compares them."""
    height, width = pixels.shape[:2]
    middle = pixels[height // 4 : 3 * height // 4, width // 4 : 3 * width // 4, pixels.shape[2] // 2]
    return float(cv2.meanStdDev(cv2.Laplacian(middle.astype(np.float32), -1))[1].item())
