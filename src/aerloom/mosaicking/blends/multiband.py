"""Hides what difference of tone is left at the seams, as multiband blending does, but without mixing photos.

The coarse bands of a multiband blend only change brightness and colour. Here they become part of each photo's
gain, so the picture itself comes from one photo except within a few pixels of a seam, and cannot ghost.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.robust import cauchy_weights
from aerloom.geometry.sampling import local_mean
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.blends.blend import Blend, Cells, Gain, Tones, Views
from aerloom.mosaicking.blends.claims import REACH_CELLS, Claims
from aerloom.mosaicking.seams.patchwork import Seams
from aerloom.runtime.workers import Workers

BANDS_CELLS = {"Blending widely": 16, "Blending closely": 4}
# Differences that vary by much more than this, in logarithms, are things that lean or moved, not tone.
TONE_DIFFERENCE = 0.15
GAIN_MARGIN_CELLS = 4


def blend_bands(views: Views, tones: Tones, seams: Seams, workers: Workers) -> dict[int, Blend]:
    return {
        number: Blend(gain, seams.regions[number].grown(REACH_CELLS), _Weight.around(seams, number))
        for number, gain in band_gains(views, tones, seams, workers).items()
    }


@dataclass(frozen=True)
class _Weight(Claims):
    def __call__(self, cells: Cells) -> Array:
        """The power narrows the seams to a few pixels."""
        claims = {owner: np.square(np.square(np.square(claim))) for owner, claim in self.at(cells).items()}
        return claims[self.number] / (sum(claims.values()) + np.float32(1e-20))


def band_gains(views: Views, tones: Tones, seams: Seams, workers: Workers) -> dict[int, Gain]:
    shown = seams.shown
    windows = {
        number: seams.regions[number].grown(2 * max(BANDS_CELLS.values())) & views[number].window
        for number in shown
    }
    gains = {number: Gain(window, tones[number].over(window).copy()) for number, window in windows.items()}

    def toned(number: int, window: Window) -> Array:
        view, gain = views[number], gains[number]
        return view.look(window) + gain.logs[window.within(gain.window)]

    def blend(number: int, mosaic: Canvas, sigma: float) -> Gain:
        view, gain = views[number], gains[number]
        steps = mosaic[gain.window] - toned(number, gain.window)
        inside = view.inside[gain.window.within(view.window)]
        theirs = inside & (seams.owners[gain.window] != number)
        uneven = steps - local_mean(steps, theirs.astype(np.float32), 6)
        sizes = np.sqrt(np.einsum("rcb,rcb->rc", uneven, uneven) / steps.shape[2])
        weights = np.where(theirs, cauchy_weights(sizes, TONE_DIFFERENCE), inside)
        kept = seams.regions[number].grown(max(round(0.8 * sigma), GAIN_MARGIN_CELLS)) & gain.window
        return Gain(
            kept, (gain.logs + local_mean(steps, weights, sigma, doubt=0.01))[kept.within(gain.window)].copy()
        )

    for stage, sigma in BANDS_CELLS.items():
        mosaic = Canvas(0, np.float32, views[shown[0]].pixels.shape[2])
        for number in shown:
            region = seams.regions[number]
            mosaic.paint(region, toned(number, region), seams.owners[region] == number)
        gains = dict(zip(shown, workers.map(stage, partial(blend, mosaic=mosaic, sigma=sigma), shown), strict=True))
    return gains
