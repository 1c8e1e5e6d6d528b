"""Lays out line charts for the reports, in a box of `WIDTH` by `HEIGHT`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array

WIDTH, HEIGHT = 400, 260
MOST_POINTS = 2000


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    length: float

    def place(self, values: Array) -> Array:
        return (values - self.low) / (self.high - self.low) * self.length

    @property
    def ticks(self) -> list[tuple[float, str]]:
        rough = (self.high - self.low) * 45 / self.length
        step = next(
            step for digit in (1, 2, 5, 10) if (step := digit * 10.0 ** math.floor(math.log10(rough))) >= rough
        )
        values = np.arange(math.ceil(self.low / step), math.floor(self.high / step) + 1) * step
        return [(round(place, 1), f"{value:g}") for place, value in zip(self.place(values), values, strict=True)]


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    path: str
    end: tuple[float, float] | None = None
    spans: Sequence[Array] = ()

    @classmethod
    def over_time(
        cls, title: str, times_s: Array, values: Array, last_s: float, gaps_s: Sequence[tuple[float, float]]
    ) -> Chart:
        """The line breaks off in the gaps, which are shaded."""
        x = Axis("time (s)", 0, max(last_s, 0.1), WIDTH)
        y = Axis("", 0, 1.05 * values.max(initial=1e-3), HEIGHT)
        pieces = np.searchsorted([(start + end) / 2 for start, end in gaps_s], times_s)
        return cls(
            title,
            x,
            y,
            _path(x.place(times_s), y.place(values), pieces),
            None,
            [x.place(np.array(g)) for g in gaps_s],
        )

    @classmethod
    def of_frames(cls, title: str, across: str, limits: Array, percents: Array) -> Chart:
        x, y = Axis(across, 0, limits[-1], WIDTH), Axis("frames (%)", 0, 100, HEIGHT)
        return cls(title, x, y, _path(x.place(limits), y.place(percents), np.zeros(len(limits))))

    @classmethod
    def plan(cls, title: str, across: str, up: str, x_m: Array, y_m: Array, pieces: Array) -> Chart:
        """Both axes have one scale, with 0 in the middle. The line breaks off where `pieces` changes."""
        scale = 2.2 * max(np.abs(x_m).max(initial=0.01) / WIDTH, np.abs(y_m).max(initial=0.01) / HEIGHT)
        x, y = (
            Axis(name, -scale * side / 2, scale * side / 2, side) for name, side in ((across, WIDTH), (up, HEIGHT))
        )
        end = (float(x.place(x_m[-1])), float(y.place(y_m[-1]))) if len(x_m) else None
        return cls(title, x, y, _path(x.place(x_m), y.place(y_m), pieces), end)


def _path(x: Array, y: Array, pieces: Array) -> str:
    some = np.s_[:: len(x) // MOST_POINTS + 1]
    starts = np.diff(pieces[some], prepend=-1) != 0
    return "".join(
        f"{'M' if is_start else 'L'}{right:.1f} {HEIGHT - up:.1f}"
        for is_start, right, up in zip(starts, x[some], y[some], strict=True)
    )
