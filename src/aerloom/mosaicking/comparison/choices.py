"""Turns the names given for each slot into the combinations to run."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from math import prod

from aerloom.errors import InputError
from aerloom.mosaicking.methods import DEFAULTS, SLOTS, Methods, name_in
from aerloom.mosaicking.request import Words, words_of
from aerloom.runtime.limits import MAX_COMBINATIONS

ALL = "all"


def combinations_of(given: Mapping[str, Words]) -> list[Methods]:
    """With no name at all: the defaults, and every other method alone in their place.

    Those that share their first stages follow each other.
    """
    names = {slot: _names(slot, words_of(given[slot])) for slot in SLOTS}
    if not any(names.values()):
        return [
            DEFAULTS,
            *(replace(DEFAULTS, **{slot: name}) for slot in reversed(SLOTS) for name in SLOTS[slot][1:]),
        ]
    choices = [names[slot] or SLOTS[slot][:1] for slot in SLOTS]
    if (count := prod(map(len, choices))) > MAX_COMBINATIONS:
        raise InputError(
            f"These names make {count:,} combinations, over the limit of {MAX_COMBINATIONS}; vary fewer at once."
        )
    return [Methods(*chosen) for chosen in product(*choices)]


def _names(slot: str, words: list[str]) -> list[str]:
    return list(
        dict.fromkeys(
            name for word in words for name in (SLOTS[slot] if word.lower() == ALL else [name_in(slot, word)])
        )
    )
