"""Proposes places of a pad that is known only from a picture, by matching its boldest shapes to a frame's blobs."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.geometry.sampling import sample
from aerloom.landing.artwork import SHEET
from aerloom.landing.blobs import Blobs, Scope, blobs_of
from aerloom.landing.classifier import Classifier, features_of
from aerloom.landing.pads import CIRCLE, SQUARE, Pad
from aerloom.landing.view import View, similarity

DRAWING_PX, CANVAS_PX = 80, 160
MOST_ANCHORS, PER_ANCHOR, LEAST_LIKENESS = 3, 3, 0.8
SMALLEST_ANCHOR = 0.06  # as a radius, in pad sizes
LESSONS, STIFFNESS = 24, 0.02

_TURNED = np.array([similarity(angle=turn) for turn in np.arange(24) * np.pi / 12])
_POLAR = (2 * CIRCLE[::4] * np.linspace(0.1, 1.3, 10)[:, None, None]).reshape(-1, 2).astype(np.float32)


class Anchor(NamedTuple):
    from_pad: Array  # (3, 3), to the blob's own axes
    is_light: bool
    signature: Array
    area: float


class Anchors:
    def __init__(self, pad: Pad) -> None:
        drawing = cv2.resize(pad.draw(4 * DRAWING_PX), (DRAWING_PX, DRAWING_PX), interpolation=cv2.INTER_AREA)
        self._canvas = np.pad(cv2.GaussianBlur(drawing, (3, 3), 0.6), (CANVAS_PX - DRAWING_PX) // 2, "edge")
        self._to_canvas = similarity(DRAWING_PX / SHEET, 0, (CANVAS_PX - 1) / 2, (CANVAS_PX - 1) / 2)
        anchors = []
        for blobs in blobs_of(View(cv2.cvtColor(self._canvas, cv2.COLOR_GRAY2RGB)).grey):
            for frame, signature in zip(_frames(blobs), _signatures(blobs), strict=True):
                to_pad = np.linalg.inv(self._to_canvas) @ frame
                area = float(np.linalg.det(to_pad))
                if area > SMALLEST_ANCHOR**2 and (np.abs(to_pad[:2, 2]) < pad.outline.max(axis=0)).all():
                    anchors.append(Anchor(np.linalg.inv(to_pad), blobs.is_light, signature, area))
        self._anchors = sorted(anchors, key=lambda anchor: -anchor.area)[:MOST_ANCHORS]
        if not anchors:
            raise InputError(
                f"{pad.name} has no bold closed shape, darker or lighter than its ground, to be found by."
            )

    def proposals(self, view: View, scope: Scope) -> Iterator[tuple[Array, Array]]:
        """For each blob that is like an anchor, yield the pad's homography and features at every turn."""
        levels = [
            (blobs.is_light, _frames(blobs), _signatures(blobs))
            for blobs in blobs_of(view.grey, Scope(scope.level))
        ]
        for anchor in self._anchors if levels else ():
            frames, signatures = (
                np.concatenate([level[part] for level in levels if level[0] == anchor.is_light]) for part in (1, 2)
            )
            likeness, variants = signatures @ anchor.signature, _TURNED @ anchor.from_pad
            for index in np.argsort(-likeness)[:PER_ANCHOR]:
                if likeness[index] > LEAST_LIKENESS:
                    blob = view.homography(SQUARE, SQUARE @ frames[index, :2, :2].T + frames[index, :2, 2])
                    yield blob @ variants, features_of(view, blob, variants)

    def trained_classifier(self) -> Classifier:
        """Teach it blurred and slightly misplaced views of the picture, against wrong ones and random ground."""
        random, marks, others = np.random.default_rng(0), list[Array](), list[Array]()
        for _ in range(LESSONS):
            ground = cv2.resize(random.uniform(0, 255, [random.integers(6, 40)] * 2), self._canvas.shape)
            seen = cv2.GaussianBlur(self._canvas, (0, 0), random.uniform(0.3, 1.8)) + random.normal(
                0, 4, ground.shape
            )
            for picture in (seen, ground):
                view = View(cv2.cvtColor(picture.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB))
                homography = view.homography(SQUARE, SQUARE * self._to_canvas[0, 0] + self._to_canvas[:2, 2])
                angles, nudges = random.uniform(-1, 1, 16), random.normal(0, 1, (16, 3))
                near = [
                    similarity(1 + 0.05 * zoom, 0.14 * a, 0.02 * x, 0.02 * y)
                    for a, (zoom, x, y) in zip(angles, nudges, strict=True)
                ]
                far = [
                    similarity(1.5 ** np.sign(zoom), 3 * a, 0.2 * x, 0.2 * y)
                    for a, (zoom, x, y) in zip(angles, nudges, strict=True)
                ]
                (marks if picture is seen else others).append(features_of(view, homography, np.array(near)))
                others.append(features_of(view, homography, np.array(far)))
        return Classifier.train(np.vstack(marks), np.vstack(others), STIFFNESS)


def _frames(blobs: Blobs) -> Array:
    """Return (n, 3, 3), from each blob's own axes to the whole frame's pixels."""
    frames = np.concatenate([blobs.frames, np.tile([[[0, 0, 1]]], (len(blobs.frames), 1, 1))], axis=1)
    return similarity(blobs.shrink, 0, (blobs.shrink - 1) / 2, (blobs.shrink - 1) / 2) @ frames


def _signatures(blobs: Blobs) -> Array:
    """Return the grey's mean and spread on circles around each blob, which no turn or tilt changes."""
    frames = blobs.frames.astype(np.float32)
    x, y = (frames[:, axis, :2] @ _POLAR.T + frames[:, axis, 2:] for axis in (0, 1))
    circles = sample(blobs.grey, x.ravel(), y.ravel()).reshape(-1, 10, 16).astype(np.float32)
    means = circles.mean(axis=2)
    signatures = np.hstack([means - means.mean(axis=1, keepdims=True), circles.std(axis=2)])
    return signatures / (np.linalg.norm(signatures, axis=1, keepdims=True) + 1e-6)
