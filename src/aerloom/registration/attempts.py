"""Tries methods in turn, for as long as the result leaves room for a better one."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from itertools import tee

from aerloom.errors import AlignmentError
from aerloom.registration.alignment import FaintMatchError, align
from aerloom.registration.method import MethodMaker
from aerloom.registration.probing import Pair
from aerloom.registration.refinement import Fit
from aerloom.registration.starts import located_starts
from aerloom.registration.verdict import Quality
from aerloom.registration.warp import Warp

SETTLED_RATE = 0.15  # of the tie points; where more agree, the network gains too little for its time


@dataclass(frozen=True)
class Attempt:
    method: str
    fit: Fit
    quality: Quality


def best_attempt(pair: Pair, located: Warp | None, methods: dict[str, MethodMaker], transform: str) -> Attempt:
    """Raises the last AlignmentError if all refuse."""
    best, rounds = None, None
    for name, make in methods.items():
        method = make(pair)
        # Each method reads a copy, so that no round is searched twice.
        if rounds is None:
            (rounds,) = tee(located_starts(pair, located, method.starts) if located else method.starts(pair), 1)
        starts: Iterable[list[Warp]] = copy(rounds)
        if best:  # it has passed the verdict, and is only to be bettered
            starts, method = [[replace(best.fit.warp, field=None)]], replace(method, scout=None)
        try:
            best = Attempt(name, *align(replace(pair, liken=method.liken), starts, method, transform))
        except AlignmentError as error:
            refusal = error
            if not isinstance(error, FaintMatchError):
                break
        if best and best.quality.agreeing_rate >= SETTLED_RATE:
            break
    if not best:
        raise refusal
    return best
