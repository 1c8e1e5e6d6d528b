"""Masks as image editors and labelling tools save them."""

import re
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.rasters import open_raster

SAME_SHAPE = 0.02
_MASK_ENDING = re.compile(r"(?i)(\.(jpe?g|tiff?))?([_.-]mask)?$")


def photo_stem(mask_stem: str) -> str:
    return _MASK_ENDING.sub("", mask_stem, 1).lower()


def read_colours(path: Path, photo_width: int, photo_height: int) -> Array:
    """Return 8-bit RGB, black where it is transparent. The mask may be smaller or larger than its photo."""
    with open_raster(path) as raster:
        height, width = raster.window.shape
        if abs(width * photo_height / (height * photo_width) - 1) > SAME_SHAPE:
            raise InputError(
                f"The mask {path} has {width} x {height} pixels, which is not the shape of its photo's "
                f"{photo_width} x {photo_height}; save it unturned and uncropped."
            )
        values, valid = raster.read(raster.window, raster.bands[:3])
        if palette := raster.palette(raster.bands[0]):
            values = np.array([colour[:3] for colour in palette.values()], np.uint8)[values[..., 0]]
    values = np.where(valid.all(axis=2, keepdims=True), values, 0)
    if values.dtype.kind == "f" or values.max() > 255:
        values = np.rint(values.clip(0) * (255 / max(values.max(), 1e-9)))
    return np.take(values.astype(np.uint8), range(3), axis=2, mode="clip")
