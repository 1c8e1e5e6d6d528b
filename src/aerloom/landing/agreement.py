"""Compares the pad's motion in the picture with the aircraft's own.

Seen through the right mount, at the right latency, a pad lies still or moves steadily, whatever the aircraft does.
If it only does so through a turned or mirrored mount, following it would carry the aircraft away.
"""

from collections import deque

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.peaks import vertex
from aerloom.landing.mount import Mount
from aerloom.landing.telemetry import Telemetry

WINDOW_S, SHORTEST_S, FEWEST, SAMPLE_EVERY_S, CHECK_EVERY_S = 3.0, 0.6, 8, 0.045, 0.2
LATENCIES_S, FIRST_LATENCY_S = np.arange(31) * 0.02, 0.06
TURNS_DEG = np.arange(0, 360, 45)
NOISE, NOISE_M = 0.015, 0.02  # the wandering that tells nothing: of the distance, and at any
CLEARLY = 4.0  # times less wandering, squared
STRIKES, STRIKES_ONCE_CONFIRMED = 2, 6
LEAST_TILT = 0.03
LEAST_CLIMB_M, SIZE_RATIOS = 1.0, (0.6, 1.6)

_TURNS = np.exp(1j * np.radians(TURNS_DEG))


class Agreement:
    def __init__(self, telemetry: Telemetry, mount: Mount) -> None:
        self._telemetry, self._mount = telemetry, mount
        self._sightings: deque[list[float]] = deque()
        self._checked_s, self._strikes, self._wandering = -np.inf, 0, np.zeros(len(LATENCIES_S))
        self._faults = {"mount": "", "tilt": "", "size": ""}
        self.is_confirmed = False
        self.latency_s: float | None = None
        """From the exposure to the frame's arrival, once the aircraft has moved enough to show it."""

    @property
    def fault(self) -> str:
        """Why the two disagree. It stands until they are seen to agree."""
        return next(filter(None, self._faults.values()), "")

    def add(self, time_s: float, seen: Array) -> None:
        """Take the pad's position in the camera's axes, in a frame that arrived at this time."""
        if not self._sightings or time_s - self._sightings[-1][0] > SAMPLE_EVERY_S:
            self._sightings.append([time_s, *seen.tolist()])
        while time_s - self._sightings[0][0] > WINDOW_S:
            self._sightings.popleft()
        if time_s - self._checked_s > CHECK_EVERY_S:
            self._checked_s = time_s
            self._check(np.array(self._sightings))

    def _check(self, sightings: Array) -> None:
        taken_s = sightings[:, 0] - LATENCIES_S[:, None]
        attitudes, offsets = self._telemetry.cameras(taken_s, self._mount)
        places = self._telemetry.positions.at(taken_s) + offsets
        known = np.isfinite(places.sum(axis=(0, 2)) + attitudes.sum(axis=(0, 2, 3)))
        times_s, seen, attitudes, places = (
            sightings[known, 0],
            sightings[known, 1:],
            attitudes[:, known],
            places[:, known],
        )
        if len(times_s) < FEWEST or np.ptp(times_s) < SHORTEST_S:
            return
        # As north + i east: what each of the camera's axes adds to the pad's place.
        right, down, ahead = np.moveaxis((attitudes[..., 0, :] + 1j * attitudes[..., 1, :]) * seen, -1, 0)
        parts = np.array([places[..., 0] + 1j * places[..., 1] + ahead, right + down, right - down])
        self._check_mount(times_s, parts, float(np.linalg.norm(seen, axis=1).mean()))
        likeliest = round((FIRST_LATENCY_S if self.latency_s is None else self.latency_s) / LATENCIES_S[1])
        self._check_tilt(seen, attitudes[likeliest])
        self._check_size(np.vecdot(attitudes[likeliest, :, 2], seen), -places[likeliest, :, 2])

    def _check_mount(self, times_s: Array, parts: Array, distance_m: float) -> None:
        parts, ramp = parts - parts.mean(axis=-1, keepdims=True), (times_s - times_s.mean()) / times_s.std()
        unsteady = parts - (parts @ ramp)[..., None] * ramp / len(ramp)
        noise = (NOISE * distance_m + NOISE_M) ** 2
        by_latency = _wandering(unsteady)
        costs, still = by_latency.min(axis=-1), _wandering(parts).min(axis=-1)
        if costs[0, 2:-1].min() > max(noise, CLEARLY * costs[0, 0]) and costs.min() > costs[0, 0] / 2:
            self.is_confirmed, self._strikes, self._faults["mount"] = True, 0, ""
            self._measure_latency(by_latency[0, 0] / noise)
            return
        # An aircraft in steady flight shows less: only that one mount, and no other, leaves the pad at rest.
        if not self.is_confirmed and costs[0, 0] < noise and still[0, 0] > 16 * noise:
            costs = np.where(still < still[0, 0] / 50, still, still[0, 0])
        is_wrong = costs[0, 0] > max(noise, CLEARLY * costs.min())
        self._strikes = (self._strikes + 1) * bool(is_wrong)
        if (
            self._strikes >= (STRIKES_ONCE_CONFIRMED if self.is_confirmed else STRIKES)
            and not self._faults["mount"]
        ):
            self.is_confirmed = False
            turn_deg = (self._mount.yaw_deg + TURNS_DEG[costs[0].argmin()]) % 360
            cause = f"the camera is mounted another way round; --mount-yaw {turn_deg:g} would fit"
            cause = "the picture is mirrored" if costs[0].min() > CLEARLY * costs[1].min() + noise else cause
            self._faults["mount"] = f"The pad does not move in the picture as the aircraft does: {cause}."

    def _measure_latency(self, wandering: Array) -> None:
        self._wandering = 0.9 * self._wandering + wandering
        best = int(self._wandering.argmin())
        if self._wandering[best - 5 if best >= 5 else best + 5] > 2 * self._wandering[best] + 0.2:
            between = vertex(*self._wandering[best - 1 : best + 2]) if 0 < best < len(LATENCIES_S) - 1 else 0
            self.latency_s = float((best + between) * LATENCIES_S[1])

    def _check_tilt(self, seen: Array, attitudes: Array) -> None:
        tilting, moving = (
            float(np.hypot(*each.std(axis=0))) for each in (attitudes[:, :2, 2], seen[:, :2] / seen[:, 2:])
        )
        if tilting > LEAST_TILT:
            fault = "The aircraft tilts and the picture does not: it is frozen, or the camera is on a gimbal."
            self._faults["tilt"] = fault if moving < tilting / 10 else ""

    def _check_size(self, seen_m: Array, flown_m: Array) -> None:
        if np.ptp(flown_m) > LEAST_CLIMB_M:
            (flown, both), (_, seen) = np.cov(flown_m, seen_m)
            ratio = both / flown
            if SIZE_RATIOS[0] < ratio < SIZE_RATIOS[1]:
                self._faults["size"] = ""
            # A barometer jumps near the ground, but not in step with the picture.
            elif (both**2 > 0.95 * flown * seen or np.ptp(flown_m) > 2 * LEAST_CLIMB_M) and not self._faults[
                "size"
            ]:
                self._faults["size"] = (
                    f"The pad's distance changes {ratio:.1f} times as fast as the aircraft's height: --pad-size or "
                    "the camera's field of view is wrong."
                )


def _wandering(parts: Array) -> Array:
    """Return the mean square of the pad's motion, by (mirrored or not, turn, latency)."""
    own, pictured = parts[0], parts[1:]
    both = (np.vecdot(own, pictured)[:, None] * _TURNS[:, None]).real
    return (np.vecdot(own, own).real + np.vecdot(pictured, pictured).real[:, None] + 2 * both) / own.shape[-1]
