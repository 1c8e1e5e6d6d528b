"""Listens to an autopilot's position and heading. All that it sends are requests for those."""

import math

from aerloom.formats.mavlink import Link, Message, dialect
from aerloom.geometry.earth import EARTH_RADIUS_M

RATE_HZ, ASKING_S, STALE_S = 10, 3.0, 1.0
METRES_PER_DEGREE = math.radians(EARTH_RADIUS_M)
UNKNOWN_HEADING = 65_535


class Downlink:
    def __init__(self, address: str) -> None:
        self.link, self._asked_s = Link.to(address), -math.inf
        self._aircraft: tuple[int, int] | None = None
        self._position: tuple[float, Message] | None = None

    def telemetry(self, now_s: float) -> dict[str, float]:
        """Return what `LiveMosaic.add` takes; nothing if the last position is old or no fix."""
        for message in self.link.receive(now_s):
            sender, kind = (message.get_srcSystem(), message.get_srcComponent()), message.get_type()
            if kind == "HEARTBEAT" and message.autopilot != dialect.MAV_AUTOPILOT_INVALID:
                self._aircraft = self._aircraft or sender
            elif kind == "GLOBAL_POSITION_INT" and sender[0] == (self._aircraft or sender)[0]:
                self._position = now_s, message
        if self._position and now_s - self._position[0] < STALE_S:
            return _carried_on(self._position[1], now_s - self._position[0])
        if now_s - self._asked_s > ASKING_S:
            self._asked_s = now_s
            self.link.codec.heartbeat_send(
                dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_AUTOPILOT_INVALID, 0, 0, dialect.MAV_STATE_ACTIVE
            )
            if self._aircraft:
                self.link.request(self._aircraft, dialect.MAVLINK_MSG_ID_GLOBAL_POSITION_INT, RATE_HZ)
        return {}


def _carried_on(message: Message, age_s: float) -> dict[str, float]:
    if message.lat == message.lon == 0:
        return {}
    latitude, step = message.lat / 1e7, age_s / 100 / METRES_PER_DEGREE
    place = {
        "latitude": latitude + message.vx * step,
        "longitude": message.lon / 1e7 + message.vy * step / math.cos(math.radians(latitude)),
        "altitude": message.alt / 1000,
        "height": message.relative_alt / 1000,
    }
    return place if message.hdg == UNKNOWN_HEADING else place | {"yaw": message.hdg / 100}
