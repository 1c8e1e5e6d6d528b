"""Rolling ground with an exact height everywhere."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array

WAVES = 5


@dataclass(frozen=True)
class Terrain:
    waves: Array  # rows of amplitude in metres, radians per metre east and north, and phase

    @classmethod
    def generate(cls, relief_m: float, wavelength_m: float, random: np.random.Generator) -> Terrain:
        lengths = wavelength_m * np.geomspace(2, 0.6, WAVES)
        directions, phases = random.uniform(0, 2 * np.pi, (2, WAVES))
        rates = 2 * np.pi / lengths
        amplitudes = relief_m / 2 * lengths / lengths.sum()
        return cls(np.column_stack([amplitudes, rates * np.cos(directions), rates * np.sin(directions), phases]))

    def height(self, places: Array) -> Array:
        """Return the height at (..., 2) places."""
        return np.sin(places @ self.waves[:, 1:3].T + self.waves[:, 3]) @ self.waves[:, 0]

    def on_ground(self, places: Array) -> Array:
        return np.concatenate([places, self.height(places)[..., None]], axis=-1)
