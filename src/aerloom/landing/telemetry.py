"""The last seconds of an aircraft's attitude and position, on the local clock."""

import math
from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from aerloom.arrays import Array
from aerloom.geometry.rotations import FORWARD_CAMERA_TO_BODY, body_to_ned
from aerloom.landing.mount import Mount

KEPT = 400
LONGEST_GAP_S = 0.3  # between two samples, or past the last
CLOCK_DRIFT = 2e-3


class Clock:
    """Dates a sender's messages by its own stamps, so that the link's jitter drops out."""

    def __init__(self) -> None:
        self._offset_s, self._stamp_s = math.inf, 0.0

    def local_s(self, stamp_s: float, now_s: float) -> float:
        if stamp_s < self._stamp_s - 1 or not stamp_s:  # the sender restarted, or keeps no time
            self._offset_s = math.inf
        self._offset_s = min(self._offset_s + CLOCK_DRIFT * max(stamp_s - self._stamp_s, 0), now_s - stamp_s)
        self._stamp_s = stamp_s
        return stamp_s + self._offset_s


class Series:
    def __init__(self, width: int) -> None:
        self._rows: deque[list[float]] = deque(maxlen=KEPT)
        self._table: Array | None = None
        self._rates = np.zeros(width)
        self.is_spoilt = False
        """Whether the last sample was not a number."""

    @property
    def last(self) -> list[float] | None:
        return self._rows[-1][1:] if self._rows else None

    def add(self, time_s: float, values: list[float], rates: list[float]) -> None:
        self._table, self.is_spoilt = None, not math.isfinite(sum(values) + sum(rates))
        if self.is_spoilt:
            self._rows.clear()
            return
        while self._rows and self._rows[-1][0] >= time_s:
            self._rows.pop()
        self._rows.append([time_s, *values])
        self._rates[:] = rates

    def count_since(self, time_s: float) -> int:
        return sum(row[0] > time_s for row in self._rows)

    def at(self, times_s: Array) -> Array:
        """Return (..., width), with NaN where no sample is near."""
        if not self._rows:
            return np.full((*times_s.shape, len(self._rates)), np.nan)
        if self._table is None:
            ahead = np.array(self._rows[-1]) + LONGEST_GAP_S * 0.999 * np.append(1, self._rates)
            self._table = np.vstack([self._rows, ahead])
        after = np.searchsorted(self._table[:, 0], times_s).clip(1, len(self._table) - 1)
        first, second = self._table[after - 1], self._table[after]
        gaps = second[..., :1] - first[..., :1]
        share = (times_s[..., None] - first[..., :1]) / gaps
        values = (first + share * (second - first))[..., 1:]
        return np.where((share >= 0) & (share <= 1) & (gaps <= LONGEST_GAP_S), values, np.nan)


class Telemetry:
    def __init__(self) -> None:
        self.angles, self.positions, self.gimbal = Series(3), Series(3), Series(4)
        self._gimbal_follows_heading = True

    @property
    def is_spoilt(self) -> bool:
        return self.angles.is_spoilt or self.positions.is_spoilt or self.gimbal.is_spoilt

    def add_attitude(self, time_s: float, angles: list[float], body_rates: list[float]) -> None:
        (roll, pitch, yaw), (rolling, pitching, yawing) = angles, body_rates
        if math.isfinite(roll + pitch + yaw):
            turning = (pitching * math.sin(roll) + yawing * math.cos(roll)) / max(math.cos(pitch), 0.1)
            pitching = pitching * math.cos(roll) - yawing * math.sin(roll)
            body_rates = [rolling + turning * math.sin(pitch), pitching, turning]
            if last := self.angles.last:
                yaw = last[2] + math.remainder(yaw - last[2], math.tau)
        self.angles.add(time_s, [roll, pitch, yaw], body_rates)

    def add_gimbal(self, time_s: float, quaternion: list[float], follows_heading: bool) -> None:
        """The quaternion, w first, is against the horizon, and against north or the aircraft's heading."""
        self._gimbal_follows_heading = follows_heading
        sign = -1 if np.dot(self.gimbal.last or quaternion, quaternion) < 0 else 1
        is_unit = abs(math.hypot(*quaternion) - 1) < 0.1
        self.gimbal.add(time_s, [sign * part if is_unit else math.nan for part in quaternion], [0.0] * 4)

    def cameras(self, times_s: Array, mount: Mount) -> tuple[Array, Array]:
        """Return the camera's attitudes, and its places from the aircraft's middle, in north, east and down."""
        angles = self.angles.at(times_s)
        bodies = body_to_ned(angles)
        if not mount.is_gimbal:
            return bodies @ mount.to_body, bodies @ mount.offset
        quaternions = self.gimbal.at(times_s)
        gimbals = Rotation.from_quat(
            np.nan_to_num(quaternions, nan=1).reshape(-1, 4), scalar_first=True
        ).as_matrix()
        headings = body_to_ned(
            angles * [0, 0, self._gimbal_follows_heading] + 0 * quaternions[..., :3]
        )  # keeps NaN
        return headings @ gimbals.reshape(bodies.shape) @ FORWARD_CAMERA_TO_BODY, bodies @ mount.offset
