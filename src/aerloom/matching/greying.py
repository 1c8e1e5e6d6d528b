"""Turns any raster into the grey picture by which it is matched."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.rasters import Raster
from aerloom.geometry.cuts import touching
from aerloom.geometry.windows import Window
from aerloom.runtime.limits import MAX_RASTER_PIXELS, MIN_RASTER_SIDE_PX

STRIP_VALUES = 4_000_000
SAMPLE_SIDE_PX = 160
MOST_BANDS = 12
MOST_CLASSES = 24  # an 8-bit image with no higher value is a map of classes, in which 0 is one of them
SKEWED = 3.0  # how much farther the 99th percentile lies above the median than the 1st below, in linear SAR
BORDER_FRINGE_PX = 2
_LIFTED = np.sqrt(255 * np.arange(256, dtype=np.float32))

Band = int | str
Tone = Callable[[Array], Array]


def choose_bands(raster: Raster, wanted: Band | Sequence[Band] | None) -> list[int]:
    """Bands are numbered from 1, or named as in the file; several may be joined by commas."""
    if wanted is None:
        return raster.bands[:: -(-len(raster.bands) // MOST_BANDS) if len(raster.bands) > 2 * MOST_BANDS else 1]
    words = wanted.split(",") if isinstance(wanted, str) else [wanted] if isinstance(wanted, int) else wanted
    known: dict[str, int] = {}
    for index, name, colour in zip(
        raster.dataset.indexes, raster.dataset.descriptions, raster.dataset.colorinterp, strict=True
    ):
        known |= {colour.name: index, (name or str(index)).lower(): index}
    known |= {str(index): index for index in raster.dataset.indexes}
    for word in words or [""]:
        if str(word).strip().lower() not in known:
            names = ", ".join(name for name in raster.dataset.descriptions[:20] if name)
            listed = f"1 to {raster.dataset.count}" + f" ({names})" * bool(names)
            raise InputError(f"There is no band {word} in {raster.name}; its bands are {listed}.")
    return [known[str(word).strip().lower()] for word in words]


def read_grey(raster: Raster, bands: list[int]) -> tuple[Array, bool]:
    """Return the mean of the bands, each evenly stretched, as uint8 with 0 where nothing is known.

    Also return whether its dark parts were lifted.
    """
    height, width = raster.window.shape
    if min(height, width) < MIN_RASTER_SIDE_PX or height * width > MAX_RASTER_PIXELS:
        raise InputError(
            f"Cannot use {raster.name}: it is {width} x {height} pixels, and the limits are {MIN_RASTER_SIDE_PX} "
            f"a side and {MAX_RASTER_PIXELS // 10**6:,} megapixels."
        )
    rows = max(STRIP_VALUES // (width * len(bands)), 1)
    strips = [Window(0, top, width, min(top + rows, height)) for top in range(0, height, rows)]
    # A small raster is its own sample, and is read only once.
    skip = max(height, width) // SAMPLE_SIDE_PX + 1
    whole = raster.read(raster.window, bands) if len(strips) == 1 else None
    sampled = (
        [part[::skip, ::skip] for part in whole]
        if whole
        else raster.read(raster.window, bands, (height // skip + 1, width // skip + 1))
    )
    tones = {
        number: tone
        for number, band in enumerate(bands)
        if (tone := _tone(raster, band, *(part[..., number] for part in sampled)))
    }
    if not tones:
        raise InputError(
            f"There is nothing to match in {raster.name}: it is {'constant' if sampled[1].any() else 'all nodata'}."
        )

    grey, blank = np.empty((height, width), np.uint8), np.ones((height + 2, width + 2), np.uint8)
    for strip in strips:
        values, valid = whole or raster.read(strip, bands)
        total = sum(tone(values[..., number]) for number, tone in tones.items())
        part = np.maximum(cv2.convertScaleAbs(np.asarray(total), alpha=1 / len(tones)), 1)
        grey[strip.within(raster.window)] = part * np.all([valid[..., number] for number in tones], axis=0)
        blank[strip.top + 1 : strip.bottom + 1, 1:-1] = np.all(
            [_is_fill(values[..., number]) for number in tones], axis=0
        )
    # A black area that touches the frame is padding that the file does not declare, and its outline is no content.
    cv2.floodFill(blank, None, (0, 0), 2)
    is_classes = sampled[0].dtype == np.uint8 and sampled[0].max() <= MOST_CLASSES
    if not is_classes and (border := blank[1:-1, 1:-1] == 2).any():
        np.putmask(grey, touching(border, BORDER_FRINGE_PX), 0)
    if np.count_nonzero(grey) < MIN_RASTER_SIDE_PX**2 / 2:
        raise InputError(f"There is nothing to match in {raster.name}: nearly all of it is nodata or black.")
    return grey, _lift in tones.values()


def as_stored(grey: Array) -> Array:
    """Undo the lifting of an 8-bit image's dark parts."""
    return grey**2 / 255


def _lift(values: Array) -> Array:
    """Let the dark parts of night and radar pictures count."""
    return cv2.LUT(values, _LIFTED)


def _is_fill(values: Array) -> Array:
    return values <= 1 if values.dtype == np.uint8 else (values == 0) | (values <= -9999)


def _tone(raster: Raster, band: int, values: Array, valid: Array) -> Tone | None:
    """Return the curve from a band's values to float32 from 0 to 255, or None if it shows nothing."""
    if not valid.any() or values[valid].min() == values[valid].max():
        return None
    if palette := raster.palette(band):
        greys = np.zeros(65536, np.float32)
        greys[list(palette)] = np.mean(np.array(list(palette.values()))[:, :3], axis=1)
        return lambda values: greys[values]
    if values.dtype == np.uint8 and values.max() > MOST_CLASSES:
        return _lift
    content = values[valid & ~_is_fill(values)]
    if not len(content) or content.min() == content.max() or values.dtype == np.uint8:
        content = values[valid]
    least, low, middle, high, most = np.percentile(content, [0, 1, 50, 99, 100]).tolist()
    low, high = (low, high) if high > low else (least, most)
    # Speckle multiplies and radar's range is vast, so linear SAR is matched in its logarithm, as if it were in dB.
    if low > 0 and high - middle > SKEWED * (middle - low) and high > 4 * low:
        linear = _stretch(np.log(low), np.log(high))
        return lambda values: linear(np.log(np.maximum(values, np.float32(low / 4))))
    return _stretch(low, high)


def _stretch(low: float, high: float) -> Tone:
    def tone(values: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.clip(((values - low) * (200 / (high - low)) + 25).astype(np.float32), 0, 255)

    return lambda values: cv2.patchNaNs(tone(values if values.dtype.kind == "f" else values.astype(np.float32)))
