"""The short-term cores that need no weights: one correlation filter finds the place, and others the shape."""

import math

from aerloom.tracking.colour import Colours
from aerloom.tracking.frame import Frame
from aerloom.tracking.kernelized import KernelizedFilter
from aerloom.tracking.locator import Locator
from aerloom.tracking.pose import Pose, Sighting
from aerloom.tracking.regularised import RegularisedFilter
from aerloom.tracking.shape import STRETCH, TURN, ZOOM, ShapeFilter

AGAIN_SIDES = 0.28  # a target this far from the window's middle is dimmed by it, and gets a second look
SUPPLE_FIT, RIGID_FIT, LEAST_COLOUR_WEIGHT = 0.15, 0.45, 0.1
SPRING = 0.01  # of the way back to the first proportions, per frame


class CorrelationCore:
    def __init__(self, frame: Frame, pose: Pose, colours: Colours) -> None:
        self._locator, self._colours = Locator(frame, pose, colours, RegularisedFilter), colours
        self._zoom, self._stretch, self._turn = (
            ShapeFilter(frame, pose, colours, change) for change in (ZOOM, STRETCH, TURN)
        )
        self._ratio, self._lessons = pose.width / pose.height, 0

    def locate(self, frame: Frame, pose: Pose) -> Sighting:
        sighting = self.probe(frame, pose)
        return self.probe(frame, sighting.pose) if pose.distance(sighting.pose) > AGAIN_SIDES else sighting

    def probe(self, frame: Frame, pose: Pose) -> Sighting:
        return self._locator.find(frame, pose)

    def resize(self, frame: Frame, pose: Pose) -> Pose:
        return self._turn.refine(frame, self._zoom.refine(frame, pose))

    def follow(self, frame: Frame, sighting: Sighting, weight: float) -> Pose:
        self._lessons += 1
        other = self._turn if self._lessons % 2 else self._stretch
        pose = other.refine(frame, self._zoom.refine(frame, sighting.pose))
        # The less a target keeps its shape, the more its colours have to say.
        supple = (RIGID_FIT - self._zoom.fit) / (RIGID_FIT - SUPPLE_FIT)
        pose = self._colours.centred(frame, pose, min(max(supple, LEAST_COLOUR_WEIGHT), 1))
        self._zoom.learn(pose, weight)
        other.learn(pose, weight)
        self._locator.learn(sighting, pose, weight)
        wider = math.sqrt(self._ratio * pose.height / pose.width) ** SPRING
        return pose.resized(wider, 1 / wider)


class PlainCore:
    """The kernelized filter with an estimate of scale, and none of the additions."""

    def __init__(self, frame: Frame, pose: Pose, colours: Colours) -> None:
        self._locator = Locator(frame, pose, None, KernelizedFilter)
        self._zoom = ShapeFilter(frame, pose, None, ZOOM)

    def locate(self, frame: Frame, pose: Pose) -> Sighting:
        return self._locator.find(frame, pose)

    probe = locate

    def resize(self, frame: Frame, pose: Pose) -> Pose:
        return self._zoom.refine(frame, pose)

    def follow(self, frame: Frame, sighting: Sighting, weight: float) -> Pose:
        pose = self.resize(frame, sighting.pose)
        self._zoom.learn(pose, weight)
        self._locator.learn(sighting, pose, weight)
        return pose
