"""A stand-in for ArduPilot or PX4 in a precision landing. It speaks MAVLink bytes, and takes only what they take."""

import bisect
import math

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.mavlink import Link, Message, dialect
from aerloom.geometry.rotations import body_to_ned
from aerloom.simulation.multirotor import STEP_S, Multirotor

ORIGIN = np.array([31.0, -17.0, 0.4])  # of the pad, in the autopilot's own frame
DRIFT_M_PER_ROOT_S, ANGLE_NOISE = 0.02, math.radians(0.05)
SETTLE_S, LOST_S = 1.0, 2.0
PLACE_SHARE, SPEED_SHARE = 0.2, 0.25  # of a target's surprise; the second is per second
FAST_M_S, SLOW_M_S, SLOW_BELOW_M = 1.0, 0.3, 1.0
CONE, CONE_TIP_M = 0.25, 0.03  # it descends only within this, around the pad's middle


class Pipe:
    """One end of a link within the process."""

    def __init__(self, inbox: bytearray, outbox: bytearray) -> None:
        self._inbox, self._outbox = inbox, outbox

    @classmethod
    def pair(cls) -> tuple[Pipe, Pipe]:
        one, other = bytearray(), bytearray()
        return cls(one, other), cls(other, one)

    def recv(self, count: int) -> bytes:
        data = bytes(self._inbox[:count])
        del self._inbox[:count]
        return data

    def write(self, data: bytes) -> None:
        self._outbox += data

    def close(self) -> None:
        pass


class StandIn:
    def __init__(
        self,
        craft: Multirotor,
        link: Link,
        kind: str,
        lag_s: float,
        is_pad_moving: bool,
        random: np.random.Generator,
    ) -> None:
        self._craft, self._link, self._is_px4, self._random = craft, link, kind == "px4", random
        self._is_pad_moving, self._lag_s = is_pad_moving, min(max(lag_s, 0.02), 0.25)
        self.parameters = (
            {"RTL_PLD_MD": 2.0, "PLD_BTOUT": 5.0, "PLD_HACC_RAD": 0.2}
            if self._is_px4
            else {"PLND_ENABLED": 1.0, "PLND_TYPE": 1.0, "PLND_LAG": self._lag_s, "PLND_YAW_ALIGN": 0.0}
            | {f"PLND_CAM_POS_{axis}": 0.0 for axis in "XYZ"}
        )
        self.targets: list[Array] = []
        """Each that it took, from the true place of the pad at the start."""
        self._periods: dict[int, int] = {dialect.MAVLINK_MSG_ID_HEARTBEAT: round(1 / STEP_S)}
        self._steps, self._drift, self._angles = 0, ORIGIN.copy(), craft.angles
        self._past: list[tuple[float, Array, Array]] = []
        self._goal, self._along, self._ground_m = complex(*(craft.position + ORIGIN)[:2]), 0j, 0.0
        self._first_s = self._last_s = -math.inf

    def step(self) -> None:
        craft = self._craft
        self._drift[:2] += DRIFT_M_PER_ROOT_S * math.sqrt(STEP_S) * self._random.standard_normal(2)
        position, angles = craft.position + self._drift, craft.angles
        self._past.append((craft.time_s, position, angles))
        self.answer()
        self._report(position, angles)
        is_guided = craft.time_s - self._last_s < LOST_S and self._last_s - self._first_s > SETTLE_S
        self._along *= craft.time_s - self._last_s < LOST_S
        self._goal += STEP_S * self._along
        to_go, height_m = self._goal - complex(*position[:2]), self._ground_m - position[2]
        sinking = float(np.interp(height_m, [SLOW_BELOW_M, 2 * SLOW_BELOW_M], [SLOW_M_S, FAST_M_S]))
        craft.fly(to_go, self._along, sinking * (is_guided and abs(to_go) < CONE * height_m + CONE_TIP_M))
        self._steps, self._angles = self._steps + 1, angles

    def answer(self) -> None:
        for message in self._link.receive(self._craft.time_s):
            kind = message.get_type()
            if kind == "LANDING_TARGET":
                self._take(message)
            elif kind == "PARAM_REQUEST_READ" and message.param_id in self.parameters:
                value = self.parameters[message.param_id]
                self._link.codec.param_value_send(
                    message.param_id.encode(), value, dialect.MAV_PARAM_TYPE_REAL32, 1, 0
                )
            elif kind == "COMMAND_LONG" and message.command == dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
                self._periods[int(message.param1)] = max(round(message.param2 / 1e6 / STEP_S), 1)

    def _report(self, position: Array, angles: Array) -> None:
        due = {number for number, period in self._periods.items() if self._steps % period == 0}
        craft, codec, stamp_ms = self._craft, self._link.codec, round(1000 * self._craft.time_s) + 60_000
        if dialect.MAVLINK_MSG_ID_HEARTBEAT in due:
            make = dialect.MAV_AUTOPILOT_PX4 if self._is_px4 else dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
            codec.heartbeat_send(dialect.MAV_TYPE_QUADROTOR, make, 0, 0, dialect.MAV_STATE_ACTIVE)
        if dialect.MAVLINK_MSG_ID_ATTITUDE in due:
            noisy = angles + ANGLE_NOISE * self._random.standard_normal(3)
            codec.attitude_send(stamp_ms, *noisy, *(angles - self._angles) / STEP_S)
        if dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED in due:
            codec.local_position_ned_send(
                stamp_ms, *position, craft.speed.real, craft.speed.imag, craft.sinking_m_s
            )

    def _take(self, target: Message) -> None:
        now_s, place = self._craft.time_s, np.array([target.x, target.y, target.z])
        frame = dialect.MAV_FRAME_LOCAL_NED if self._is_px4 else dialect.MAV_FRAME_BODY_FRD
        if not (target.position_valid and target.frame == frame and (self._is_px4 or target.distance > 0)):
            return
        if not self._is_px4:
            then = bisect.bisect_left(self._past, now_s - self._lag_s - STEP_S / 2, key=lambda entry: entry[0])
            place = self._past[then][1] + body_to_ned(self._past[then][2]) @ place
        self.targets.append(place - self._drift)
        surprise = complex(*place[:2]) + self._along * self._lag_s - self._goal
        if now_s - self._last_s > LOST_S:
            self._first_s, self._goal = now_s, self._goal + surprise
        else:
            self._goal += PLACE_SHARE * surprise
            self._along += SPEED_SHARE * surprise * self._is_pad_moving
        self._last_s, self._ground_m = now_s, float(place[2])
