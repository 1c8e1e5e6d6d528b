"""Flies ArduCopter's own simulator through landings. Unlike `land`, this arms and commands, so only a simulator."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.mavlink import Link, Message, dialect
from aerloom.geometry.rotations import body_to_ned
from aerloom.landing.lander import Lander
from aerloom.simulation.descent import FOV_DEG
from aerloom.simulation.landing_camera import TOUCHDOWN_M, Conditions, LandingCamera, Outcome, is_wrong

GUIDED, LAND = 4, 9
TRUTH_HZ = 100
M_PER_STEP = 1e-7 * math.radians(6_378_100)  # of latitude, on ArduPilot's round earth
PATIENCE_S, SILENCE_S = 120.0, 15.0


class Sitl:
    """It is also the lander's port: both share the one link."""

    def __init__(self, address: str) -> None:
        self._link, self._relay = Link.to(address, 254, dialect.MAV_COMP_ID_USER1), bytearray()
        self._address, self._heard_s = (0, 0), time.monotonic()
        self.latest: dict[str, Message] = {}
        self.parameters: dict[str, float] = {}
        self.sent: list[tuple[float, Message]] = []
        self.time_s, self._home, self._decoder = 0.0, np.zeros(3), dialect.MAVLink(None)

    def recv(self, count: int) -> bytes:
        data = bytes(self._relay)
        self._relay.clear()
        return data

    def write(self, data: bytes) -> None:
        self._link.write(data)
        messages = self._decoder.parse_buffer(data) or ()
        self.sent += [(self.time_s, each) for each in messages if each.get_type() == "LANDING_TARGET"]

    def close(self) -> None:
        pass

    def hang_up(self) -> None:
        self._link.close()

    def pump(self) -> float:
        """Read what has come, and return the simulator's time."""
        for message in self._link.receive(time.monotonic()):
            kind, sender = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
            if (
                kind == "HEARTBEAT"
                and message.autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
                and not self._address[0]
            ):
                self._address = sender
            if sender == self._address and kind != "BAD_DATA":
                self.latest[kind], self._heard_s = message, time.monotonic()
                self._relay += message.get_msgbuf()
                if kind == "ATTITUDE":
                    self.time_s = message.time_boot_ms / 1e3
                elif kind == "PARAM_VALUE":
                    self.parameters[message.param_id] = message.param_value
        if time.monotonic() - self._heard_s > SILENCE_S:
            raise InputError(f"No ArduPilot answers at {self._link.name}: {self._link.problem or 'it is silent'}.")
        return self.time_s

    def until(
        self,
        is_done: Callable[[], object],
        failure: str,
        ask: Callable[[], None] | None = None,
        wait_s: float = PATIENCE_S,
    ) -> None:
        start_s, asked_s = time.monotonic(), -math.inf
        while not is_done():
            if time.monotonic() - start_s > wait_s:
                said = f" It last said: {self.latest['STATUSTEXT'].text}" if "STATUSTEXT" in self.latest else ""
                raise InputError(f"The vehicle at {self._link.name} {failure}.{said}")
            if ask and time.monotonic() - asked_s > 1:
                asked_s = time.monotonic()
                ask()
            time.sleep(0.005)
            self.pump()
            self._relay.clear()

    @property
    def is_armed(self) -> bool:
        return bool(self.latest["HEARTBEAT"].base_mode & dialect.MAV_MODE_FLAG_SAFETY_ARMED)

    @property
    def truth(self) -> tuple[Array, Array]:
        """The camera's place from the pad, and the aircraft's angles."""
        state = self.latest["SIM_STATE"]
        north, east, up = np.array([state.lat_int, state.lon_int, state.alt]) - self._home
        east *= math.cos(math.radians(state.lat_int / 1e7))
        place = [north * M_PER_STEP, east * M_PER_STEP, -max(up, 0) - TOUCHDOWN_M]
        return np.array(place), np.array([state.roll, state.pitch, state.yaw])

    def prepare(self, conditions: Conditions) -> None:
        self._greet()
        if self.is_armed:
            raise InputError(f"The simulator at {self._link.name} is armed; land it first.")
        at_start = {"PLND_ENABLED": 1.0, "PLND_TYPE": 1.0, "PLND_LAG": min(max(conditions.latency, 0.02), 0.25)}
        if [name for name, value in at_start.items() if self._set(name, value)]:
            self._link.command(self._address, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 1)
            time.sleep(2)
            self._link.close()
            self._greet()
        self._set("SIM_WIND_SPD", conditions.gusts)
        self._set("SIM_WIND_TURB", conditions.gusts / 5)

    def take_off(self, height_m: float, aside: complex, heading_deg: float) -> None:
        """The pad is laid where the aircraft stands."""
        state = self.latest["SIM_STATE"]
        self._home = np.array([state.lat_int, state.lon_int, state.alt])
        self.set_mode(GUIDED)
        self.until(
            lambda: self.is_armed, "does not arm", lambda: self._command(dialect.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        )
        climb = dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, height_m
        self.until(lambda: -self.truth[0][2] > 0.9 * height_m, "does not take off", lambda: self._command(*climb))
        north, east, down = np.array([aside.real, aside.imag, -height_m]) - self.truth[0]
        here, only_place_and_yaw = self.latest["LOCAL_POSITION_NED"], 0b1001_1111_1000
        goal = here.x + north, here.y + east, here.z + down, *[0] * 6, math.radians(heading_deg), 0
        self._link.codec.set_position_target_local_ned_send(
            0, *self._address, dialect.MAV_FRAME_LOCAL_NED, only_place_and_yaw, *goal
        )
        start_s = self.time_s
        self.until(lambda: self.time_s - start_s > 7, "has stopped")

    def set_mode(self, mode: int) -> None:
        self._command(dialect.MAV_CMD_DO_SET_MODE, dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, mode)

    def _greet(self) -> None:
        def ask() -> None:
            self._link.codec.heartbeat_send(dialect.MAV_TYPE_GCS, dialect.MAV_AUTOPILOT_INVALID, 0, 0, 0)
            for number in (dialect.MAVLINK_MSG_ID_SIM_STATE, dialect.MAVLINK_MSG_ID_ATTITUDE) * (
                "HEARTBEAT" in self.latest
            ):
                self._link.request(self._address, number, TRUTH_HZ)

        self.latest.clear()
        self.until(lambda: "HEARTBEAT" in self.latest, "has no heartbeat", ask)
        # Only a simulator knows its own true state.
        self.until(lambda: "SIM_STATE" in self.latest, "is not simulated, so it is not flown", ask, wait_s=6)
        self._link.request(self._address, dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED, 20)

    def _set(self, name: str, value: float) -> bool:
        """Return whether it had to be changed."""
        codec, key = self._link.codec, name.encode()
        self.until(
            lambda: name in self.parameters,
            f"has no {name}",
            lambda: codec.param_request_read_send(*self._address, key, -1),
            10,
        )
        was = self.parameters[name]
        self.until(
            lambda: abs(self.parameters[name] - value) < 1e-4,
            f"does not take {name}",
            lambda: codec.param_set_send(*self._address, key, value, dialect.MAV_PARAM_TYPE_REAL32),
        )
        return was != self.parameters[name]

    def _command(self, number: int, *values: float) -> None:
        if number == dialect.MAV_CMD_COMPONENT_ARM_DISARM:
            self.set_mode(GUIDED)  # it is refused until the autopilot knows its place
            if self.latest["HEARTBEAT"].custom_mode != GUIDED:
                return
        self._link.command(self._address, number, *values)


def fly_sitl(
    address: str, conditions: Conditions, photos: Sequence[Path | None], runs: int, seed: int
) -> Iterator[Outcome]:
    sitl = Sitl(address)
    try:
        sitl.prepare(conditions)
        for run in range(runs):
            random = np.random.default_rng((seed, run))
            camera = LandingCamera(conditions, photos[run % len(photos)], random)
            aside = conditions.offset * math.sqrt(random.random()) * np.exp(2j * np.pi * random.random())
            sitl.take_off(conditions.height, complex(aside), 360 * (run + random.random()) / runs)
            yield _landed(sitl, camera, conditions)
    finally:
        sitl.hang_up()


def _landed(sitl: Sitl, camera: LandingCamera, conditions: Conditions) -> Outcome:
    notices: list[str] = []
    link, past = Link(lambda: sitl, "the simulator"), []
    sitl.sent.clear()
    lander = Lander(
        conditions.pad, conditions.pad_size, fov=FOV_DEG, connect=link, notify=notices.append, clock=sitl.pump
    )
    start_s, landing_s = sitl.pump(), None
    with closing(lander):
        while -(truth := sitl.truth)[0][2] > TOUCHDOWN_M + 0.02 and sitl.time_s - start_s < PATIENCE_S:
            past.append((sitl.time_s, *truth))
            if arrival := camera.look(*past[-1]):
                lander.update(*arrival)
            if landing_s is None and sitl.time_s - start_s > 3:  # ArduPilot needs 2 s of targets to trust them
                landing_s = sitl.time_s
                sitl.set_mode(LAND)
            while sitl.pump() == past[-1][0]:
                time.sleep(0.001)
    seconds, has_touched = sitl.time_s - start_s, sitl.time_s - start_s < PATIENCE_S
    sitl.until(lambda: not sitl.is_armed, "does not finish landing")
    wrong = _wrong_count(sitl.sent, past, sitl.parameters["PLND_LAG"])
    return Outcome(math.hypot(*sitl.truth[0][:2]) if has_touched else None, seconds, len(sitl.sent), wrong, notices)


def _wrong_count(sent: list[tuple[float, Message]], past: list[tuple[float, Array, Array]], lag_s: float) -> int:
    """Read each target as ArduPilot does, from where the aircraft truly was a lag before."""
    times_s, count = np.array([entry[0] for entry in past]), 0
    for time_s, target in sent:
        nearest = int(np.abs(times_s - time_s + lag_s).argmin())
        _, place, angles = past[nearest]
        count += is_wrong(place + body_to_ned(angles) @ [target.x, target.y, target.z], -place[2])
    return count
