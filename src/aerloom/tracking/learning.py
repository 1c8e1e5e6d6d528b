"""P-N learning (Kalal et al. 2012): a trusted track corrects the detector's two kinds of error.

The P-expert knows that the target lies on its track, and teaches the views there that the detector would miss.
The N-expert knows that it is in one place only, and teaches that what was detected elsewhere is not it.
"""

from itertools import islice

import cv2

from aerloom.tracking.detector import Detector, Windows
from aerloom.tracking.exemplars import View
from aerloom.tracking.ferns import FERNS
from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Pose
from aerloom.tracking.sweep import everywhere

KNOWN = 0.88
FERNS_EVERY, SEARCH_EVERY = 5, 12
ELSEWHERE_SIDES = 0.9
FIRST_SEARCHES = 4
RECALL_PX, RECALL_REACH_PX = 12, 80


class Learner:
    def __init__(self, detector: Detector, frame: Frame, pose: Pose) -> None:
        self._detector, self._lessons, self._searches = detector, 0, 0
        for variant in (pose, *(pose.resized(zoom, zoom, turn) for zoom in (0.88, 1.12) for turn in (-0.15, 0.15))):
            self._teach_ferns(frame, variant)
        first = detector.exemplars.view(frame, pose)
        detector.exemplars.add(first, is_target=True)
        detector.exemplars.note_recent(first, 1.0)
        for _ in range(FIRST_SEARCHES):
            self._search_elsewhere(frame, pose)

    def learn(self, frame: Frame, view: View) -> None:
        self._lessons += 1
        if view.target < KNOWN:
            self._detector.exemplars.add(view, is_target=True)
        if self._lessons % FERNS_EVERY == 0:
            self._teach_ferns(frame, view.pose)
        if self._lessons % SEARCH_EVERY == 1:
            self._search_elsewhere(frame, view.pose)

    def recall(self, frame: Frame, suspect: View) -> bool:
        """Look for a suspect in an earlier frame, away from where the target was, and learn it if it was there.

        Returns whether it was.
        """
        past, target = self._past
        pose = suspect.pose
        size = max(round(RECALL_PX * pose.width / pose.side), 3), max(round(RECALL_PX * pose.height / pose.side), 3)
        reach = min(RECALL_REACH_PX, int(max(past.width, past.height) / pose.side * RECALL_PX / 2))
        middle = pose if reach == RECALL_REACH_PX else pose._replace(x=past.width / 2, y=past.height / 2)
        template = cv2.cvtColor(frame.patch(pose, size, size[::-1]), cv2.COLOR_RGB2GRAY)
        area = cv2.cvtColor(
            past.patch(middle, size, (size[1] + 2 * reach, size[0] + 2 * reach)), cv2.COLOR_RGB2GRAY
        )
        misfit = cv2.matchTemplate(area, template, cv2.TM_SQDIFF)
        right, down = middle.offset_of(target)
        radius = ELSEWHERE_SIDES * RECALL_PX * max(1, target.side / pose.side)
        cv2.circle(
            misfit,
            (round(reach + right * size[0]), round(reach + down * size[1])),
            round(radius),
            [1e12],
            cv2.FILLED,
        )
        least, _, (x, y), _ = cv2.minMaxLoc(misfit)
        exemplars = self._detector.exemplars
        double = exemplars.view(past, middle.moved((x - reach) / size[0], (y - reach) / size[1]))
        was_there = least < 1e12 and double.features @ suspect.features > max(
            suspect.impostor, suspect.target - 0.1
        )
        if was_there:
            exemplars.add(double, is_target=False)
        return bool(was_there)

    def _teach_ferns(self, frame: Frame, pose: Pose) -> None:
        windows, ferns = Windows.of(frame, pose, (2, 2)), self._detector.ferns
        ferns.learn_target(ferns.codes(windows.grey, pose).reshape(FERNS, -1), float(windows.variances.mean()))

    def _search_elsewhere(self, frame: Frame, pose: Pose) -> None:
        detector = self._detector
        piece = next(islice(everywhere(frame, pose, turned=False), self._searches % 24, None))
        self._searches += 1
        self._past = frame.copy(), pose
        windows = Windows.of(frame, piece.middle, piece.shape)
        false = [
            candidate
            for candidate in detector.candidates(piece, windows)
            if min(pose.distance(candidate.pose), candidate.pose.distance(pose)) > ELSEWHERE_SIDES
        ]
        for view in detector.ranked(frame, false):
            if view.impostor < min(KNOWN, view.target + 0.1):
                detector.exemplars.add(view, is_target=False)
        # The few windows on the target are lost among these.
        detector.ferns.learn_background(detector.ferns.codes(windows.grey, pose)[:, ::5, ::5].reshape(FERNS, -1))
