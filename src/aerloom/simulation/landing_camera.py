"""The camera of a simulated landing: not quite as its owner describes it, late, and once covered."""

import math
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.newest_frame import Arrival
from aerloom.geometry.lens import focal_of
from aerloom.geometry.rotations import body_to_ned, from_rotation_vectors
from aerloom.landing.mount import Mount
from aerloom.landing.pads import Pad
from aerloom.simulation.airfield import Airfield, Viewpoint, cloth, ground_of, printed_pad
from aerloom.simulation.descent import EXPOSURE_S, FOV_DEG, FPS, HEIGHT, WIDTH

FOCAL_ERROR, MOUNT_ERROR_DEG = 0.02, 1.0
TOUCHDOWN_M = 0.12  # the camera's height when the aircraft stands
COVERED_FROM_M = 0.7, 8.0
WRONG_M, WRONG_SHARE = 0.1, 0.06


@dataclass(frozen=True)
class Conditions:
    pad: Pad
    pad_size: float
    height: float
    offset: float
    gusts: float
    latency: float
    occlusion: float
    pad_speed: float
    mounted_yaw: float


class Outcome(NamedTuple):
    miss_m: float | None  # None if it did not land
    seconds: float
    messages: int
    wrong_messages: int
    notices: list[str]


def is_wrong(error: Array, height_m: float) -> bool:
    """Whether a target is farther from the pad's middle than the camera's own errors can explain."""
    return bool(np.linalg.norm(error) > WRONG_M + WRONG_SHARE * height_m)


class LandingCamera:
    def __init__(self, conditions: Conditions, photo: Path | None, random: np.random.Generator) -> None:
        focal_px = focal_of(FOV_DEG) * WIDTH * (1 + FOCAL_ERROR * random.choice([-1, 1]))
        self._field, self._conditions = (
            Airfield(ground_of(photo, random, False), WIDTH, HEIGHT, focal_px, random),
            conditions,
        )
        axis = random.standard_normal(3)
        askew = from_rotation_vectors(math.radians(MOUNT_ERROR_DEG) * axis / np.linalg.norm(axis))
        self._to_body = askew @ Mount.of(conditions.mounted_yaw).to_body
        self._sheet = printed_pad(conditions.pad, conditions.pad_size, False)._replace(angle=random.uniform(0, 7))
        self._cloth = cloth(random, False)._replace(side_m=2 * conditions.pad_size)
        self._covered_below_m = random.uniform(*np.minimum(COVERED_FROM_M, 0.8 * conditions.height))
        self._covered_s, self._due_s = math.inf, -math.inf
        self._last: tuple[float, Viewpoint] | None = None
        self._on_the_way: deque[Arrival] = deque()

    def look(self, time_s: float, position: Array, angles: Array, pad_place: complex = 0j) -> Arrival | None:
        """Take a picture if one is due, and return the newest that has arrived. `position` is the camera's."""
        viewpoint = Viewpoint(position, body_to_ned(angles) @ self._to_body)
        if -position[2] < self._covered_below_m:
            self._covered_s = min(self._covered_s, time_s)
        if time_s >= self._due_s - 1e-6:
            self._due_s = max(self._due_s + 1 / FPS, time_s + 0.5 / FPS) if self._last else time_s + 1 / FPS
            is_covered = 0 <= time_s - self._covered_s < self._conditions.occlusion
            things = [each._replace(place=(pad_place.real, pad_place.imag)) for each in (self._sheet, self._cloth)]
            before_s, before = self._last or (time_s - 1, viewpoint)
            smear = self._field.shift_px(before, viewpoint) * EXPOSURE_S / max(time_s - before_s, 1e-3)
            picture = self._field.photograph(viewpoint, things[: 1 + is_covered], smear)
            self._on_the_way.append(Arrival(picture, time_s + self._conditions.latency))
        self._last = time_s, viewpoint
        newest = None
        while self._on_the_way and self._on_the_way[0].time_s <= time_s + 1e-6:
            newest = self._on_the_way.popleft()
        return newest
