"""TLD's cascade (Kalal et al. 2012), which finds the target in any part of a frame."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.tracking.colour import Colours
from aerloom.tracking.exemplars import Exemplars, View
from aerloom.tracking.ferns import MARGIN_PX, REJECTED, WINDOW_PX, Ferns
from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Pose
from aerloom.tracking.sweep import Piece

PEAKS, VIEWS = 4, 6  # how many windows of a piece pass the ferns, and how many of a frame's reach the last stage
COLOUR_VOTE = 3.0
LEAST_VOTE = 0.0
_CENTRES = np.s_[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]


class Windows(NamedTuple):
    patch: Array
    grey: Array
    variances: Array

    @classmethod
    def of(cls, frame: Frame, middle: Pose, shape: tuple[int, int]) -> Windows:
        upright = Pose(middle.x, middle.y, middle.side, middle.side)
        patch = frame.patch(upright, (WINDOW_PX, WINDOW_PX), (shape[0] + 2 * MARGIN_PX, shape[1] + 2 * MARGIN_PX))
        grey, size = cv2.GaussianBlur(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY), (3, 3), 0), (WINDOW_PX, WINDOW_PX)
        variances = cv2.sqrBoxFilter(grey, cv2.CV_32F, size) - cv2.boxFilter(grey, cv2.CV_32F, size) ** 2
        return cls(patch, grey, variances[_CENTRES])


class Candidate(NamedTuple):
    pose: Pose
    vote: float


class Detector:
    def __init__(self, colours: Colours) -> None:
        self.ferns, self.exemplars, self._colours = Ferns(), Exemplars(), colours

    def detect(self, frame: Frame, pieces: Iterable[Piece]) -> View | None:
        """Return the best view whose nearest neighbour is one of the target."""
        candidates = [
            candidate
            for piece in pieces
            for candidate in self.candidates(piece, Windows.of(frame, piece.middle, piece.shape))
        ]
        return next((view for view in self.ranked(frame, candidates) if view.target > view.impostor), None)

    def ranked(self, frame: Frame, candidates: list[Candidate]) -> list[View]:
        best = sorted(candidates, key=lambda candidate: -candidate.vote)[:VIEWS]
        views = [self.exemplars.view(frame, candidate.pose) for candidate in best]
        return sorted(views, key=lambda view: view.impostor - view.target)

    def candidates(self, piece: Piece, windows: Windows) -> list[Candidate]:
        like = self._colours.likeness_of(windows.patch)
        contrast = cv2.blur(like, (WINDOW_PX - 2,) * 2) - cv2.blur(like, (2 * WINDOW_PX - 1,) * 2)
        colour_votes, step, reach = COLOUR_VOTE * contrast[_CENTRES], piece.middle.side / WINDOW_PX, WINDOW_PX // 2
        found = []
        for turn in piece.turns:
            pose = piece.middle.resized(1, 1, turn)
            votes = self.ferns.votes(self.ferns.codes(windows.grey, pose), windows.variances) + colour_votes
            for _ in range(PEAKS):
                _, vote, _, (x, y) = cv2.minMaxLoc(votes)
                if vote < LEAST_VOTE:
                    break
                right, down = (x - (piece.shape[1] - 1) / 2) * step, (y - (piece.shape[0] - 1) / 2) * step
                found.append(Candidate(pose._replace(x=pose.x + right, y=pose.y + down), vote))
                votes[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1] = REJECTED
        return found
