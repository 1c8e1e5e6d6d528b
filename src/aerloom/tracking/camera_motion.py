"""How far the whole picture moved since the frame before, which is worked out only when asked for."""

import cv2
import numpy as np

from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Pose

THUMBNAIL_PX = 128, 72
LEAST_RESPONSE = 0.1
_WINDOW = cv2.createHanningWindow(THUMBNAIL_PX, cv2.CV_32F)


class CameraMotion:
    def __init__(self, frame: Frame) -> None:
        self._before = self._now = cv2.resize(frame.pixels, THUMBNAIL_PX)
        self._zoom = frame.width / THUMBNAIL_PX[0], frame.height / THUMBNAIL_PX[1]

    def see(self, frame: Frame) -> None:
        self._before, self._now = self._now, cv2.resize(frame.pixels, THUMBNAIL_PX)

    def carried(self, pose: Pose) -> Pose:
        """Return where a pose of the frame before is now, if it stayed on its ground."""
        before, now = (
            cv2.cvtColor(each, cv2.COLOR_RGB2GRAY).astype(np.float32) for each in (self._before, self._now)
        )
        (right, down), response = cv2.phaseCorrelate(before - before.mean(), now - now.mean(), _WINDOW)
        if not response > LEAST_RESPONSE:
            return pose
        return pose._replace(x=pose.x + right * self._zoom[0], y=pose.y + down * self._zoom[1])
