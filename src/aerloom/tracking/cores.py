"""The slot for the short-term core, which follows the target from one frame to the next."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

from aerloom.errors import InputError
from aerloom.tracking.colour import Colours
from aerloom.tracking.correlation import CorrelationCore, PlainCore
from aerloom.tracking.frame import Frame
from aerloom.tracking.nano import NanoCore, Networks
from aerloom.tracking.pose import Pose, Sighting


class Core(Protocol):
    def locate(self, frame: Frame, pose: Pose) -> Sighting:
        """Return the best place around where the target last was. It is called once a frame at most."""

    def probe(self, frame: Frame, pose: Pose) -> Sighting:
        """The same for a place that is only a guess, and cheaply."""

    def resize(self, frame: Frame, pose: Pose) -> Pose:
        """Return a better size and turn for a guess."""

    def follow(self, frame: Frame, sighting: Sighting, weight: float) -> Pose:
        """Learn from a sighting, with a weight that is 1 for a frame's worth, and return its refined pose."""


MakeCore = Callable[[Frame, Pose, Colours], Core]
WITHOUT_WEIGHTS: dict[str, MakeCore] = {"kcf": CorrelationCore, "plain-kcf": PlainCore}


def core_named(name: str, weights: str | os.PathLike[str] | None) -> MakeCore:
    name = str(name).lower()
    if name == "nano":
        if weights is None:
            raise InputError("The core nano needs weights: the folder with NanoTrack's two ONNX files.")
        return partial(NanoCore, Networks(Path(weights).expanduser()))
    if name not in WITHOUT_WEIGHTS:
        raise InputError(f"There is no core named {name}; choose from {', '.join(WITHOUT_WEIGHTS)}, nano.")
    if weights is not None:
        raise InputError(f"The core {name} takes no weights; they are for the core nano.")
    return WITHOUT_WEIGHTS[name]
