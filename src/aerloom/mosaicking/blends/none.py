"""No blending: every pixel is one photo's."""

from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.mosaicking.blends.blend import Blend, Cells, Gain
from aerloom.mosaicking.blends.claims import REACH_CELLS, claims_around
from aerloom.mosaicking.colours.tone import Tone
from aerloom.mosaicking.seams.patchwork import Seams
from aerloom.mosaicking.views import View
from aerloom.runtime.workers import Workers


def cut_hard(views: list[View], tones: list[Tone], seams: Seams, workers: Workers) -> dict[int, Blend]:
    blends = {}
    for number in seams.shown:
        reach = seams.regions[number].grown(REACH_CELLS)
        window = reach & views[number].window
        blends[number] = Blend(
            Gain(window, tones[number].over(window)), reach, partial(_weight, seams, number), False
        )
    return blends


def _weight(seams: Seams, number: int, cells: Cells) -> Array:
    claims = claims_around(seams, number, cells)
    # Each view works the claims out for itself, so rounding must not decide between two that are equal.
    leads = [claim + 1e-3 * (owner * 0.618 % 1) * (claim > 0) for owner, claim in claims.items()]
    return ((np.argmax(leads, axis=0) == list(claims).index(number)) & (claims[number] > 0)).astype(np.float32)
