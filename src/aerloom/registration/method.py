"""The slots that a method fills. The refinement and the verdict are the same for all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from aerloom.matching import mind, orientation
from aerloom.matching.correlation import Scorer, correlating
from aerloom.registration.probing import Likening, Pair
from aerloom.registration.starts import searched_starts
from aerloom.registration.verdict import MIND, Witness
from aerloom.registration.warp import Warp


@dataclass(frozen=True)
class Method:
    scorer: Scorer  # measures the tie points
    starts: Callable[[Pair], Iterator[list[Warp]]] = searched_starts
    witness: Witness = MIND
    # Finds the rough fits where the scorer is the witness too, which would flatter fits of its own making.
    scout: Scorer | None = None
    liken: Likening | None = None


BY_ORIENTATION, BY_MIND = Method(correlating(orientation.describe)), Method(correlating(mind.describe))

MethodMaker = Callable[[Pair], Method]  # a learned method first looks at the images, or learns from them
