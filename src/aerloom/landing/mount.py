"""Where the pad is, from its homography and how the camera sits on the aircraft."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.geometry.rotations import DOWNWARD_CAMERA_TO_BODY, body_to_ned, turning_onto_z


@dataclass(frozen=True)
class Mount:
    """By default the camera looks straight down, with the top of its picture to the front."""

    to_body: Array = field(default_factory=DOWNWARD_CAMERA_TO_BODY.copy)
    offset: Array = field(default_factory=lambda: np.zeros(3))  # metres forward, right and down
    yaw_deg: float = 0.0
    is_gimbal: bool = False

    @classmethod
    def of(
        cls, yaw: float = 0, tilt: float = 0, offset: Sequence[float] = (0, 0, 0), is_gimbal: bool = False
    ) -> Mount:
        """The camera is turned clockwise about its axis by `yaw`, seen from above, then tilted forward; in degrees."""
        if not (math.isfinite(yaw) and abs(tilt) <= 90):
            raise InputError("--mount-yaw and --mount-tilt are degrees, and the tilt is from -90 to 90.")
        if np.shape(offset) != (3,) or not np.abs(offset).max() <= 5:
            raise InputError("--mount-offset is three lengths in metres, up to 5: forward, right and down.")
        if is_gimbal and (yaw or tilt):
            raise InputError("A gimbal tells its own attitude, so leave out --mount-yaw and --mount-tilt.")
        turned, tilted = body_to_ned(np.radians([[0, 0, yaw], [0, tilt, 0]]))
        return cls(tilted @ turned @ DOWNWARD_CAMERA_TO_BODY, np.array(offset, float), yaw, is_gimbal)

    def in_body(self, seen: Array) -> Array:
        """Take a point from the camera's axes to the aircraft's. A gimbal is taken to look straight down."""
        return self.to_body @ seen + self.offset


def pad_position(homography: Array, size_m: float) -> Array:
    """Return the pad's middle in the camera's axes, in metres.

    Seen along the ray to its middle, one direction on the pad is never foreshortened, and its length gives the
    distance (Collins and Bartoli 2014). So a small pad's tilt, which is uncertain, plays no part.
    """
    ray = homography[:, 2] / np.linalg.norm(homography[:, 2])
    facing = turning_onto_z(ray) @ homography
    return ray * size_m / np.linalg.norm(facing[:2, :2] / facing[2, 2], 2)
