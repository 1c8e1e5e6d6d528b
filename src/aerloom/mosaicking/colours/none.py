"""Leaves each photo's colours as they are."""

from aerloom.arrays import Array
from aerloom.mosaicking.colours.tone import Tone
from aerloom.mosaicking.views import Projection
from aerloom.runtime.workers import Workers


def own_tones(projection: Projection, flights: Array, workers: Workers) -> list[Tone]:
    return Tone.flat(projection)
