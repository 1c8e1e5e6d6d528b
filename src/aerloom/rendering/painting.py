"""Warps one layer into weighted pieces of the output's tiles."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.cog import TILE_PX
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.cuts import touching
from aerloom.geometry.sampling import resized
from aerloom.geometry.windows import Window
from aerloom.rendering.layers import Layer, Nodes
from aerloom.rendering.resampling import Resampler

BLOCK_PX = TILE_PX // 2  # small blocks follow a layer's outline closely, and stay in the processor's cache
FAINTEST_WEIGHT = 1 / 512
HIGHLIGHT_SLOPE = 0.35
_DEPTHS = {"uint8": cv2.CV_8U, "uint16": cv2.CV_16U, "int16": cv2.CV_16S, "float32": cv2.CV_32F}


@dataclass(frozen=True)
class Piece:
    window: Window
    pixels: Array
    valid: Array  # uint8, 1 or 0
    weighted: bool = False  # to be added to what other layers paint there
    weights: Array | None = None  # to be averaged with that, which keeps a measurement exact


def paint(layer: Layer, area: Window, panel: Window, node_px: int, codec: TileCodec) -> list[Piece]:
    """Paint the part of a layer that lies in `area`, evaluating its warp every `node_px` pixels.

    Only the pieces in the `panel` are made, and they are the same for any panel.
    """
    lattice = area.in_blocks(node_px).grown(1)
    columns, rows = np.arange(lattice.left, lattice.right), np.arange(lattice.top, lattice.bottom)
    nodes = layer.nodes((columns + 0.5) * node_px - 0.5, (rows + 0.5) * node_px - 0.5)
    shows = touching((nodes.margin > 0) & (True if nodes.weight is None else nodes.weight > FAINTEST_WEIGHT))
    if not shows[(area & panel).in_blocks(node_px).within(lattice)].any():
        return []
    resampler, pieces = Resampler.prepare(layer, nodes, shows, node_px, codec), []
    for block in (area & panel).in_blocks(BLOCK_PX).cells():
        cells = (Window.of_block(*block, BLOCK_PX) & area).in_blocks(node_px)
        if used := cells.where(shows[cells.within(lattice)]):
            pieces.append(_paint_block(resampler, nodes, lattice, used, node_px))
    return pieces


def _paint_block(resampler: Resampler, nodes: Nodes, lattice: Window, used: Window, node_px: int) -> Piece:
    around, window = used.grown(1), used.scaled(node_px)
    part, full = around.within(lattice), around.scaled(node_px)

    def enlarged(values: Array) -> Array:
        return resized(values, full.shape)[window.within(full)]

    pixels, valid = resampler(*(enlarged(axis) for axis in resampler.located(nodes.x[part], nodes.y[part])))
    if nodes.margin[part].min() <= 0:
        valid &= enlarged(nodes.margin[part]) > 0
    if nodes.weight is None:
        return Piece(window, pixels, valid.view(np.uint8))
    weight = nodes.weight[part]
    if not nodes.mixes:
        valid &= resized(weight, full.shape, cv2.INTER_NEAREST)[window.within(full)] > 0
        pixels[~valid], weight = 0, np.ones_like(weight)
    if weight.min() <= FAINTEST_WEIGHT:
        valid &= enlarged(weight) > FAINTEST_WEIGHT
    if nodes.offset is not None:
        pixels = cv2.add(pixels, enlarged(nodes.offset[part]), dtype=_DEPTHS[pixels.dtype.name]).reshape(
            pixels.shape
        )
    elif nodes.gain is not None and pixels.dtype.kind == "f":
        pixels *= enlarged(nodes.gain[part])
    elif nodes.gain is not None:
        pixels = _weighted(pixels, nodes.gain[part], weight[..., None], enlarged)
        return Piece(window, pixels, valid.view(np.uint8), weighted=True)
    if pixels.dtype.kind == "f":
        valid &= np.isfinite(pixels).any(axis=2)
    return Piece(window, pixels, valid.view(np.uint8), weights=enlarged(weight) * valid)


def _weighted(pixels: Array, gain: Array, weight: Array, enlarged: Callable[[Array], Array]) -> Array:
    weighted = _times(pixels, enlarged(gain * weight))
    if pixels.dtype.kind == "u" and gain.max() > 1:
        # Brightening may use only part of a pixel's room below white, so highlights keep their detail.
        offset = (1 - HIGHLIGHT_SLOPE) * np.iinfo(pixels.dtype).max
        if float(pixels.max()) * (float(gain.max()) - HIGHLIGHT_SLOPE) > offset:
            ceiling = cv2.addWeighted(pixels, HIGHLIGHT_SLOPE, pixels, 0, offset).reshape(pixels.shape)
            return np.minimum(weighted, _times(ceiling, enlarged(np.repeat(weight, pixels.shape[2], axis=2))))
    return weighted


def _times(pixels: Array, factors: Array) -> Array:
    """Multiply, rounding to the pixels' own type."""
    return cv2.multiply(pixels, factors, dtype=_DEPTHS[pixels.dtype.name]).reshape(pixels.shape)
