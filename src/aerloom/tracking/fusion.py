"""The rule that fuses the core and the detector into one verdict per frame."""

import math
from collections.abc import Iterator

from aerloom.runtime.limits import MIN_TARGET_PX
from aerloom.tracking.camera_motion import CameraMotion
from aerloom.tracking.colour import Colours
from aerloom.tracking.cores import MakeCore
from aerloom.tracking.detector import Detector
from aerloom.tracking.frame import Frame
from aerloom.tracking.judge import Judge, Opinion
from aerloom.tracking.learning import Learner
from aerloom.tracking.pose import Pose, Sighting
from aerloom.tracking.sweep import Piece, everywhere, nearby

# In the judge's log odds.
LEARN_FROM, SURE, SEARCH_BELOW = -1.5, 2.5, 4.0
REGAIN_NEAR, REGAIN_FAR, REGAIN_TURNED = 2.0, 3.4, 1.0
BETTER = 4.0  # than the track, to leave it
HOPE = 4.5  # a lead that misses by less gets another look in the next frame
JUMP = 2.0  # what a leap of one side costs
AT_EASE = 9.0  # from here on, every other lesson is spared
PATIENCE = 7.0  # the odds against that add up to an absence

FAR_SIDES, JOLT_SIDES = 4.0, 0.4
PROOF = 0.75  # the likeness to a known view that proves a regained track to be the target's
TWIN = 0.8  # the likeness to a known impostor that rules a lead out
WEAK_EVERY, UNPROVEN_EVERY = 2, 6  # frames between searches beside such a track
TAUGHT_EVERY = 10
STEADY = 0.008  # a change of size that is none
BREAK, KNOWN = 0.45, 0.65  # a view less like the last few, and like any, may be of something that came in front
WHOLE = 0.6  # the share in view from which a target is learned


class Fusion:
    def __init__(self, frame: Frame, pose: Pose, make_core: MakeCore) -> None:
        self._colours = Colours(frame, pose)
        self._core, self._detector = make_core(frame, pose, self._colours), Detector(self._colours)
        self._learner, self._judge = Learner(self._detector, frame, pose), Judge(frame, pose, self._colours)
        self._camera = CameraMotion(frame)
        self._pose, self._velocity = pose, (0.0, 0.0)
        self._count, self._doubt, self._absent, self._proven = 0, 0.0, False, True
        self._sweeps: tuple[Iterator[Piece], ...] = ()
        self._lead: Pose | None = None
        self._may_rest, self._owed, self._turning = False, 0.0, 0.0
        self.confidence = 1.0

    @property
    def state(self) -> str:
        return "absent" if self._absent else "uncertain" if self._doubt > 0 else "tracking"

    def step(self, frame: Frame) -> Pose | None:
        self._count += 1
        self._camera.see(frame)
        own = None if self._absent else self._followed(frame)
        best = own
        if own is None or self._is_search_due(own.odds):
            rival = self._searched(frame)
            if rival and (own is None or self._outdoes(rival, own)):
                best = rival
        elif self._proven and own.odds >= SEARCH_BELOW:
            self._sweeps, self._lead = (), None
        if best:
            self._doubt = PATIENCE / 2 if self._absent else max(self._doubt - best.odds, 0)
            self._absent = self._doubt > PATIENCE
        if best is None or self._absent:
            self._proven, self.confidence = False, 0.0
            return None
        self.confidence = 1 / (1 + math.exp((self._doubt / 2 - best.odds) / 2))
        self._accept(frame, best, is_continued=best is own)
        return self._pose

    def teach(self, frame: Frame, pose: Pose) -> None:
        """Take the target's place in a frame from one who knows it, instead of a `step`."""
        self._count += 1
        self._camera.see(frame)
        self._doubt, self._absent, self._proven, self._sweeps, self._lead = 0.0, False, True, (), None
        if self._count % TAUGHT_EVERY == 0:
            known = self._weighed(frame, self._core.probe(frame, pose)._replace(pose=pose))
            self._accept(frame, known._replace(odds=2 * SURE), is_continued=True)
        self._pose, self._velocity = pose, (0.0, 0.0)

    def _is_search_due(self, odds: float) -> bool:
        if odds < SEARCH_BELOW:
            return odds < 0 or self._count % WEAK_EVERY == 0
        return not self._proven and self._count % UNPROVEN_EVERY == 0

    def _followed(self, frame: Frame) -> Opinion:
        expected = self._pose._replace(x=self._pose.x + self._velocity[0], y=self._pose.y + self._velocity[1])
        own = self._continuing(frame, self._core.locate(frame, self._pose), expected)
        if own.odds < SURE and self._pose.distance(carried := self._camera.carried(self._pose)) > JOLT_SIDES:
            own = max(own, self._continuing(frame, self._core.probe(frame, carried), carried), key=lambda o: o.odds)
        if (own.odds < SURE or not self._proven) and self._count % 4 == 1 and self._learner.recall(frame, own.view):
            own = self._continuing(frame, own.sighting, expected)
        return own

    def _continuing(self, frame: Frame, sighting: Sighting, expected: Pose) -> Opinion:
        opinion = self._weighed(frame, sighting, on_track=self._proven)
        return opinion._replace(odds=opinion.odds - JUMP * min(expected.distance(sighting.pose), 1))

    def _weighed(self, frame: Frame, sighting: Sighting, on_track: bool = False) -> Opinion:
        return self._judge.weigh(frame, sighting, self._detector.exemplars.view(frame, sighting.pose), on_track)

    def _searched(self, frame: Frame) -> Opinion | None:
        """Search the next pieces of the frame, and return a sighting that is good enough to take up."""
        self._sweeps = self._sweeps or (nearby(frame, self._pose), everywhere(frame, self._pose))
        places = [self._core.resize(frame, self._lead)] if self._lead else []
        if self._absent:
            places.append(self._pose)
        sightings = [self._core.locate(frame, places.pop(0))] if self._absent else []
        if view := self._detector.detect(frame, [next(sweep) for sweep in self._sweeps]):
            places.append(view.pose)
        sightings += [self._core.probe(frame, pose) for pose in places]
        top = max((self._weighed(frame, sighting) for sighting in sightings), key=self._margin, default=None)
        if top and self._margin(top) > 0 and self._learner.recall(frame, top.view):
            top = self._weighed(frame, top.sighting)
        if top is None or self._margin(top) < -HOPE or top.view.impostor > max(TWIN, top.view.target - 0.05):
            self._lead = None
            return None
        self._lead = top.sighting.pose
        return top if self._margin(top) > 0 else None

    def _margin(self, opinion: Opinion) -> float:
        pose = opinion.sighting.pose
        far = min(self._pose.distance(pose) / FAR_SIDES, 1)
        turned = (1 - math.cos(pose.angle - self._pose.angle)) / 2
        return opinion.odds - (REGAIN_NEAR + far * (REGAIN_FAR - REGAIN_NEAR) + turned * REGAIN_TURNED)

    def _outdoes(self, rival: Opinion, own: Opinion) -> bool:
        is_better_known = not self._proven and rival.view.target > max(PROOF, own.view.target + 0.15)
        return rival.odds > own.odds + BETTER or is_better_known

    def _accept(self, frame: Frame, opinion: Opinion, is_continued: bool) -> None:
        pose, odds = opinion.sighting.pose, opinion.odds
        is_unbroken = self._proven and is_continued and (opinion.view.recent > BREAK or opinion.view.target > KNOWN)
        self._proven = is_unbroken or (opinion.view.target > PROOF and odds > SURE)
        if not is_continued or self._count % 30 == 0:  # the sweeps are laid around a pose that is now outdated
            self._sweeps, self._lead = (), None
        if odds > LEARN_FROM:
            weight = min((odds - LEARN_FROM) / (SURE - LEARN_FROM), 1)
            self._detector.exemplars.note_recent(opinion.view, weight)
            if frame.share_in_view(pose) > WHOLE:
                pose = self._learned(frame, opinion, weight)
        (right, down), last = self._velocity, self._pose
        moving = (right + pose.x - last.x) / 2, (down + pose.y - last.y) / 2
        self._velocity = moving if is_continued and odds > 0 else (0.0, 0.0)
        self._pose = pose._replace(
            width=min(max(pose.width, MIN_TARGET_PX), 2 * frame.width),
            height=min(max(pose.height, MIN_TARGET_PX), 2 * frame.height),
        )

    def _learned(self, frame: Frame, opinion: Opinion, weight: float) -> Pose:
        """A target that keeps its look, size and turn gets a double lesson in every other frame."""
        if self._may_rest and opinion.odds > AT_EASE:
            self._may_rest, self._owed = False, weight
            return opinion.sighting.pose
        weight, self._owed = weight + self._owed, 0.0
        was, pose = opinion.sighting.pose, self._core.follow(frame, opinion.sighting, weight)
        self._turning = max(abs(pose.angle - was.angle), self._turning / 2)  # it is not measured in every lesson
        change = max(abs(pose.width / was.width - 1), abs(pose.height / was.height - 1), self._turning / 3)
        self._may_rest = change < STEADY
        self._colours.learn(frame, pose, weight)
        self._judge.learn(opinion, weight)
        if opinion.odds > SURE and self._proven:
            self._learner.learn(frame, opinion.view)
        return pose
