"""Takes a downward camera's frames one at a time, and guides an autopilot onto the pad."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import cv2

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.landing import memory as pad_memory
from aerloom.landing.follower import Follower, warm_up
from aerloom.landing.mount import Mount, pad_position
from aerloom.landing.notices import Notices
from aerloom.landing.optics import Optics
from aerloom.landing.pads import PadName, checked_size, pad_named
from aerloom.landing.status import STALE_S, LandingStatus, Verdict
from aerloom.landing.view import View
from aerloom.tracking.toning import Toner

if TYPE_CHECKING:
    from aerloom.formats.mavlink import Link
    from aerloom.landing.guidance import Guidance

DRY_RUN_FOV_DEG = 70
FROZEN_S = 1.0  # repeats are never sent, but cameras pad their rate with a few


class Lander:
    """It sends LANDING_TARGET for a pad that it measured in that very frame, and never commands the aircraft.

    Args:
        pad: h, aruco:ID, apriltag:ID, or a picture's path.
        pad_size: In metres: the ring's outer diameter, the marker's side, or the picture's longer side.
        calibration: The file of `calibrate`; or else `fov`, the degrees across the picture's long side.
        mount_yaw: Where the top of the picture points, in degrees clockwise from the nose.
        mount_tilt: Degrees forward from straight down.
        mount_offset: The camera's metres forward, right and down from the aircraft's middle.
        gimbal: Take the camera's attitude from the gimbal's messages.
        connect: The link, such as /dev/serial0,921600 or udpin:127.0.0.1:14550. Without it this is a dry run.
        system: The aircraft's MAVLink id, if there are several on the link.
        memory: A file in which what was learned of the pad is kept from flight to flight.
        notify: Told what is wrong, in a sentence. By default that is logged as a warning.
        clock: Seconds, for simulations.

    Raises:
        InputError: An option cannot be used, or no autopilot answers.
    """

    def __init__(
        self,
        pad: PadName = "h",
        pad_size: float | None = None,
        *,
        calibration: str | os.PathLike[str] | None = None,
        fov: float | None = None,
        mount_yaw: float = 0,
        mount_tilt: float = 0,
        mount_offset: Sequence[float] = (0, 0, 0),
        gimbal: bool = False,
        connect: str | Link | None = None,
        system: int | None = None,
        memory: str | os.PathLike[str] | None = None,
        notify: Callable[[str], None] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.notices = Notices(notify or logging.getLogger("aerloom").warning, clock)
        self.pad, self.size_m = pad_named(pad), checked_size(pad_size)
        if calibration is None and fov is None and connect is None:
            fov = DRY_RUN_FOV_DEG
            self.notices.tell(
                f"With no --calibration or --fov, this dry run takes {fov} degrees; heights may be far off."
            )
        self._optics = Optics.of(calibration, fov)
        self._mount, self._clock = Mount.of(mount_yaw, mount_tilt, mount_offset, gimbal), clock
        self._follower, self._toner, self._memory = Follower(self.pad), Toner(), Path(memory) if memory else None
        self._last: View | None = None
        self._changed_s = 0.0
        if self._memory:
            pad_memory.recall(self._memory, self._follower.finder)
        warm_up(self.pad)
        self.guidance: Guidance | None = None
        if connect is not None:
            from aerloom.landing import guidance  # pymavlink is an extra

            self.guidance = guidance.Guidance(connect, system, self._mount, self.size_m, clock, self.notices)
            self.guidance.connect()

    def update(self, frame: Array, arrived_s: float | None = None) -> LandingStatus:
        """Measure a frame, grey or RGB, that arrived at this time of `time.monotonic`, by default now."""
        arrived_s = self._clock() if arrived_s is None else arrived_s
        view = self._view_of(frame)
        if self._last and not cv2.norm(view.grey.pixels, self._last.grey.pixels, cv2.NORM_INF):
            self.notices.stand(
                ["The picture is frozen, so nothing is sent."] * (arrived_s - self._changed_s > FROZEN_S)
            )
            return self.idle("frozen", arrived_s)
        self._last, self._changed_s = view, arrived_s
        sight = self._follower.step(view, arrived_s)
        box = view.box(sight.homography, self.pad.outline) if sight else None
        if sight is None or sight.fit is None:
            return LandingStatus(self._hindrance() or ("uncertain" if sight else "searching"), arrived_s, box)
        if not abs(self._clock() - arrived_s) <= STALE_S:
            self.notices.stand(
                [f"Frames are over {STALE_S} s old by the time they are measured, and are not sent."]
            )
            return self.idle("stale", arrived_s)
        seen = pad_position(sight.homography, self.size_m)
        if self.guidance:
            verdict, camera_s = self.guidance.guide(seen, arrived_s), self.guidance.latency_s
        else:
            verdict, camera_s = Verdict("measured", self._mount.in_body(seen), None), 0.0
        error_m, now_s = sight.fit.error * self.size_m, self._clock()
        return LandingStatus(
            verdict.state, arrived_s, box, verdict.relative, verdict.level, error_m, now_s - arrived_s + camera_s
        )

    def idle(self, state: str = "no-camera", time_s: float | None = None) -> LandingStatus:
        """Keep the link alive while there is no frame."""
        self._hindrance()
        return LandingStatus(state, self._clock() if time_s is None else time_s)

    def close(self) -> None:
        if self.guidance:
            self.guidance.autopilot.link.close()
        if self._memory:
            pad_memory.keep(self._memory, self._follower.finder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _hindrance(self) -> str:
        return self.guidance.poll() if self.guidance else ""

    def _view_of(self, frame: Array) -> View:
        pixels = self._toner(frame)
        height, width = pixels.shape[:2]
        if self._last is None:
            return View(pixels, self._optics.lens_for(width, height))
        if (width, height) != (self._last.width, self._last.height):
            raise InputError(
                f"The camera's picture changed from {self._last.width} x {self._last.height} to {width} x {height}, "
                "so its field of view is no longer known."
            )
        return View(pixels, self._last.lens)
