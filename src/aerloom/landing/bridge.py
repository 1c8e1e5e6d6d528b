"""The long-term tracker on a pad. It carries the pad over frames in which its edges cannot be measured."""

import math

import numpy as np

from aerloom.arrays import Array
from aerloom.landing.view import View, similarity
from aerloom.tracking.correlation import CorrelationCore
from aerloom.tracking.fusion import Fusion
from aerloom.tracking.pose import Pose

LARGEST_SHARE, SHRINK = 0.6, 4  # a pad that fills more of the frame is followed by a part this much smaller


class Bridge:
    def __init__(self) -> None:
        self._fusion: Fusion | None = None
        self._part, self._homography, self._pose = 1.0, np.eye(3), Pose(0, 0, 1, 1)

    def teach(self, view: View, homography: Array) -> None:
        middle, axes = view.middle_and_axes(homography)
        size_px, largest_px = view.size_px(homography), LARGEST_SHARE * min(view.width, view.height)
        while size_px * self._part > largest_px:
            self._part, self._fusion = self._part / SHRINK, None
        while self._part < 1 and size_px * self._part < largest_px / (2 * SHRINK):
            self._part, self._fusion = self._part * SHRINK, None
        width, height = (np.hypot(*axes) * self._part).tolist()
        self._homography, self._pose = (
            homography,
            Pose(float(middle[0]), float(middle[1]), width, height, math.atan2(axes[1, 0], axes[0, 0])),
        )
        if not view.holds(middle):
            self._fusion = None
        elif self._fusion:
            self._fusion.teach(view.frame, self._pose)
        else:
            self._fusion = Fusion(view.frame, self._pose, CorrelationCore)

    def follow(self, view: View) -> tuple[Array, float] | None:
        """Return the pad's rough homography and the tracker's confidence, unless it finds the pad absent."""
        if not self._fusion or not (pose := self._fusion.step(view.frame)):
            return None
        (was_x, was_y), (x, y) = view.to_rays(np.array([self._pose[:2], pose[:2]]))
        motion = similarity(pose.side / self._pose.side, pose.angle - self._pose.angle, x, y)
        return motion @ similarity(x=-was_x, y=-was_y) @ self._homography, self._fusion.confidence
