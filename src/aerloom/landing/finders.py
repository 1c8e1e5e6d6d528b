"""Finds pads in a frame with no guess. Contours propose; a classifier or a marker's code confirms."""

from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.peaks import vertex
from aerloom.landing.anchors import Anchors
from aerloom.landing.artwork import INNER_MARK
from aerloom.landing.classifier import Classifier
from aerloom.landing.fitting import Fit, fitted
from aerloom.landing.letters import TURNS, letter_in
from aerloom.landing.pads import SQUARE, Pad
from aerloom.landing.rings import rings_of
from aerloom.landing.view import View, similarity

LEAST_SCORE, LEAST_PICTURE_SCORE = 0.3, -0.3
SURE_SUPPORT = 0.75  # more than a ring alone gives


class Found(NamedTuple):
    homography: Array
    fit: Fit | None  # None for an H of other proportions than ours
    features: Array | None = None


class Finder:
    def __init__(self, pad: Pad) -> None:
        self.pad = pad
        self.rejected: list[tuple[Array, Array]] = []
        """The homographies and features of what the classifier last turned down."""
        self._anchors = Anchors(pad) if pad.kind == "picture" else None
        self.classifier = self._anchors.trained_classifier() if self._anchors else _letter_classifier()

    def find(self, view: View) -> list[Found]:
        """Return each pad once, the surest first."""
        self.rejected = []
        if self._anchors:
            found = list(self._pictures(view, self._anchors))
        else:
            found = (list(self._markers(view)) if self.pad.dictionary else []) or list(self._letters(view))
        pads: list[Found] = []
        for pad in sorted(found, key=lambda pad: pad.fit is None):
            if all(sizes_apart(other.homography, pad.homography) > 0.5 for other in pads):
                pads.append(pad)
        return pads

    def _letters(self, view: View) -> Iterator[Found]:
        for letter in filter(None, (letter_in(view, ring) for ring in rings_of(view.grey))):
            features = letter.features(view)
            scores = self.classifier.scores(features)
            best = int(scores.argmax())
            if scores[best] < LEAST_SCORE:
                self.rejected.append((letter.homography, features[best]))
                continue
            turn = TURNS[best] + TURNS[1] * vertex(*scores.take([best - 1, best, best + 1], mode="wrap"))
            upright = letter.homography @ similarity(angle=turn)
            guesses = [upright @ similarity(1 / INNER_MARK, angle) for angle in (0, np.pi)]
            if self.pad.kind == "letter":
                guesses = guesses[:1] if letter.is_light else [upright]
            fit = self._best_fit(view, guesses)
            if fit or self.pad.kind == "letter":
                yield Found(fit.homography if fit else upright, fit, features[best])

    def _markers(self, view: View) -> Iterator[Found]:
        settings = cv2.aruco.DetectorParameters()
        settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = 15
        assert self.pad.dictionary
        detector = cv2.aruco.ArucoDetector(self.pad.dictionary, settings)
        for level in (0, 2):
            settings.minMarkerPerimeterRate = 60 / max(view.grey.level(level).shape)
            detector.setDetectorParameters(settings)
            corners, numbers, _ = detector.detectMarkers(view.grey.level(level))
            for square, number in zip(corners, np.ravel(numbers), strict=False):
                pixels = (square.reshape(4, 2) + 0.5) * 2**level - 0.5
                if number == self.pad.number and (fit := self._best_fit(view, [view.homography(SQUARE, pixels)])):
                    yield Found(fit.homography, fit)

    def _pictures(self, view: View, anchors: Anchors) -> Iterator[Found]:
        for homographies, features in anchors.proposals(view):
            scores = self.classifier.scores(features)
            best = int(scores.argmax())
            if scores[best] > LEAST_PICTURE_SCORE and (fit := self._best_fit(view, [homographies[best]])):
                yield Found(fit.homography, fit, features[best])
            else:
                self.rejected.append((homographies[best], features[best]))

    def _best_fit(self, view: View, guesses: list[Array]) -> Fit | None:
        fits = []
        for guess in guesses:
            fit = fitted(view, self.pad.look, guess)
            if fit and fit.support > SURE_SUPPORT / 2:  # the guess was rough, so a second round finds more
                fit = fitted(view, self.pad.look, fit.homography)
            fits += [fit] if fit and fit.support >= SURE_SUPPORT else []
        return max(fits, key=lambda fit: fit.support, default=None)


def sizes_apart(homography: Array, other: Array) -> float:
    """Return how far the other pad's middle is from this one's in the picture, in sizes of this one."""
    size = abs(np.linalg.det(homography) / homography[2, 2] ** 3) ** 0.5
    return float(np.hypot(*(homography[:2, 2] / homography[2, 2] - other[:2, 2] / other[2, 2])) / size)


def _letter_classifier() -> Classifier:
    return Classifier.of(np.array(files(__package__).joinpath("letter_weights.txt").read_text().split(), float))
