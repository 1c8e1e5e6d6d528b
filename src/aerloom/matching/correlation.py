"""Scores every shift of many tiles at once, by FFT.

A scorer takes two images of one size and a `Tiling`, and returns a surface per tile: how well the first image's
tile fits the second image when moved by each shift up to the reach.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from aerloom.arrays import Array


@dataclass(frozen=True)
class Tiling:
    corners: Array  # (n, 2) column and row of each tile's first pixel
    side: int
    reach: int

    @property
    def size(self) -> int:
        return fft.next_fast_len(self.side + 2 * self.reach, real=True)

    @property
    def kept(self) -> int:
        return 2 * self.reach + 1

    def tiles(self, image: Array) -> Array:
        """Return (n, channels, side, side) from height x width x channels."""
        return np.moveaxis(_cut(image, self.corners, self.side), 3, 1)

    def surroundings(self, image: Array) -> Array:
        return np.moveaxis(_cut(image, self.corners - self.reach, self.side + 2 * self.reach), 3, 1)

    def spectra(self, patches: Array) -> Array:
        return fft.rfft2(patches, (self.size, self.size))

    def surfaces(self, products: Array) -> Array:
        """Turn products of spectra into values by shift, with no shift in the middle."""
        return fft.irfft(fft.ifft(products, axis=-2)[..., : self.kept, :], self.size)[..., : self.kept]


Scorer = Callable[[Array, Array, Tiling], Array]


@dataclass(frozen=True)
class Weighing:
    """A scorer whose surfaces are as tall as they deserve to be believed. Those of the others count alike."""

    score: Scorer

    def __call__(self, first: Array, second: Array, tiling: Tiling) -> Array:
        return self.score(first, second, tiling)


def correlating(describe: Callable[[Array], Array]) -> Scorer:
    """Return the scorer that correlates a dense descriptor."""
    return lambda first, second, tiling: correlated(describe(first), describe(second), tiling)


def correlated(first: Array, second: Array, tiling: Tiling) -> Array:
    """Score two images' descriptors."""
    ours, theirs, size = _paired(first), _paired(second), tiling.size
    tiles = _cut(ours, tiling.corners, tiling.side)
    # Centred on the known pixels alone; otherwise the outline of a gap would be structure too.
    known = (tiles[..., :1] != 0).astype(np.float32)
    sums = np.ones(tiling.side**2, tiles.dtype) @ tiles.reshape(len(tiles), -1, tiles.shape[3])
    tiles -= known * (sums / (known.sum(axis=(1, 2)) + 1e-6))[:, None, None]
    # One axis at a time, so that the rows of padding cost nothing, nor the shifts that are not kept.
    products = fft.fft(fft.fft(tiles, size, axis=2), size, axis=1, overwrite_x=True)
    np.conjugate(products, out=products)
    around = _cut(theirs, tiling.corners - tiling.reach, tiling.side + 2 * tiling.reach)
    products *= fft.fft2(around, (size, size), axes=(1, 2), overwrite_x=True)
    total = reduce(np.add, np.moveaxis(products, 3, 0))
    return fft.ifft(fft.ifft(total, axis=1, overwrite_x=True)[:, : tiling.kept])[..., : tiling.kept].real


def _paired(channels: Array) -> Array:
    """Two channels make one complex number: the real part of its correlation is the sum of theirs."""
    if channels.shape[2] % 2:
        channels = np.pad(channels, [(0, 0), (0, 0), (0, 1)])
    return np.ascontiguousarray(channels, np.float32).view(np.complex64)


def _cut(image: Array, corners: Array, side: int) -> Array:
    """Return (n, side, side, channels)."""
    return sliding_window_view(image, (side, side, image.shape[2]))[corners[:, 1], corners[:, 0], 0]
