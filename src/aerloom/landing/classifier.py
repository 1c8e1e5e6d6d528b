"""A linear support vector machine on the oriented gradients of an upright view (Dalal and Triggs 2005)."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.landing.view import View
from aerloom.tracking.features import CELL_PX, HOG_CHANNELS, describe

CELLS, MARK_PX = 8, 20
FEATURES = (HOG_CHANNELS + 1) * (CELLS - 2) ** 2 + 1
LESSON, MOST_LEARNED = 0.1, 0.3  # of a view's shortfall from the margin; of the first weights' length

_AXIS = (np.arange(CELLS * CELL_PX) - (CELLS * CELL_PX - 1) / 2) / MARK_PX
_GRID = np.dstack(np.meshgrid(_AXIS, _AXIS))


def features_of(view: View, homography: Array, variants: Array, is_light: bool = False) -> Array:
    """Return (n, FEATURES) for a mark of size 1, seen through the homography after each of (n, 3, 3) affine changes."""
    places = _GRID[:, None] @ variants[:, :2, :2].transpose(0, 2, 1) + variants[:, None, :2, 2]
    step_px = view.size_px(homography @ variants[0]) / MARK_PX
    strip = view.sample(view.to_pixels(homography, places.reshape(len(_GRID), -1, 2)), 1.4 * step_px)
    cells = describe(cv2.cvtColor(cv2.bitwise_not(strip) if is_light else strip, cv2.COLOR_GRAY2RGB))
    # The outer cells of each view see its neighbours. The channel after the gradients is the grey.
    inner = cells[: HOG_CHANNELS + 1].reshape(HOG_CHANNELS + 1, CELLS, -1, CELLS)[:, 1:-1, :, 1:-1]
    return np.column_stack(
        [inner.transpose(2, 0, 1, 3).reshape(len(variants), -1), np.ones(len(variants), np.float32)]
    )


@dataclass
class Classifier:
    trained: Array
    learned: Array

    @classmethod
    def of(cls, weights: Array) -> Classifier:
        return cls(weights, np.zeros_like(weights))

    @classmethod
    def train(cls, marks: Array, others: Array, stiffness: float) -> Classifier:
        """Minimise the squared hinge loss by Newton's method, with both classes weighing the same."""
        signed = np.vstack([marks, -others]).astype(float)
        shares = np.repeat([1 / len(marks), 1 / len(others)], [len(marks), len(others)])
        weights, short = np.zeros(FEATURES), np.ones(len(signed), bool)
        for _ in range(30):
            weighted = signed[short].T * shares[short]
            weights = np.linalg.solve(weighted @ signed[short] + stiffness * np.eye(FEATURES), weighted.sum(axis=1))
            if (short == (short := signed @ weights < 1)).all():
                break
        return cls.of(weights)

    def scores(self, features: Array) -> Array:
        return features @ (self.trained + self.learned)

    def learn(self, features: Array, is_mark: bool) -> None:
        signed = features if is_mark else -features
        self.adopt(self.learned + LESSON * max(1 - float(self.scores(signed)), 0) * signed / (signed @ signed))

    def adopt(self, learned: Array) -> None:
        """What is learned stays small beside what was trained, so that no flight can undo that."""
        self.learned = learned * min(MOST_LEARNED * math.hypot(*self.trained) / (math.hypot(*learned) + 1e-12), 1)
