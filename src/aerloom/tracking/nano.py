"""NanoTrack as the short-term core: the two networks that OpenCV's `TrackerNano` takes, run by OpenCV.

`TrackerNano` itself cannot be moved to another place without forgetting its first view, as re-detection needs.
The networks score any object highly, so a correlation filter beside them says whether it is the right one.
"""

from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.tracking.colour import Colours
from aerloom.tracking.frame import Frame
from aerloom.tracking.locator import Locator
from aerloom.tracking.pose import Pose, Sighting
from aerloom.tracking.regularised import RegularisedFilter

TEMPLATE_PX, SEARCH_PX, STRIDE_PX = 127, 255, 16
CONTEXT = 0.5
CHANGE_PENALTY, WINDOW_SHARE, SIZE_RATE = 0.055, 0.455, 0.37
REACH_SIDES, FILTER_SHARE = 0.4, 0.5  # how far the filter may differ, and its share in the place
SURE_SCORE, JUMP_SIDES = 0.2, 0.8
ODDS, EVEN_LOGIT, MOST_ODDS = 1.8, 1.6, 5.5


class Networks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # OpenCV lays a network out anew for each size of input, so there is a backbone for each.
        self._for_template, self._for_search, self._head = map(self._read, ("backbone", "backbone", "head"))

    def remember(self, patch: Array) -> None:
        try:
            self._for_template.setInput(cv2.dnn.blobFromImage(patch))
            self._template = self._for_template.forward().copy()
            self.search(np.zeros((SEARCH_PX, SEARCH_PX, 3), np.uint8))
        except (cv2.error, ValueError) as error:
            raise InputError(f"The networks in {self._folder} are not those of NanoTrack v1 or v2.") from error

    def search(self, patch: Array) -> tuple[Array, Array]:
        """Return the logit of each cell, and its distances to the box's left, top, right and bottom."""
        self._for_search.setInput(cv2.dnn.blobFromImage(patch))
        self._head.setInput(self._template, "input1")
        self._head.setInput(self._for_search.forward(), "input2")
        classes, sides = self._head.forward(["output1", "output2"])
        return classes[0, 1] - classes[0, 0], sides[0]

    def _read(self, part: str) -> cv2.dnn.Net:
        paths = [path for path in self._folder.glob("*.onnx") if part in path.name.lower()]
        if len(paths) != 1:
            raise InputError(f"{self._folder} must be a folder with one ONNX file that has {part} in its name.")
        try:
            return cv2.dnn.readNetFromONNX(str(paths[0]))
        except cv2.error as error:
            raise InputError(f"{paths[0]} is damaged, or no ONNX network.") from error


class NanoCore:
    def __init__(self, networks: Networks, frame: Frame, pose: Pose, colours: Colours) -> None:
        self._networks, self._locator = networks, Locator(frame, pose, colours, RegularisedFilter)
        networks.remember(_patch(frame, pose, TEMPLATE_PX))
        self._last_odds, self._may_rest = 0.0, False

    def locate(self, frame: Frame, pose: Pose) -> Sighting:
        """While both are sure, the filter alone takes every other frame, at a fifth of the cost."""
        may_rest, self._may_rest = self._may_rest, False
        if may_rest and (sighting := self.probe(frame, pose)).score > SURE_SCORE:
            return sighting._replace(odds=self._last_odds)
        sighting = self._searched(frame, pose)
        if pose.distance(sighting.pose) > JUMP_SIDES:  # the networks may have changed over to another of its kind
            sighting = max(sighting, self._locator.find(frame, pose, REACH_SIDES), key=lambda each: each.score)
        self._last_odds, self._may_rest = sighting.odds, sighting.odds > 0 and sighting.score > 1.2 * SURE_SCORE
        return sighting

    def _searched(self, frame: Frame, pose: Pose) -> Sighting:
        logits, (left, top, right, bottom) = self._networks.search(_patch(frame, pose, SEARCH_PX))
        step = _padded(pose.width, pose.height) / TEMPLATE_PX
        widths, heights = (left + right) * step, (top + bottom) * step
        zoom = _padded(widths, heights) / _padded(pose.width, pose.height)
        stretch = widths / heights * pose.height / pose.width
        change = np.exp(np.abs(np.log(zoom)) + np.abs(np.log(stretch)))
        scores = np.exp(CHANGE_PENALTY * (1 - change)) / (1 + np.exp(-logits))
        window = np.hanning(len(logits))
        best = np.unravel_index(
            (scores + WINDOW_SHARE * (np.outer(window, window) - scores)).argmax(), scores.shape
        )
        y, x = ((int(index) - len(logits) // 2) * STRIDE_PX for index in best)
        rate = SIZE_RATE * float(scores[best])
        found = Pose(
            pose.x + (x + float(right[best] - left[best]) / 2) * step,
            pose.y + (y + float(bottom[best] - top[best]) / 2) * step,
            pose.width + rate * (float(widths[best]) - pose.width),
            pose.height + rate * (float(heights[best]) - pose.height),
        )
        check = self._locator.find(frame, found, REACH_SIDES)
        agreed = found.moved(*(FILTER_SHARE * offset for offset in found.offset_of(check.pose)))
        return check._replace(pose=agreed, odds=min(ODDS * (float(logits[best]) - EVEN_LOGIT), MOST_ODDS))

    def probe(self, frame: Frame, pose: Pose) -> Sighting:
        return self._locator.find(frame, pose._replace(angle=0.0))

    def resize(self, frame: Frame, pose: Pose) -> Pose:
        return pose

    def follow(self, frame: Frame, sighting: Sighting, weight: float) -> Pose:
        self._locator.learn(sighting, sighting.pose, weight)
        return sighting.pose


def _padded[Size: (float, Array)](width: Size, height: Size) -> Size:
    margin = CONTEXT * (width + height)
    return ((width + margin) * (height + margin)) ** 0.5


def _patch(frame: Frame, pose: Pose, side_px: int) -> Array:
    side = _padded(pose.width, pose.height)
    return frame.patch(Pose(pose.x, pose.y, side, side), (TEMPLATE_PX, TEMPLATE_PX), (side_px, side_px))
