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
from aerloom.landing.blobs import EVERYTHING, Scope
from aerloom.landing.classifier import Classifier
from aerloom.landing.fitting import Fit, best_of, fitted
from aerloom.landing.letters import TURNS, Letter, letter_in, our_letter_in
from aerloom.landing.pads import SQUARE, Pad
from aerloom.landing.rings import rings_of
from aerloom.landing.view import View, ray_size, similarity

MARK_SIZES_PX, LEAST_SCORES = (7, 20), (0.0, 0.6)  # the better a mark shows, the more like an H it must be
LEAST_PICTURE_SCORE = -0.3
SMALLEST_OTHER_PX = 28  # for an H that only the classifier vouches for
CLEAR_RING = 1.3  # in merit
SHADE = 0.45  # of the lightest grey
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

    def find(self, view: View, scope: Scope = EVERYTHING) -> list[Found]:
        """Return each pad once, the surest first."""
        self.rejected = []
        if self._anchors:
            found = list(self._pictures(view, self._anchors, scope))
        else:
            found = list(self._markers(view, scope.level)) if self.pad.dictionary else []
            found = found or list(self._letters(view, scope))
        pads: list[Found] = []
        for pad in sorted(found, key=lambda pad: pad.fit is None):
            if all(sizes_apart(other.homography, pad.homography) > 0.5 for other in pads):
                pads.append(pad)
        return pads

    def _letters(self, view: View, scope: Scope) -> Iterator[Found]:
        # Of a marker only the inner mark is an H, and that is needed only from near.
        for ring in rings_of(view.grey, Scope(max(scope.level, 1)) if self.pad.kind == "marker" else scope):
            found = (letter := letter_in(view, ring)) and self._confirmed(view, letter)
            may_be_ours = self.pad.kind == "letter" and not ring.is_light and ring.merit > CLEAR_RING
            if may_be_ours and not (found and found.fit):
                ours = self._confirmed(view, our_letter_in(view, ring))
                found = ours if ours and ours.fit else found
            if found:
                yield found

    def _confirmed(self, view: View, letter: Letter) -> Found | None:
        features = letter.features(view)
        scores = self.classifier.scores(features)
        best = int(scores.argmax())
        narrowest_px = letter.size * np.linalg.norm(view.middle_and_axes(letter.homography)[1], -2)
        if scores[best] < np.interp(narrowest_px, MARK_SIZES_PX, LEAST_SCORES):
            self.rejected.append((letter.homography, features[best]))
            return None
        turn = TURNS[best] + TURNS[1] * vertex(*scores.take([best - 1, best, best + 1], mode="wrap"))
        upright = letter.homography @ similarity(angle=turn)
        if letter.may_be_inner_mark(view, upright):
            fit = self._best_fit(view, [upright @ similarity(1 / INNER_MARK, angle) for angle in (0, np.pi)])
            return fit and Found(fit.homography, fit, features[best])
        if self.pad.kind != "letter":
            return None
        fit = None if letter.is_light else self._best_fit(view, [upright])
        if fit is None and view.size_px(upright) < SMALLEST_OTHER_PX:
            return None
        return Found(fit.homography if fit else upright, fit, features[best])

    def _markers(self, view: View, level: int) -> Iterator[Found]:
        settings = cv2.aruco.DetectorParameters()
        settings.adaptiveThreshWinSizeMin = settings.adaptiveThreshWinSizeMax = 15
        assert self.pad.dictionary
        small = view.grey.level(2)
        # With the lights cut off, white in the aircraft's shadow reads as white.
        shadeless = cv2.convertScaleAbs(small, None, 255 / (SHADE * int(small.max()) + 1))
        for grey, shrink in ((view.grey.level(min(level, 1)), 2 ** min(level, 1)), (small, 4), (shadeless, 4)):
            settings.minMarkerPerimeterRate = 60 / max(grey.shape)
            corners, numbers, _ = cv2.aruco.ArucoDetector(self.pad.dictionary, settings).detectMarkers(grey)
            for square, number in zip(corners, np.ravel(numbers), strict=False):
                pixels = (square.reshape(4, 2) + 0.5) * shrink - 0.5
                if number == self.pad.number and (fit := self._best_fit(view, [view.homography(SQUARE, pixels)])):
                    yield Found(fit.homography, fit)

    def _pictures(self, view: View, anchors: Anchors, scope: Scope) -> Iterator[Found]:
        for homographies, features in anchors.proposals(view, scope):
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
        return best_of(fits)


def sizes_apart(homography: Array, other: Array) -> float:
    """Return how far the other pad's middle is from this one's in the picture, in sizes of this one."""
    return float(
        np.hypot(*(homography[:2, 2] / homography[2, 2] - other[:2, 2] / other[2, 2])) / ray_size(homography)
    )


def _letter_classifier() -> Classifier:
    return Classifier.of(np.array(files(__package__).joinpath("letter_weights.txt").read_text().split(), float))
