"""A large map's seams and blends are worked out a sector at a time, each with the views around it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

import numpy as np

from aerloom.geometry.partition import compact_groups
from aerloom.geometry.windows import Window
from aerloom.kept import Kept
from aerloom.mosaicking.colours.tone import Tone, through_line
from aerloom.mosaicking.views import Projection, View

SECTOR_VIEWS = 400


class Windows:
    """Numbered windows, to be found by their place."""

    def __init__(self, windows: Mapping[int, Window]) -> None:
        self._windows, self._numbers = windows, np.array(list(windows))
        self._edges = np.array([(at.left, at.top, at.right, at.bottom) for at in windows.values()]).T

    def sectors(self) -> list[list[int]]:
        middles = (self._edges[:2] + self._edges[2:]).T
        return [self._numbers[members].tolist() for members in compact_groups(middles, SECTOR_VIEWS)]

    def around(self, numbers: Iterable[int]) -> Window:
        return reduce(or_, (self._windows[number] for number in numbers))

    def touching(self, window: Window) -> list[int]:
        left, top, right, bottom = self._edges
        touches = (left < window.right) & (right > window.left) & (top < window.bottom) & (bottom > window.top)
        return self._numbers[touches].tolist()


@dataclass(frozen=True)
class Evened:
    """Some or all of the views, by their numbers, with their tones."""

    kept: dict[int, Kept[View]]
    tones: dict[int, Tone]

    @classmethod
    def of(cls, projection: Projection, tones: list[Tone]) -> Evened:
        return cls(dict(enumerate(projection.views)), dict(enumerate(tones)))

    def only(self, numbers: list[int]) -> Evened:
        return Evened({at: self.kept[at] for at in numbers}, {at: self.tones[at] for at in numbers})

    def views(self) -> Mapping[int, View]:
        """Each is read when it is first needed, and held as long as the result is."""
        return _Views(self)


class _Views(Mapping[int, View]):
    def __init__(self, evened: Evened) -> None:
        self._evened = evened
        self._read: dict[int, View] = {}

    def __getitem__(self, number: int) -> View:
        if number not in self._read:
            view = self._evened.kept[number].get()
            self._read[number] = replace(view, pixels=through_line(view.pixels, self._evened.tones[number].line))
        return self._read[number]

    def __iter__(self) -> Iterator[int]:
        return iter(self._evened.kept)

    def __len__(self) -> int:
        return len(self._evened.kept)
