"""The autopilot at the other end of a link.

All that is ever sent to it is here: a heartbeat, requests for parameters and telemetry, and the landing target.
"""

import math
import time
from collections import defaultdict

from aerloom.arrays import Array
from aerloom.formats.mavlink import Link, Message, dialect
from aerloom.landing.parameters import RULES
from aerloom.landing.telemetry import Clock, Telemetry

KINDS = {dialect.MAV_AUTOPILOT_ARDUPILOTMEGA: "ArduPilot", dialect.MAV_AUTOPILOT_PX4: "PX4"}
ATTITUDE_HZ, POSITION_HZ, GIMBAL_HZ = 50, 20, 20
HEARTBEAT_S, LOST_S = 1.0, 3.0
MOST_ASKINGS = 5


class Autopilot:
    def __init__(self, link: Link, system: int | None, has_gimbal: bool) -> None:
        """`system` is its MAVLink id, should there be several on the link."""
        self.link, self._system, self._has_gimbal = link, system, has_gimbal
        self.kind, self.telemetry = "", Telemetry()
        self.parameters: dict[str, float] = {}
        self.others: dict[int, float] = {}
        """When each other aircraft was last heard."""
        self.is_foreign = False
        """Whether an autopilot of another make was heard."""
        self._address, self._clocks = (0, 0), defaultdict[int, Clock](Clock)
        self._heard_s = self._greeted_s = -math.inf
        self._askings = 0

    def is_alive(self, now_s: float) -> bool:
        return now_s - self._heard_s < LOST_S and self.link.is_open

    @property
    def unread(self) -> list[str]:
        return [name for name in RULES.get(self.kind, ()) if name not in self.parameters]

    def poll(self, now_s: float) -> None:
        for message in self.link.receive(now_s):
            if message.get_type() == "HEARTBEAT":
                self._hear(message, now_s)
            elif self.kind and message.get_srcSystem() == self._address[0]:
                self._read(message, now_s)
        if now_s - self._greeted_s >= HEARTBEAT_S:
            self._greeted_s = now_s
            kind, state = dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_STATE_ACTIVE
            self.link.codec.heartbeat_send(kind, dialect.MAV_AUTOPILOT_INVALID, 0, 0, state)
            if self.is_alive(now_s):
                self._ask(now_s)

    def send_target(self, relative: Array, absolute: Array | None, size_m: float, age_s: float) -> None:
        """`relative` is forward, right and down from the aircraft; `absolute` is in its local north, east and down.

        ArduPilot takes only the first, and divides it by `distance`. PX4 takes only the second.
        """
        forward, right, down = relative.tolist()
        distance = math.hypot(forward, right, down)
        is_px4 = self.kind == "PX4"
        place = absolute if is_px4 else relative
        assert place is not None
        self.link.codec.landing_target_send(
            time_usec=round((time.time() - age_s) * 1e6),
            target_num=0,
            frame=dialect.MAV_FRAME_LOCAL_NED if is_px4 else dialect.MAV_FRAME_BODY_FRD,
            angle_x=math.atan2(right, down),
            angle_y=math.atan2(-forward, down),
            distance=distance,
            **dict.fromkeys(("size_x", "size_y"), 2 * math.atan2(size_m / 2, distance)),
            **dict(zip("xyz", place.tolist(), strict=True)),
            q=(1, 0, 0, 0),
            type=dialect.LANDING_TARGET_TYPE_VISION_FIDUCIAL,
            position_valid=1,
        )

    def _hear(self, heartbeat: Message, now_s: float) -> None:
        address = heartbeat.get_srcSystem(), heartbeat.get_srcComponent()
        is_aircraft = heartbeat.type not in (
            dialect.MAV_TYPE_GCS,
            dialect.MAV_TYPE_ANTENNA_TRACKER,
            dialect.MAV_TYPE_GIMBAL,
        )
        if (
            heartbeat.autopilot == dialect.MAV_AUTOPILOT_INVALID
            or not is_aircraft
            or self._system not in (None, address[0])
        ):
            return
        if heartbeat.autopilot not in KINDS:
            self.is_foreign = True
        elif self.kind and address[0] != self._address[0]:
            self.others[address[0]] = now_s
        elif not self.kind or address == self._address:
            if now_s - self._heard_s >= LOST_S:  # it may have restarted, with other parameters
                self.parameters, self._askings, self._greeted_s = {}, 0, -math.inf
            self.kind, self._address, self._heard_s = KINDS[heartbeat.autopilot], address, now_s
            self.link.codec.srcSystem = address[0]

    def _ask(self, now_s: float) -> None:
        self._askings += 1
        for name in self.unread if self._askings <= MOST_ASKINGS else ():
            self.link.codec.param_request_read_send(*self._address, name.encode(), -1)
        streams = [
            (self.telemetry.angles, dialect.MAVLINK_MSG_ID_ATTITUDE, ATTITUDE_HZ),
            (self.telemetry.positions, dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED, POSITION_HZ),
            (self.telemetry.gimbal, dialect.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS, GIMBAL_HZ),
        ]
        for series, number, rate_hz in streams[: 2 + self._has_gimbal]:
            if series.count_since(now_s - 1) < rate_hz / 2:
                self.link.request(self._address, number, rate_hz)

    def _read(self, message: Message, now_s: float) -> None:
        def time_s() -> float:
            return self._clocks[message.get_srcComponent()].local_s(message.time_boot_ms / 1e3, now_s)

        kind = message.get_type()
        if kind == "GIMBAL_DEVICE_ATTITUDE_STATUS" and self._has_gimbal:
            self.telemetry.add_gimbal(time_s(), message.q, _follows_heading(message.flags))
        elif message.get_srcComponent() != self._address[1]:
            return
        elif kind == "ATTITUDE":
            rates = [message.rollspeed, message.pitchspeed, message.yawspeed]
            self.telemetry.add_attitude(time_s(), [message.roll, message.pitch, message.yaw], rates)
        elif kind == "LOCAL_POSITION_NED":
            self.telemetry.positions.add(
                time_s(), [message.x, message.y, message.z], [message.vx, message.vy, message.vz]
            )
        elif kind == "PARAM_VALUE" and message.param_id in RULES[self.kind]:
            self.parameters[message.param_id] = message.param_value


def _follows_heading(flags: int) -> bool:
    """Older gimbals set neither of the frame's flags, and only say whether their yaw is locked."""
    to_north = dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME | dialect.GIMBAL_DEVICE_FLAGS_YAW_LOCK
    return bool(flags & dialect.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME or not flags & to_north)
