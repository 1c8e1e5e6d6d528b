"""One picture of both images: their mean brightness, the stronger detail of the two, and the colour of either."""

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.rasters import RasterLike, open_raster
from aerloom.geometry.sampling import blurred, local_mean, sample
from aerloom.geometry.windows import Window
from aerloom.matching.greying import as_stored
from aerloom.registration.result import Registration
from aerloom.rendering.layers import Source
from aerloom.rendering.raster_layer import Reader

SCALES_PX = (1.0, 2.5)
CONTEXT_PX = 16


def fused_reader(registration: Registration) -> Reader:
    sources, warp = registration.sources, registration.warp
    assert sources
    zoom = warp.zoom_at(registration.tie_points.reference.mean(axis=0))
    lifted = sources.pair.reference.is_lifted, sources.pair.moving.is_lifted

    def read(window: Window, coarsest: float) -> Source:
        window = window.grown(CONTEXT_PX)
        images = sources.pair.images(warp, zoom, window, 1)
        ours, theirs = (
            as_stored(image) if is_lifted else image for image, is_lifted in zip(images, lifted, strict=True)
        )
        valid = np.isfinite(ours) | np.isfinite(theirs)
        grey = _fused(np.where(np.isfinite(ours), ours, theirs), np.where(np.isfinite(theirs), theirs, ours), valid)
        places = window.centres(1)
        hue = _hue(sources.reference, places)
        hue = hue if hue.any() else _hue(sources.moving, warp.to_moving(places)) * np.isfinite(theirs)[..., None]
        pixels = np.clip(grey + hue + np.zeros(3, np.float32), 0, 255).astype(np.uint8)
        return Source(pixels, (window.left, window.top), (1, 1), np.repeat(valid[..., None], 3, axis=2))

    return read


def _fused(ours: Array, theirs: Array, valid: Array) -> Array:
    levels, total = [np.nan_to_num(image)[..., None] for image in (ours, theirs)], np.zeros(1, np.float32)
    for sigma in SCALES_PX:
        smoother = [local_mean(level, valid.astype(np.float32), sigma) for level in levels]
        details = [level - smooth for level, smooth in zip(levels, smoother, strict=True)]
        energies = [blurred(detail**2, sigma) ** 2 + 1e-6 for detail in details]
        total = total + (details[0] * energies[0] + details[1] * energies[1]) / (energies[0] + energies[1])
        levels = smoother
    return total + (levels[0] + levels[1]) / 2


def _hue(source: RasterLike, places: Array) -> Array:
    """Return how far an 8-bit colour image is from grey at (rows, columns, 2) places; 0 for any other image."""
    with open_raster(source) as raster:
        window = Window.around(places.reshape(-1, 2).clip(-1, 1e8)) & raster.window
        if len(raster.bands) != 3 or raster.dtype != "uint8" or not window:
            return np.zeros(1, np.float32)
        colours = np.ascontiguousarray(raster.read(window, raster.bands)[0])
    colours = sample(colours, places[..., 0] - window.left, places[..., 1] - window.top).astype(np.float32)
    return colours - colours.mean(axis=2, keepdims=True)
