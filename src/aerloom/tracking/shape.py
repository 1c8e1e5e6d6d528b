"""Follows the target's size, proportions and turn, each by a correlation filter along it (after Danelljan 2014)."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from aerloom.tracking.colour import Colours
from aerloom.tracking.features import CELL_PX, describe
from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Pose

SAMPLES, SAMPLE_CELLS = 7, 7
TARGET_PX, CONTEXT, PATCH_PX = 28, 1.3, 56
SIGMA_SAMPLES, RIDGE = 0.85, 0.03
RATE = 0.01
ANCHOR = 0.3  # the first frame's share in each lesson, which keeps the box from creeping
POOR_FIT, GOOD_FIT = 0.05, 0.25
UPRIGHT = 0.01  # of the way back, per frame, while a turn cannot be measured


class Change(NamedTuple):
    """The step from one sample to the next, and how much of a measured change is believed."""

    log_width: float
    log_height: float
    angle: float
    gain: float


ZOOM, STRETCH, TURN = Change(0.06, 0.06, 0, 0.7), Change(0.06, -0.06, 0, 0.35), Change(0, 0, 0.12, 0.7)

_PLACES = np.arange(SAMPLES) - SAMPLES // 2
_PHASES = -2j * np.pi * fft.rfftfreq(SAMPLES)[1:, None]
_TRANSFORM = (np.exp(_PHASES * _PLACES) * np.hanning(SAMPLES + 2)[1:-1]).astype(np.complex64)
_TRANSFORM -= _TRANSFORM.mean(axis=1, keepdims=True)
_PEAK = np.exp((SIGMA_SAMPLES * _PHASES) ** 2 / 2).real
_OFFSETS = np.linspace(-2, 2, 201)
_BETWEEN = np.exp(-_PHASES * _OFFSETS) / _PEAK.sum()


class ShapeFilter:
    def __init__(self, frame: Frame, pose: Pose, colours: Colours | None, change: Change) -> None:
        self._colours, self._change, self._step = colours, change, np.array(change[:3])
        side, ratio = SAMPLE_CELLS * CELL_PX, pose.width / pose.height
        y, x = (np.indices((side, side)) - (side - 1) / 2) * CONTEXT * TARGET_PX / side
        tiles = []
        for wider, higher, turn in _PLACES[:, None] * self._step:
            u, v, cos, sin = x * math.exp(wider), y * math.exp(higher), math.cos(turn), math.sin(turn)
            tiles.append(np.dstack([u * cos - v * sin / ratio, u * sin * ratio + v * cos]))
        self._x, self._y = cv2.split((np.hstack(tiles) + (PATCH_PX - 1) / 2).astype(np.float32))
        self._look(frame, pose)
        self._numerator = _PEAK.astype(np.float32) * self._spectrum
        self._denominator = np.vecdot(self._spectrum, self._spectrum).real
        self._first, self._lessons = (self._numerator.copy(), self._denominator.copy()), 0
        self.fit = 1.0
        """How like its lessons the target last looked, up to about 1."""

    def refine(self, frame: Frame, pose: Pose) -> Pose:
        self._look(frame, pose)
        ridge = RIDGE * self._denominator[0] + 1e-9
        curve = ((np.vecdot(self._numerator, self._spectrum) / (self._denominator + ridge)) @ _BETWEEN).real
        best = curve.argmax()
        self.fit = float(curve[best])
        wider, higher, turn = (self._step * (self._change.gain * _OFFSETS[best])).tolist()
        if self._change.angle:
            trust = min(max((self.fit - POOR_FIT) / (GOOD_FIT - POOR_FIT), 0), 1)
            turn = trust * turn - (1 - trust) * UPRIGHT * math.sin(pose.angle) * (math.cos(pose.angle) > 0.3)
        return pose.resized(math.exp(wider), math.exp(higher), turn)

    def learn(self, pose: Pose, weight: float) -> None:
        """Learn that the samples of the last `refine` showed the target at this pose."""
        self._lessons += 1
        seen = self._seen_from
        change = math.log(pose.width / seen.width), math.log(pose.height / seen.height), pose.angle - seen.angle
        label = (_PEAK * np.exp(-_PHASES * (self._step @ change / (self._step @ self._step)))).astype(np.complex64)
        rate = weight * max(RATE, 1 / (self._lessons + 4))
        lesson = label * self._spectrum, np.vecdot(self._spectrum, self._spectrum).real
        for kept, new, first in zip((self._numerator, self._denominator), lesson, self._first, strict=True):
            kept += rate * (new + ANCHOR * first - (1 + ANCHOR) * kept)

    def _look(self, frame: Frame, pose: Pose) -> None:
        patch = frame.patch(pose, (TARGET_PX, TARGET_PX), (PATCH_PX, PATCH_PX))
        strip = cv2.remap(patch, self._x, self._y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        cells = describe(strip, self._colours.likeness if self._colours else None)
        # The outer cells of each sample see its neighbours.
        samples = cells.reshape(-1, SAMPLE_CELLS, SAMPLES, SAMPLE_CELLS)[:, 1:-1, :, 1:-1].transpose(2, 0, 1, 3)
        self._spectrum, self._seen_from = _TRANSFORM @ samples.reshape(SAMPLES, -1), pose
