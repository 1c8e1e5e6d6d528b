"""Adds pieces up to a tile, compresses it, and shrinks it for the next overview."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.cog import TILE_PX
from aerloom.formats.tile_codecs import TileCodec, encode_mask
from aerloom.geometry.sampling import blurred, halved, resized
from aerloom.geometry.windows import Window
from aerloom.rendering.painting import Piece

JPEG_BLOCK_PX = 16

Key = tuple[int, int]  # a tile's column and row
Clip = Callable[[Window], Array]  # says, as uint8, which pixels of the raster may be kept


@dataclass(frozen=True)
class Tile:
    key: Key
    pixels: bytes
    mask: bytes
    valid_count: int
    shrunk: Piece  # in the pixels of the next overview
    preview: Piece | None


def add_up(window: Window, pieces: list[Piece]) -> Piece:
    example = pieces[0].pixels
    pixels = np.zeros((*window.shape, example.shape[2]), example.dtype)
    valid = np.zeros(window.shape, np.uint8)
    totals = np.zeros(window.shape if any(piece.weights is not None for piece in pieces) else 0, np.float32)
    for piece in pieces:
        part = piece.window.within(window)
        if piece.weighted:
            cv2.add(pixels[part], piece.pixels, dst=pixels[part])
        elif piece.weights is not None:
            shared = (totals[part] > 0) & (piece.weights > 0)
            totals[part] += piece.weights
            earlier, shares = pixels[part][shared], (piece.weights[shared] / totals[part][shared])[:, None]
            np.copyto(pixels[part], piece.pixels, where=piece.valid.view(bool)[..., None])
            means = earlier * (1 - shares) + piece.pixels[shared] * shares
            pixels[part][shared] = means if example.dtype.kind == "f" else np.rint(means)
        else:
            pixels[part] = piece.pixels
        valid[part] |= piece.valid
    return Piece(window, pixels, valid)


def finish_tile(
    key: Key, pieces: list[Piece], codec: TileCodec, clip: Clip | None, shown: Sequence[int]
) -> Tile | None:
    """`shown` are the bands of the tile's preview."""
    if not pieces:
        return None
    whole = add_up(Window.of_block(*key, TILE_PX), pieces)
    pixels, valid = whole.pixels, whole.valid & clip(whole.window) if clip else whole.valid
    if not (count := int(np.count_nonzero(valid))):
        return None
    smaller_valid = valid[::2, ::2]
    if count < valid.size:
        for band in np.moveaxis(pixels, 2, 0):
            np.copyto(band, codec.nodata or 0, "unsafe", where=valid == 0)
        smaller_valid = valid[::2, ::2] & valid[1::2, ::2] & valid[::2, 1::2] & valid[1::2, 1::2]
    has_gaps = codec.nodata is not None and (pixels == codec.nodata).any()
    smaller = pixels[::2, ::2].copy() if codec.nearest or has_gaps else halved(pixels)
    shrunk = Piece(Window.of_block(*key, TILE_PX // 2), smaller, smaller_valid.copy())
    preview = Piece(whole.window, pixels.take(shown, 2), valid) if shown else None
    if count < valid.size and codec.name == "jpeg":
        _fill_blocks(pixels, valid)
    return Tile(key, codec.encode(pixels), encode_mask(valid), count, shrunk, preview)


def _fill_blocks(pixels: Array, valid: Array) -> None:
    """Continue the picture to the end of each JPEG block, or the black beyond its edge would ring into it."""
    blocks = (TILE_PX // JPEG_BLOCK_PX,) * 2
    sums, shares = (resized(part.astype(np.float32), blocks, cv2.INTER_AREA) for part in (pixels, valid))
    # Decoders interpolate colour across blocks, so the empty blocks next to the edge get their neighbours' mean.
    sums, shares = (part + 1e-3 * blurred(part, 0.5) for part in (sums, shares))
    means = (sums / np.maximum(shares, 1e-12)[..., None]).astype(np.uint8)
    cv2.copyTo(resized(means, pixels.shape, cv2.INTER_NEAREST), 1 - valid, pixels)
