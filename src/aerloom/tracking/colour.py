"""How typical each colour is of the target rather than of its surroundings (after Bertinetto et al. 2016)."""

import math

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.runtime.compiling import compiled
from aerloom.tracking.features import COLOUR_BINS, colour_bin
from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Pose

TARGET_PX, PATCH_PX = 16, 48
RATE, AROUND_RATE = 0.04, 0.025
FIRST_FRAMES, ANCHOR = 30, 0.3  # the colours of the first frames keep this share for good
RARE, UNSEEN = 3e-3, 0.6  # a colour rarer than this gets a likeness near that
ISLAND_LIKENESS, BLUR_PX = 0.65, 1.2
SMALLEST_ISLAND, LARGEST_ISLAND = 0.4, 2.5  # of the box's area
PULL, GROWTH = 0.3, 0.015  # how much of the way to its colours' middle and spread the box goes in a frame
USUAL_SPREAD, OWN_SHARE = 0.22, 0.7

_AXIS = (np.arange(PATCH_PX) - (PATCH_PX - 1) / 2) / (TARGET_PX / 2)
_ZONES = np.array([(1 - _AXIS[:, None] ** 2 - _AXIS**2).clip(0), np.maximum(abs(_AXIS[:, None]), abs(_AXIS)) > 1.4])
_INSIDE, _OUTSIDE = (_ZONES / _ZONES.sum(axis=(1, 2), keepdims=True)).reshape(2, -1).astype(np.float32)
_CONTRAST = _INSIDE - _OUTSIDE


class Colours:
    def __init__(self, frame: Frame, pose: Pose) -> None:
        self._counts = np.zeros((3, COLOUR_BINS), np.float32)  # on the target lately and at first, and around it
        self.likeness = np.ones(COLOUR_BINS, np.float32)
        self._lessons = 0
        self.learn(frame, pose, 1.0)
        # The user's box may be loose or off centre on purpose.
        first = self._blob(frame, pose)
        usual = np.array([0, 0, USUAL_SPREAD, USUAL_SPREAD])
        self._first = (usual if first is None else usual + OWN_SHARE * (first - usual)).tolist()

    def learn(self, frame: Frame, pose: Pose, weight: float) -> None:
        self._lessons += 1
        early = weight / self._lessons if self._lessons < FIRST_FRAMES else 0
        rates = np.array([max(weight * RATE, early), early, max(weight * AROUND_RATE, early)], np.float32)
        _count(_patch(frame, pose).ravel(), rates, self._counts, self.likeness, (ANCHOR, RARE, UNSEEN))

    def likeness_of(self, patch: Array) -> Array:
        return _looked_up(patch.ravel(), self.likeness).reshape(patch.shape[:2])

    def contrast(self, frame: Frame, pose: Pose) -> float:
        """Return how much more the box has of the target's colours than its surroundings."""
        return float(self.likeness_of(_patch(frame, pose)).ravel() @ _CONTRAST)

    def centred(self, frame: Frame, pose: Pose, weight: float) -> Pose:
        """Draw the pose towards the target's colours. A filter that learns from itself has no such anchor."""
        blob = self._blob(frame, pose)
        if blob is None:
            return pose
        (x, y, spread_x, spread_y), first, pull, growth = blob, self._first, weight * PULL, weight * GROWTH
        return pose.moved(pull * (x - first[0]), pull * (y - first[1])).resized(
            (spread_x / first[2]) ** growth, (spread_y / first[3]) ** growth
        )

    def _blob(self, frame: Frame, pose: Pose) -> tuple[float, float, float, float] | None:
        """Return the middle and spread, in widths and heights, of the target's colours, if they form an island."""
        smooth = cv2.GaussianBlur(self.likeness_of(_patch(frame, pose)), (5, 5), BLUR_PX)
        count, islands = cv2.connectedComponents((smooth > ISLAND_LIKENESS).view(np.uint8), connectivity=4)
        shares = np.bincount(islands.ravel().astype(int), _INSIDE, count + 1)
        shares[0] = 0
        island = (islands == shares.argmax()).view(np.uint8)
        left, top, width, height = cv2.boundingRect(island)
        moments = cv2.moments(island)
        area = moments["m00"]
        is_cut = min(left, top) == 0 or max(left + width, top + height) == PATCH_PX
        if is_cut or not SMALLEST_ISLAND < area / TARGET_PX**2 < LARGEST_ISLAND:
            return None
        x, y = ((moments[name] / area - (PATCH_PX - 1) / 2) / TARGET_PX for name in ("m10", "m01"))
        across, down = (math.sqrt(moments[name] / area + 0.1) / TARGET_PX for name in ("mu20", "mu02"))
        return x, y, across, down


def _patch(frame: Frame, pose: Pose) -> Array:
    return frame.patch(pose, (TARGET_PX, TARGET_PX), (PATCH_PX, PATCH_PX), smooth=False)


@compiled
def _count(pixels: Array, rates: Array, counts: Array, likeness: Array, prior: tuple[float, float, float]) -> None:
    for kind in range(3):
        kept, keep = counts[kind], np.float32(1) - rates[kind]
        for colour in range(COLOUR_BINS):  # the floor keeps unseen colours from decaying into slow denormals
            kept[colour] = max(kept[colour] * keep, np.float32(1e-12))
    lately, at_first, around = counts[0], counts[1], counts[2]
    for index in range(len(_INSIDE)):
        colour = colour_bin(pixels[3 * index], pixels[3 * index + 1], pixels[3 * index + 2])
        own = _INSIDE[index] * likeness[colour]  # the background inside the box counts for little
        lately[colour] += rates[0] * own
        at_first[colour] += rates[1] * own
        around[colour] += rates[2] * _OUTSIDE[index]
    anchor, rare, unseen = np.float32(prior[0]), np.float32(prior[1]), np.float32(prior[2])
    for colour in range(COLOUR_BINS):
        own = lately[colour] + anchor * (at_first[colour] - lately[colour])
        likeness[colour] = (own + unseen * rare) / (own + around[colour] + rare)


@compiled
def _looked_up(pixels: Array, likeness: Array) -> Array:
    like = np.empty(len(pixels) // 3, np.float32)
    for index in range(len(like)):
        like[index] = likeness[
            np.uint32(colour_bin(pixels[3 * index], pixels[3 * index + 1], pixels[3 * index + 2]))
        ]
    return like
