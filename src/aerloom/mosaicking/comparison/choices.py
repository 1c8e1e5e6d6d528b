"""Turns the names given for each slot into the combinations to run."""

from collections.abc import Mapping
from itertools import product
from math import prod
from pathlib import Path

from aerloom.errors import InputError
from aerloom.mosaicking.methods import DEFAULTS, NONE, SLOTS, Methods, name_in
from aerloom.mosaicking.networks import Networks
from aerloom.mosaicking.options import Words, words_of
from aerloom.runtime.limits import MAX_COMBINATIONS

ALL = "all"


def combinations_of(given: Mapping[str, Words], segmenters: list[Path], networks: Networks) -> list[Methods]:
    """With no name at all: the defaults, and every other method alone in their place.

    Segmenters are compared with none. Combinations that share their first stages follow each other.
    """
    names = {slot: _names(slot, words_of(words)) for slot, words in given.items()}
    names["segment"] = [NONE, *(name_in("segment", path) for path in segmenters)] if segmenters else []
    if not any(names.values()):
        changes = [{}, *({slot: name} for slot in reversed(SLOTS) for name in SLOTS[slot][1:])]
        return [Methods(**DEFAULTS.names | change, networks=networks) for change in changes]
    choices = [list(dict.fromkeys(names[slot])) or SLOTS[slot][:1] for slot in SLOTS]
    if (count := prod(map(len, choices))) > MAX_COMBINATIONS:
        raise InputError(
            f"These names make {count:,} combinations, over the limit of {MAX_COMBINATIONS}; vary fewer at once."
        )
    return [Methods(**dict(zip(SLOTS, chosen, strict=True)), networks=networks) for chosen in product(*choices)]


def _names(slot: str, words: list[str]) -> list[str]:
    return [name for word in words for name in (SLOTS[slot] if word.lower() == ALL else [name_in(slot, word)])]
