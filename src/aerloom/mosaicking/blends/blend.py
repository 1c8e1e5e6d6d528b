"""What a blend tells the renderer about a view."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from aerloom.arrays import Array
from aerloom.geometry.sampling import sample
from aerloom.geometry.windows import Window
from aerloom.mosaicking.colours.tone import Tone
from aerloom.mosaicking.seams.patchwork import Seams
from aerloom.mosaicking.views import View
from aerloom.runtime.workers import Workers

Cells = tuple[Array, Array]  # columns and rows of the lattice, with their fractions
Views = Mapping[int, View]
Tones = Mapping[int, Tone]


@dataclass(frozen=True)
class Gain:
    window: Window
    logs: Array  # (rows, columns, bands), to be added to the levels


@dataclass(frozen=True)
class Blend:
    gain: Gain
    reach: Window  # outside it the weight is 0
    weight: Callable[[Cells], Array]  # the weights of all views add up to 1
    mixes: bool = True  # otherwise the weight is 0 or 1, and is not interpolated


Blender = Callable[[Views, Tones, Seams, Workers], dict[int, Blend]]


def at_cells(values: Array, window: Window, cells: Cells) -> Array:
    return sample(values, cells[0] - window.left, cells[1] - window.top)
