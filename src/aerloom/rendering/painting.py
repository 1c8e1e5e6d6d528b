"""Warps one layer into weighted pieces of the output's tiles."""

from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.cog import TILE_PX
from aerloom.geometry.cuts import touching
from aerloom.geometry.sampling import blurred, halved, resized, sample
from aerloom.geometry.windows import Window
from aerloom.rendering.layers import Layer, Nodes

BLOCK_PX = TILE_PX // 2  # small blocks follow a layer's outline closely, and stay in the processor's cache
FAINTEST_WEIGHT = 1 / 512
SHRINK_ALLOWANCE = 1.05
ALIASING_ZOOM = 1.3  # source pixels per output pixel, above which the source is blurred first
HIGHLIGHT_SLOPE = 0.35
_DEPTHS = {"uint8": cv2.CV_8U, "uint16": cv2.CV_16U, "int16": cv2.CV_16S, "float32": cv2.CV_32F}


@dataclass(frozen=True)
class Piece:
    window: Window
    pixels: Array  # already multiplied by the layer's weight
    valid: Array  # uint8, 1 or 0


def paint(layer: Layer, area: Window, node_px: int) -> list[Piece]:
    """Paint the part of a layer that lies in `area`, evaluating its warp every `node_px` pixels."""
    lattice = area.in_blocks(node_px).grown(1)
    columns, rows = np.arange(lattice.left, lattice.right), np.arange(lattice.top, lattice.bottom)
    nodes = layer.nodes((columns + 0.5) * node_px - 0.5, (rows + 0.5) * node_px - 0.5)
    shows = touching((nodes.weight > FAINTEST_WEIGHT) & (nodes.margin > 0))
    if not shows.any():
        return []
    source, nodes = _prepared_source(layer, nodes, shows, node_px)
    pieces = []
    for block in area.in_blocks(BLOCK_PX).cells():
        cells = (Window.of_block(*block, BLOCK_PX) & area).in_blocks(node_px)
        if used := cells.where(shows[cells.within(lattice)]):
            pieces.append(_paint_block(source, nodes, lattice, used, node_px))
    return pieces


def _prepared_source(layer: Layer, nodes: Nodes, shows: Array, node_px: int) -> tuple[Array, Nodes]:
    """Read the needed part of the source at the output's resolution, and point the nodes into it."""
    steps = np.hypot(np.diff(nodes.x, axis=1), np.diff(nodes.y, axis=1))[shows[:, 1:] | shows[:, :-1]]
    zoom = float(np.median(steps[:: len(steps) // 500 + 1])) / node_px
    rows = max(int(nodes.y[shows].max() + 2 * node_px * zoom), 1)
    source, shrink = layer.read(zoom * SHRINK_ALLOWANCE, rows)
    x, y, zoom = (nodes.x + 0.5) / shrink - 0.5, (nodes.y + 0.5) / shrink - 0.5, zoom / shrink
    while zoom > 2.5:
        before, source = source.shape, halved(source)
        x = (x + 0.5) * (source.shape[1] / before[1]) - 0.5
        y = (y + 0.5) * (source.shape[0] / before[0]) - 0.5
        zoom /= 2
    if zoom > ALIASING_ZOOM:
        whole = Window(0, 0, source.shape[1], source.shape[0])
        needed = Window.around(np.column_stack([x[shows], y[shows]])).grown(3 * node_px + 4) & whole
        source = blurred(source[needed.within(whole)], 0.38 * np.sqrt(zoom**2 - 1))
        x, y = x - needed.left, y - needed.top
    return source, Nodes(x, y, nodes.margin, nodes.weight, nodes.gain)


def _paint_block(source: Array, nodes: Nodes, lattice: Window, used: Window, node_px: int) -> Piece:
    around, window = used.grown(1), used.scaled(node_px)
    part = around.within(lattice)

    def enlarged(values: Array) -> Array:
        full = around.scaled(node_px)
        return resized(values, full.shape)[window.within(full)]

    pixels = sample(source, enlarged(nodes.x[part]), enlarged(nodes.y[part]), cv2.INTER_CUBIC)
    gain, weight, margin = nodes.gain[part], nodes.weight[part], nodes.margin[part]
    weighted = _times(pixels, enlarged(gain * weight[..., None]))
    if pixels.dtype.kind == "u" and gain.max() > 1:
        # Brightening may use only part of a pixel's room below white, so highlights keep their detail.
        offset = (1 - HIGHLIGHT_SLOPE) * np.iinfo(pixels.dtype).max
        if float(pixels.max()) * (float(gain.max()) - HIGHLIGHT_SLOPE) > offset:
            ceiling = cv2.addWeighted(pixels, HIGHLIGHT_SLOPE, pixels, 0, offset)
            share = enlarged(np.repeat(weight[..., None], pixels.shape[2], axis=2))
            weighted = np.minimum(weighted, _times(ceiling.reshape(pixels.shape), share))
    valid = enlarged(weight) > FAINTEST_WEIGHT
    if margin.min() <= 0:
        valid &= enlarged(margin) > 0
    return Piece(window, weighted, valid.view(np.uint8))


def _times(pixels: Array, factors: Array) -> Array:
    """Multiply, rounding to the pixels' own type."""
    return cv2.multiply(pixels, factors, dtype=_DEPTHS[pixels.dtype.name]).reshape(pixels.shape)
