"""Decides whether a measurement may go to the autopilot, and puts it as the autopilot expects it."""

import statistics
import time
from collections import deque
from collections.abc import Callable

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.mavlink import Link
from aerloom.geometry.rotations import body_to_ned
from aerloom.landing.agreement import FIRST_LATENCY_S, Agreement
from aerloom.landing.autopilot import LOST_S, Autopilot
from aerloom.landing.mount import Mount
from aerloom.landing.notices import Notices
from aerloom.landing.parameters import faults
from aerloom.landing.status import STALE_S, Verdict

HEARTBEAT_WAIT_S, PARAMETER_WAIT_S = 10.0, 1.5
MOST_LATENCY_S = 0.5
FASTEST_HZ = 50
LAGS_S, LAG_TOLERANCE_S = (0.02, 0.25), 0.04  # ArduPilot holds PLND_LAG within the first
TIMED_FROM_M = 1.5  # lower down, tilting moves the pad too little to time the camera well
SETTLING_S = 0.5  # for the telemetry that was asked for to arrive
FASTEST_TILTING = 0.6  # radians a second, above which an unknown latency would misplace the pad


class Guidance:
    def __init__(
        self,
        link: Link | str,
        system: int | None,
        mount: Mount,
        size_m: float,
        clock: Callable[[], float],
        notices: Notices,
    ) -> None:
        self._mount, self._size_m, self._clock, self._notices = mount, size_m, clock, notices
        self.autopilot = Autopilot(Link.to(link) if isinstance(link, str) else link, system, mount.is_gimbal)
        self.agreement, self._sent_s = Agreement(self.autopilot.telemetry, mount), -np.inf
        self._ages_s: deque[float] = deque(maxlen=30)

    @property
    def latency_s(self) -> float:
        """As measured; until then, as the autopilot was told if someone has set that."""
        if self.agreement.latency_s is not None:
            return self.agreement.latency_s
        return max(self._lag_s or 0, FIRST_LATENCY_S)

    @property
    def _lag_s(self) -> float | None:
        lag_s = self.autopilot.parameters.get("PLND_LAG", np.nan)
        return min(max(lag_s, LAGS_S[0]), LAGS_S[1]) if np.isfinite(lag_s) else None

    def connect(self) -> None:
        autopilot = self.autopilot
        if not self._wait(lambda: bool(autopilot.kind), HEARTBEAT_WAIT_S):
            autopilot.link.close()
            cause = autopilot.link.problem or "check the wiring, the baud rate, and that the port speaks MAVLink"
            cause = "its autopilot is of another make" if autopilot.is_foreign else cause
            raise InputError(
                f"No heartbeat of ArduPilot or PX4 came from {autopilot.link.name} in {HEARTBEAT_WAIT_S:g} s: {cause}."
            )
        self._notices.tell(f"Connected to {autopilot.kind}.")
        if not self._wait(lambda: not autopilot.unread, PARAMETER_WAIT_S):
            self._notices.tell(
                f"The autopilot did not answer for {', '.join(autopilot.unread)}; check them yourself."
            )
        self._connected_s = self._clock()
        self.poll()

    def poll(self) -> str:
        """Read the link. Returns the state that keeps anything from being sent, if there is one."""
        autopilot, now_s = self.autopilot, self._clock()
        autopilot.poll(now_s)
        wrong = faults(autopilot.kind, autopilot.parameters, bool(self._mount.offset.any()))
        others = [str(system) for system, heard_s in autopilot.others.items() if now_s - heard_s < LOST_S]
        is_lost, is_slow = not autopilot.is_alive(now_s), self.latency_s > MOST_LATENCY_S
        reasons = [
            *(fault for fault, is_dangerous in wrong if is_dangerous),
            *filter(None, [self.agreement.fault]),
            *[f"Aircraft {', '.join(others)} is on the link too; name yours with --system."] * bool(others),
            *[f"The camera's frames are more than {MOST_LATENCY_S} s late."] * is_slow,
        ]
        self._notices.stand([f"{reason} Nothing is sent." for reason in reasons])
        self._notices.stand([fault for fault, is_dangerous in wrong if not is_dangerous])
        self._notices.stand(["The link to the autopilot is lost; trying again."] * is_lost)
        self._notices.stand(["The telemetry holds NaN, and is not used."] * autopilot.telemetry.is_spoilt)
        return "no-link" if is_lost else "held" if reasons else ""

    def guide(self, seen: Array, arrived_s: float) -> Verdict:
        """Take the pad's position in the camera's axes."""
        self.autopilot.poll(self._clock())
        self.agreement.add(arrived_s, seen)
        hindrance, now_s = self.poll(), self._clock()
        hindrance = hindrance or "stale" * (now_s - arrived_s > STALE_S)  # opening the link again can take a while
        taken_s = arrived_s - self.latency_s
        relative, level, place = self._located(seen, taken_s, now_s)
        has_attitude, has_place = bool(np.isfinite(relative).all()), bool(np.isfinite(place).all())
        if now_s - self._connected_s < SETTLING_S and not (has_attitude and has_place):
            return Verdict("no-telemetry", None, None)
        if needs := self._lacking(has_attitude, has_place):
            self._notices.stand([f"Nothing is sent without the aircraft's {needs}."])
            return Verdict(hindrance or "no-telemetry", None, None)
        unchecked = "Without the aircraft's attitude and local position, the camera's mount cannot be checked."
        self._notices.stand([unchecked] * (not (has_attitude and has_place)))
        relative = relative if has_attitude else self._mount.in_body(seen)
        is_due = now_s - self._sent_s >= 0.9 / FASTEST_HZ
        if not hindrance and is_due and relative[2] > 0 and self._is_steady(taken_s):
            self.autopilot.send_target(relative, place + level, self._size_m, now_s - taken_s)
            self._sent_s = now_s
            if relative[2] > TIMED_FROM_M:
                self._advise_on_lag(self._lag_s, now_s - taken_s)
        state = hindrance or ("sending" if self._sent_s == now_s else "measured")
        return Verdict(state, relative, level if has_attitude else None)

    def _located(self, seen: Array, taken_s: float, now_s: float) -> tuple[Array, Array, Array]:
        """Return the pad in the aircraft's axes and in level ones, and the aircraft's place. NaN is unknown."""
        # ArduPilot dates every target PLND_LAG before it arrives, however old it is. So it is put as it lay then.
        telemetry, lag_s = self.autopilot.telemetry, self._lag_s
        times_s = np.array([taken_s, now_s - lag_s if lag_s else taken_s])
        attitudes, offsets = telemetry.cameras(times_s[:1], self._mount)
        level, places = attitudes[0] @ seen + offsets[0], telemetry.positions.at(times_s)
        relative = (level + np.nan_to_num(places[0] - places[1])) @ body_to_ned(telemetry.angles.at(times_s[1:]))[0]
        return relative, level, places[0]

    def _lacking(self, has_attitude: bool, has_place: bool) -> str:
        """Name the telemetry that this autopilot and mount need, unless it is there."""
        also = " and the gimbal's attitude" * self._mount.is_gimbal
        if self.autopilot.kind == "PX4" and not (has_attitude and has_place):
            return f"attitude and local position{also}"
        return f"attitude{also}" if self._mount.is_gimbal and not has_attitude else ""

    def _is_steady(self, taken_s: float) -> bool:
        if self.agreement.latency_s is not None:
            return True
        before, after = self.autopilot.telemetry.cameras(taken_s + np.array([-0.05, 0.05]), self._mount)[0][..., 2]
        return not np.linalg.norm(after - before) > 0.1 * FASTEST_TILTING

    def _advise_on_lag(self, lag_s: float | None, age_s: float) -> None:
        if not lag_s or self.agreement.latency_s is None:
            return
        self._ages_s.append(age_s)
        age_s = statistics.median(self._ages_s)  # a frame with a full search is slower
        if len(self._ages_s) == self._ages_s.maxlen and abs(min(age_s, LAGS_S[1]) - lag_s) > LAG_TOLERANCE_S:
            advice = (
                f"The latency is about {age_s:.2f} s and PLND_LAG is {lag_s:g}; over a moving pad they must agree."
            )
            self._notices.tell(advice, once="lag")

    def _wait(self, is_done: Callable[[], bool], longest_s: float) -> bool:
        start_s = self._clock()
        self.autopilot.poll(start_s)
        while not is_done() and self._clock() - start_s < longest_s:
            time.sleep(0.002)
            self.autopilot.poll(self._clock())
        return is_done()
