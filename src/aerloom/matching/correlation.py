"""Scores every shift of many tiles at once, by FFT.

A scorer takes two images of one size and a `Tiling`, and returns a surface per tile: how well the first image's
tile fits the second image when moved by each shift up to the reach.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from aerloom.arrays import Array


@dataclass(frozen=True)
class Tiling:
    corners: Array  # (n, 2) column and row of each tile's first pixel
    side: int
    reach: int

    def tiles(self, image: Array) -> Array:
        """Return (n, channels, side, side) from height x width x channels."""
        return _cut(image, self.corners, self.side)

    def surroundings(self, image: Array) -> Array:
        return _cut(image, self.corners - self.reach, self.side + 2 * self.reach)

    def spectra(self, patches: Array) -> Array:
        size = fft.next_fast_len(self.side + 2 * self.reach, real=True)
        return fft.rfft2(patches, (size, size))

    def surfaces(self, products: Array) -> Array:
        """Turn products of spectra into values by shift, with no shift in the middle."""
        kept = 2 * self.reach + 1
        return fft.irfft(fft.ifft(products, axis=-2)[..., :kept, :], products.shape[-2])[..., :kept]


Scorer = Callable[[Array, Array, Tiling], Array]


def correlating(describe: Callable[[Array], Array]) -> Scorer:
    """Return the scorer that correlates a dense descriptor."""

    def score(first: Array, second: Array, tiling: Tiling) -> Array:
        tiles = tiling.tiles(describe(first))
        # Centred on the known pixels alone; otherwise the outline of a gap would be structure too.
        known = tiles.any(axis=1, keepdims=True)
        tiles -= known * (
            tiles.sum(axis=(2, 3), keepdims=True) / (known.sum(axis=(2, 3), keepdims=True, dtype=np.float32) + 1e-6)
        )
        products = tiling.spectra(tiles).conj() * tiling.spectra(tiling.surroundings(describe(second)))
        return tiling.surfaces(products.sum(axis=1))

    return score


def _cut(image: Array, corners: Array, side: int) -> Array:
    return sliding_window_view(image, (side, side), (0, 1))[corners[:, 1], corners[:, 0]]
