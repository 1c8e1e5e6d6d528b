"""The scale on which a sensor's photos differ by sums, and equal differences are about equally visible."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.photo import THERMAL
from aerloom.mosaicking.captures import VISIBLE

DARK_SHARE = 0.03


@dataclass(frozen=True)
class Levels:
    """Light multiplies a photo's values, so its levels are logarithms. A thermal sensor's drift adds to them."""

    sensor: str
    offset: float  # is added first; with it, noise near black cannot count for much
    unit: float = 1.0

    @classmethod
    def suiting(cls, sensor: str, thumbnails: Iterable[Array]) -> Levels:
        if sensor == VISIBLE:
            return cls(sensor, 4)
        samples = [np.nan_to_num(thumbnail[::8, ::8].astype(float)) for thumbnail in thumbnails]
        usual = float(np.median([np.median(values) for values in samples]))
        if sensor == THERMAL:
            return cls(sensor, -usual, 4 * float(np.median([values.std() for values in samples])) + 1e-9)
        return cls(sensor, DARK_SHARE * abs(usual) + 1e-12)

    @property
    def adds(self) -> bool:
        return self.sensor == THERMAL

    def of(self, pixels: Array) -> Array:
        """Return float32 levels, with 0 for what is not a number."""
        values = pixels.astype(np.float32)
        values += self.offset
        if self.sensor == VISIBLE and pixels.dtype.kind == "u":
            return np.log(values, out=values)
        levels = values / self.unit if self.adds else np.log(np.maximum(values, self.offset))
        return np.nan_to_num(levels, copy=False, posinf=0, neginf=0)

    def values(self, levels: Array) -> Array:
        return (levels * self.unit if self.adds else np.exp(levels)) - self.offset
