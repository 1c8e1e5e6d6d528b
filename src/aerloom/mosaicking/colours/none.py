"""Leaves each photo's colours as they are."""

from aerloom.arrays import Array
from aerloom.mosaicking.colours.tone import Tone
from aerloom.mosaicking.views import Lattice, View
from aerloom.runtime.workers import Workers


def own_tones(views: list[View], flights: Array, lattice: Lattice, workers: Workers) -> list[Tone]:
    return [Tone.flat(view) for view in views]
