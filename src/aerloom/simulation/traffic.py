"""Cars that drive along the roads during a simulated flight."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.simulation.landscape import ASPHALT, CAR_M, LANE_M, Landscape
from aerloom.simulation.structures import TO_SUN, Face, Structure, vehicle

SPEEDS_M_S = 3, 14
COLOURS = [(200, 40, 40), (230, 230, 235), (40, 70, 170), (25, 25, 30), (225, 190, 40), (20, 150, 140)]
SHADE = 0.6
GAP_M, ATTEMPTS = 6, 200


@dataclass(frozen=True)
class Car:
    start: Array  # at the first photo
    velocity: Array
    colour: Array

    def at(self, time_s: float | Array) -> Array:
        return self.start + self.velocity * time_s

    def structures(self, land: Landscape, time_s: float) -> list[Structure]:
        turn = float(np.arctan2(self.velocity[1], self.velocity[0]))
        faces = vehicle(land.terrain.on_ground(self.at(time_s)), CAR_M, turn, self.colour)
        top = faces[-1]
        return [
            *faces,
            Face(top.corner - TO_SUN / TO_SUN[2] * (CAR_M[2] - 0.2), top.edges, SHADE * np.array(ASPHALT)),
        ]


def plan_traffic(
    land: Landscape, count: int, places: Array, times_s: Array, random: np.random.Generator
) -> list[Car]:
    """Each car passes on the nearest road while a photo is taken from one of the `places`."""
    cars: list[Car] = []
    for photo in random.integers(len(places), size=ATTEMPTS * count):
        offset, (across, along) = min(land.roads, key=lambda road: abs(places[photo] @ road[1][0] - road[0]))
        place = (offset - LANE_M) * across + (places[photo] @ along + random.uniform(-15, 15)) * along
        velocity = along * random.uniform(*SPEEDS_M_S) * random.choice([-1, 1])
        car = Car(place - velocity * times_s[photo], velocity, np.array(COLOURS[len(cars) % len(COLOURS)]))
        if all(
            np.hypot(*(car.at(times_s[:, None]) - other.at(times_s[:, None])).T).min() > GAP_M for other in cars
        ):
            cars.append(car)
        if len(cars) == count:
            break
    if len(cars) < count:
        raise InputError(f"The roads have room for {len(cars)} moving cars, not {count}.")
    return cars
