"""What became of one frame of a landing."""

from dataclasses import dataclass
from typing import NamedTuple

from aerloom.arrays import Array
from aerloom.tracking.pose import Box

STALE_S = 0.25  # from a frame's arrival
STATES = {
    "sending": "measured and sent",
    "measured": "the pad's place was known, but not sent",
    "uncertain": "followed by the tracker, but not measured",
    "searching": "no pad in view",
    "stale": "the frame was too old",
    "frozen": "the frame was the last one again",
    "no-camera": "no frame came",
    "no-link": "the autopilot was silent",
    "no-telemetry": "an attitude or position that is needed was missing",
    "held": "held back for safety; a notice says why",
}


class Verdict(NamedTuple):
    state: str
    relative: Array | None  # the pad, forward, right and down from the aircraft
    level: Array | None  # the same in north, east and down


@dataclass(frozen=True)
class LandingStatus:
    state: str
    """One of `STATES`."""
    time_s: float
    """When the frame arrived."""
    box: Box | None = None
    position: Array | None = None
    """The pad's middle, in metres forward, right and down from the aircraft."""
    offset: Array | None = None
    """The same in north, east and down, if the aircraft's attitude is known."""
    error_m: float | None = None
    """What the picture's noise alone leaves uncertain of the middle."""
    latency_s: float | None = None
    """From the frame's arrival to here, and on a link from its exposure."""

    def __str__(self) -> str:
        parts = [self.state]
        if self.position is not None:
            parts.append("pad {:+.2f} m forward, {:+.2f} m right, {:.2f} m down".format(*self.position))
        if self.latency_s is not None:
            parts.append(f"latency {1000 * self.latency_s:.0f} ms")
        return ", ".join(parts)
