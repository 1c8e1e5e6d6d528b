"""What the renderer needs to know about a source."""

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
    weight: Array  # the layers' weights add up to 1 wherever one of them is valid
    gain: Array  # (rows, columns, bands)


class Layer(Protocol):
    @property
    def window(self) -> Window:
        """The output pixels outside which the weight is 0."""

    def nodes(self, columns: Array, rows: Array) -> Nodes:
        """Evaluate the warp at every crossing of these output columns and rows."""

    def read(self, coarsest: float, rows: int) -> tuple[Array, int]:
        """Return the source's pixels and the factor, at most `coarsest` or else 1, by which they are shrunk.

        Only the first `rows` of the full size are needed.
        """
