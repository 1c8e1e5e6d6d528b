"""What the renderer needs to know about a source."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from aerloom.arrays import Array
from aerloom.geometry.windows import Window


@dataclass(frozen=True)
class Nodes:
    """A layer at a grid of output positions, as float32. The renderer interpolates between them."""

    x: Array  # where to look in the source, in its pixels at full size
    y: Array
    margin: Array  # positive where the source is valid, passing smoothly through 0 at its edge
    weight: Array | None = None  # with other layers: the weights add up to 1 wherever one of them is valid
    gain: Array | None = None  # (rows, columns, bands or 1); only with a weight
    offset: Array | None = None  # the same, but added, and in place of a gain
    mixes: bool = True  # otherwise each pixel takes its nearest node's weight, which is 0 or 1


@dataclass(frozen=True)
class Source:
    """Some of a source's pixels."""

    pixels: Array
    corner: tuple[int, int]  # the column and row at full size where they start
    scale: tuple[float, float]  # how many pixels at full size each spans
    valid: Array | None = None  # for each value; None if all are


class Layer(Protocol):
    @property
    def window(self) -> Window:
        """The output pixels outside which the weight is 0."""

    def nodes(self, columns: Array, rows: Array) -> Nodes:
        """Evaluate the warp at every crossing of these output columns and rows."""

    @property
    def read(self) -> Callable[[Window, float], Source]:
        """Takes the window of the source that is needed, and how many times coarser than full size will do."""
