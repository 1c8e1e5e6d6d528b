"""No blending: every pixel is one photo's."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.mosaicking.blends.blend import Blend, Cells, Gain, Tones, Views
from aerloom.mosaicking.blends.claims import REACH_CELLS, Claims
from aerloom.mosaicking.seams.patchwork import Seams
from aerloom.runtime.workers import Workers


def cut_hard(views: Views, tones: Tones, seams: Seams, workers: Workers) -> dict[int, Blend]:
    blends = {}
    for number in seams.shown:
        reach = seams.regions[number].grown(REACH_CELLS)
        window = reach & views[number].window
        blends[number] = Blend(
            Gain(window, tones[number].over(window)), reach, _Weight.around(seams, number), False
        )
    return blends


@dataclass(frozen=True)
class _Weight(Claims):
    def __call__(self, cells: Cells) -> Array:
        claims = self.at(cells)
        # Each view works the claims out for itself, so rounding must not decide between two that are equal.
        leads = [claim + 1e-3 * (owner * 0.618 % 1) * (claim > 0) for owner, claim in claims.items()]
        is_ours = np.argmax(leads, axis=0) == list(claims).index(self.number)
        return (is_ours & (claims[self.number] > 0)).astype(np.float32)
