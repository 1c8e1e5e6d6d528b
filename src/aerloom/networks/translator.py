"""Shows a grey image as another sensor would see it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grey import with_gaps
from aerloom.geometry.sampling import blurred
from aerloom.geometry.windows import Window
from aerloom.networks.planes import padded
from aerloom.networks.running import Model, Weights, load_model
from aerloom.runtime.workers import Workers

BLOCK_PX, MARGIN_PX = 512, 56  # the margin holds all that the network sees around a pixel
SEGMENTS, SEGMENT_BLUR_PX = 5, 1.5


def segment_levels(grey: Array) -> Array:
    """Return the k-means of an image's brightness, in order."""
    from scipy.cluster.vq import kmeans2  # slow to import, and only KCG needs it

    values = blurred(grey, SEGMENT_BLUR_PX)[::3, ::3]
    values = np.append(values[np.isfinite(values)], 128).astype(float)
    low, high = np.percentile(values, [5, 95])
    # An even start gives the same result each time, and as values of their own its levels never fall empty.
    start = np.linspace(low - 1, high + 1, SEGMENTS)
    return np.sort(kmeans2(np.append(values, start), start, iter=6, minit="matrix")[0]).astype(np.float32)


def segments_of(grey: Array, levels: Array) -> Array:
    smooth = blurred(grey, SEGMENT_BLUR_PX)
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, np.where(np.isnan(smooth), grey, smooth))


def translator_planes(grey: Array, levels: Array | None) -> Array:
    """Return the brightness, the segment's brightness or else 0, and what is known."""
    known = np.isfinite(grey)
    segments = np.full_like(grey, 128) if levels is None else levels[segments_of(grey, levels)]
    return np.stack([np.where(known, grey / 128 - 1, 0), (segments / 128 - 1) * known, known], dtype=np.float32)


@dataclass(frozen=True)
class Translator:
    """Takes float32 from 0 to 255, NaN where nothing is known."""

    model: Model

    @classmethod
    def load(cls, weights: Weights = None) -> Translator:
        return cls(load_model("translate", weights))

    @property
    def sensors(self) -> list[str]:
        return self.model.card["sensors"]

    def sensor_of(self, grey: Array, among: Sequence[str] = ()) -> str:
        """Say which sensor an image looks most like."""
        odds = dict(zip(self.sensors, self._run("sensor_odds", grey, self._levels(grey)), strict=True))
        return max(among or odds, key=odds.__getitem__)

    def translate(self, grey: Array, to: str, levels: Array | None = None) -> Array:
        views = self._run("views", grey, self._levels(grey) if levels is None else levels)
        view = views[self.sensors.index(to), : grey.shape[0], : grey.shape[1]]
        return ((view + 1) * 128).clip(1, 255) + 0 * grey

    def translate_whole(self, grey: Array, to: str, workers: Workers) -> Array:
        """Take and return uint8 of any size, with 0 where nothing is known."""
        whole, result = Window(0, 0, *grey.shape[::-1]), np.empty_like(grey)
        skip = max(grey.shape) // BLOCK_PX + 1
        levels = self._levels(with_gaps(grey[::skip, ::skip]))

        def fill(cell: tuple[int, int]) -> None:
            block = Window.of_block(*cell, BLOCK_PX) & whole
            around = block.grown(MARGIN_PX) & whole
            view = self.translate(with_gaps(grey[around.within(whole)]), to, levels)
            result[block.within(whole)] = np.rint(cv2.patchNaNs(view))[block.within(around)]

        workers.map("Translating", fill, list(whole.in_blocks(BLOCK_PX).cells()))
        return result

    def _levels(self, grey: Array) -> Array | None:
        return segment_levels(grey) if self.model.card["kcg"] else None

    def _run(self, output: str, grey: Array, levels: Array | None) -> Array:
        return self.model.network.run([output], {"planes": padded(translator_planes(grey, levels))})[0][0]
