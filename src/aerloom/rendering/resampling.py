"""Reads a layer's source at the output's resolution, and interpolates it without aliasing or smearing its gaps."""

from dataclasses import dataclass, replace
from math import prod

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.cuts import touching
from aerloom.geometry.sampling import blurred, halved, nearest, sample
from aerloom.geometry.windows import Window
from aerloom.rendering.layers import Layer, Nodes, Source

SHRINK_ALLOWANCE = 1.05
ALIASING_ZOOM = 1.3  # source pixels per output pixel, above which the source is blurred first
HAS_AVX512 = cv2.checkHardwareSupport(256)  # CV_CPU_AVX512_SKX, which has no name in Python


@dataclass(frozen=True)
class Resampler:
    source: Source
    smooth: Array  # the source's pixels, blurred as the output's resolution needs
    near_gap: Array | None  # where interpolation would touch an invalid value
    codec: TileCodec
    bounded: bool  # whether the source ends at its last pixel; a blended one has a margin of its own

    @classmethod
    def prepare(cls, layer: Layer, nodes: Nodes, shows: Array, node_px: int, codec: TileCodec) -> Resampler:
        steps = np.hypot(np.diff(nodes.x, axis=1), np.diff(nodes.y, axis=1))[shows[:, 1:] | shows[:, :-1]]
        zoom = float(np.median(steps[:: len(steps) // 500 + 1])) / node_px
        needed = Window.around(np.column_stack([nodes.x[shows], nodes.y[shows]])).grown(
            int((node_px + 4) * zoom) + 3
        )
        source = layer.read(needed, zoom * SHRINK_ALLOWANCE)
        while zoom > 2.5 * source.scale[0] and source.valid is None and not codec.nearest:
            half = halved(source.pixels)
            across, down = np.multiply(source.scale, np.divide(source.pixels.shape[1::-1], half.shape[1::-1]))
            source = replace(source, pixels=half, scale=(float(across), float(down)))
        zoom, smooth = zoom / source.scale[0], source.pixels
        if zoom > ALIASING_ZOOM and not codec.nearest:
            whole = Window(0, 0, smooth.shape[1], smooth.shape[0])
            part = (Window.around((needed.corners - source.corner) / source.scale) & whole).within(whole)
            smooth = np.empty_like(smooth)
            smooth[part] = blurred(source.pixels[part], 0.38 * np.sqrt(zoom**2 - 1))
        near_gap = (
            None
            if source.valid is None
            else touching(np.asarray(~source.valid.all(axis=2)), 2 + round(zoom) * (zoom > ALIASING_ZOOM))
        )
        return cls(source, smooth, near_gap, codec, nodes.weight is None)

    def located(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Turn pixels of the source at full size into those that were read."""
        (left, top), (across, down) = self.source.corner, self.source.scale
        return (x + (0.5 - left)) / across - 0.5, (y + (0.5 - top)) / down - 0.5

    def __call__(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return the pixels at located places, and which are valid."""
        source = self.source
        pixels = nearest(source.pixels, x, y) if self.codec.nearest else _bicubic(self.smooth, x, y)
        valid, doubtful = np.ones(x.shape, bool), np.zeros(x.shape, bool)
        if self.bounded:
            height, width = source.pixels.shape[:2]
            valid = (x >= -0.5) & (x < width - 0.5) & (y >= -0.5) & (y < height - 0.5)
        if self.codec.nodata is not None:
            doubtful = (pixels == self.codec.nodata).any(axis=2)  # an overshoot must not turn into a gap
        if self.near_gap is not None:
            doubtful |= sample(self.near_gap.view(np.uint8), x, y, cv2.INTER_NEAREST) > 0
        if doubtful.any():
            pixels[doubtful] = nearest(source.pixels, x[doubtful], y[doubtful])
            if source.valid is not None:
                valid[doubtful] &= nearest(source.valid, x[doubtful], y[doubtful]).any(axis=1)
        return pixels, valid


def _bicubic(image: Array, x: Array, y: Array) -> Array:
    """With AVX-512, OpenCV interpolates floats nearly twice as fast as bytes, and without it slower."""
    if not HAS_AVX512 or image.dtype != np.uint8 or image.shape[2] > 4:
        return sample(image, x, y, cv2.INTER_CUBIC)
    whole = Window(0, 0, image.shape[1], image.shape[0])
    ends = np.fmin(np.fmax([cv2.minMaxLoc(axis)[:2] for axis in (x, y)], -1e9), 1e9).T  # NaN too
    part = Window.around(ends).grown(2) & whole
    if not part or prod(part.shape) > 4 * x.size:
        return sample(image, x, y, cv2.INTER_CUBIC)
    values = sample(image[part.within(whole)].astype(np.float32), x - part.left, y - part.top, cv2.INTER_CUBIC)
    return cv2.convertScaleAbs(cv2.threshold(values, 0, 0, cv2.THRESH_TOZERO, values)[1]).reshape(values.shape)
