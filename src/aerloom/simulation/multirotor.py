"""A multirotor in gusts, with the position loop of its autopilot. Axes are north, east and down, from the pad."""

import math

import numpy as np

from aerloom.arrays import Array

STEP_S = 1 / 150
GRAVITY = 9.81
DRAG_PER_S = 0.3  # a wind of 5 m/s then needs a lean of 9 degrees
LEANING_RAD_S, LEANING_DAMPING, MOST_LEAN = 14.0, 0.8, math.radians(25)
PLACE_GAIN, SPEED_GAIN, FASTEST_M_S = 1.5, 4.0, 1.5
PUSH_FILTER_S, CLIMB_S = 0.15, 0.3
GUSTS_S = 2.0, 6.0


class Gusts:
    """One after another, each from its own side, up to the full speed and down. The ground gives no shelter."""

    def __init__(self, speed_m_s: float, random: np.random.Generator) -> None:
        self._speed, self._random = speed_m_s, random
        self._start_s, self._length_s, self._way = 0.0, 0.0, 0j

    def at(self, time_s: float) -> complex:
        if time_s >= self._start_s + self._length_s:
            self._start_s, self._length_s = time_s, self._random.uniform(*GUSTS_S)
            self._way = complex(np.exp(2j * np.pi * self._random.random()))
        return self._speed * self._way * math.sin(math.pi * (time_s - self._start_s) / self._length_s) ** 2


class Multirotor:
    """Level vectors are complex: north + i east."""

    def __init__(self, place: complex, height_m: float, heading: float, gusts: Gusts) -> None:
        self.place, self.height_m, self.heading, self._gusts = place, height_m, heading, gusts
        self.speed = self._thrust = self._leaning = self._push = 0j
        self.sinking_m_s = self.time_s = 0.0

    @property
    def position(self) -> Array:
        return np.array([self.place.real, self.place.imag, -self.height_m])

    @property
    def angles(self) -> Array:
        thrust = self._thrust * complex(math.cos(self.heading), -math.sin(self.heading))
        pitch = math.atan2(-thrust.real, GRAVITY)
        return np.array([math.atan2(thrust.imag * math.cos(pitch), GRAVITY), pitch, self.heading])

    def fly(self, to_go: complex, along: complex, sinking_m_s: float) -> None:
        """Take a step towards a goal that is `to_go` away and moves `along`."""
        wanted = SPEED_GAIN * (_at_most(PLACE_GAIN * to_go, FASTEST_M_S) + along - self.speed) - self._push
        wanted = _at_most(wanted, GRAVITY * math.tan(MOST_LEAN))
        spring = LEANING_RAD_S * (wanted - self._thrust) - 2 * LEANING_DAMPING * self._leaning
        self._leaning += STEP_S * LEANING_RAD_S * spring
        self._thrust += STEP_S * self._leaning
        drag = DRAG_PER_S * (self._gusts.at(self.time_s) - self.speed)
        self._push += STEP_S / PUSH_FILTER_S * (drag - self._push)  # the accelerometers feel the wind
        self.speed += STEP_S * (self._thrust + drag)
        self.place += STEP_S * self.speed
        self.sinking_m_s += STEP_S / CLIMB_S * (sinking_m_s - self.sinking_m_s)
        self.height_m -= STEP_S * self.sinking_m_s
        self.time_s += STEP_S


def _at_most(vector: complex, length: float) -> complex:
    return vector * min(length / (abs(vector) + 1e-12), 1)
