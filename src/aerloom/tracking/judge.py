"""Weighs independent signs that a sighting is the target. The result is in log odds, where 0 is the border."""

import math
from typing import NamedTuple

from aerloom.tracking.colour import Colours
from aerloom.tracking.exemplars import View
from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Pose, Sighting

BIAS = 3.1
SCORE, USUAL_SCORE = 6.5, 3.5  # on logarithms: a target that never scored well is held to less
TARGET, IMPOSTOR, RECENT, COLOUR = 10.0, 6.0, 2.5, 2.0
MORE_LIKE_AN_IMPOSTOR = 15.0
AT_THE_EDGE, AT_THE_EDGE_ON_TRACK = 8.0, 2.4
KNOWN_AT_THE_EDGE, CUT_OFF = 0.6, 8.0  # a strange view there may be a part, which would be taken up at a wrong size
LEAST_IN_VIEW, OUT_OF_VIEW = 0.35, -16.0
FIRST_SCORE, SCORE_RATE, CONTRAST_RATE = 0.45, 0.2, 0.05


class Opinion(NamedTuple):
    odds: float
    sighting: Sighting
    view: View
    contrast: float


class Judge:
    def __init__(self, frame: Frame, pose: Pose, colours: Colours) -> None:
        self._colours, self._usual_score, self._usual_contrast = colours, FIRST_SCORE, colours.contrast(frame, pose)

    def weigh(self, frame: Frame, sighting: Sighting, view: View, on_track: bool) -> Opinion:
        """`on_track` says that the sighting continues a track that is known to be the target's."""
        contrast = self._colours.contrast(frame, sighting.pose)
        if frame.share_in_view(sighting.pose) < LEAST_IN_VIEW:
            return Opinion(OUT_OF_VIEW, sighting, view, contrast)
        outside = 1 - frame.share_in_view(sighting.pose.resized(1.5, 1.5))
        odds = (
            BIAS
            + sighting.odds
            + SCORE * math.log(max(sighting.score, 0.02))
            - USUAL_SCORE * math.log(self._usual_score)
            + TARGET * view.target
            - IMPOSTOR * view.impostor
            + RECENT * view.recent
            + COLOUR * min((contrast + 0.1) / (max(self._usual_contrast, 0) + 0.1), 1.2)
        )
        if on_track:
            odds -= AT_THE_EDGE_ON_TRACK * outside
        elif outside > 0.02 and view.target < KNOWN_AT_THE_EDGE:
            odds -= CUT_OFF
        else:
            odds -= AT_THE_EDGE * outside + MORE_LIKE_AN_IMPOSTOR * max(view.impostor - view.target, 0)
        return Opinion(odds, sighting, view, contrast)

    def learn(self, opinion: Opinion, weight: float) -> None:
        self._usual_score += SCORE_RATE * weight * (max(opinion.sighting.score, 0.1) - self._usual_score)
        self._usual_contrast += CONTRAST_RATE * (opinion.contrast - self._usual_contrast)
