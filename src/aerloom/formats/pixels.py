"""Decodes photos as stored, ignoring EXIF orientation, because calibrations describe the stored grid."""

import cv2
import numpy as np
import simplejpeg

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.photo import Photo
from aerloom.formats.rasters import open_raster

# What libjpeg says when picture data is missing. Its other warnings concern the headers of sound photos.
_LOSS_OF_DATA = ("premature end", "bad huffman code", "bad arithmetic code", "instead of rst")
_FRAME_HEADERS = (0xC0, 0xC1, 0xC2)


def cheapest_shrink(side_px: float, wanted_px: float) -> int:
    """Return the largest factor that JPEG decodes directly and that leaves at least `wanted_px`."""
    return max(shrink for shrink in (1, 2, 4, 8) if shrink == 1 or side_px / shrink >= wanted_px)


def decode(photo: Photo, shrink: int = 1, rows: int | None = None) -> Array:
    """Return height x width x bands, each pixel standing for `shrink` x `shrink` of the photo's.

    With `rows`, the result may stop anywhere below that many of the photo's rows.
    """
    try:
        return (
            _decode_jpeg(photo, shrink, rows or photo.height)
            if photo.is_jpeg
            else _decode_tiff(photo, shrink)
        )
    except (OSError, ValueError) as error:
        raise InputError("the file is damaged or cut short") from error


def _decode_jpeg(photo: Photo, shrink: int, rows: int) -> Array:
    data = np.fromfile(photo.path, np.uint8).data
    rows = min((rows // 16 + 2) * 16, photo.height)
    options = {
        "colorspace": "RGB" if photo.bands == 3 else "GRAY",
        "min_width": -(-photo.width // shrink),
        "min_height": -(-rows // shrink),
    }
    if rows < photo.height:
        _state_height(data, rows)
        return simplejpeg.decode_jpeg(data, strict=False, **options)
    try:
        return simplejpeg.decode_jpeg(data, **options)
    except ValueError as error:
        ends_early = bytes(data).rfind(b"\xff\xd9") < bytes(data).rfind(b"\xff\xda")
        if ends_early or any(sign in str(error).lower() for sign in _LOSS_OF_DATA):
            raise
    return simplejpeg.decode_jpeg(data, strict=False, **options)


def _state_height(data: memoryview, rows: int) -> None:
    """Lower the height in a JPEG's header. Decoding then stops there, which no decoder offers as an option."""
    at = 2
    while at + 9 < len(data) and data[at] == 0xFF:
        if data[at + 1] in _FRAME_HEADERS:
            data[at + 5 : at + 7] = rows.to_bytes(2)
            return
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])


def _decode_tiff(photo: Photo, shrink: int) -> Array:
    with open_raster(photo.path) as (raster, indexes):
        bands = raster.read(indexes, out_dtype=photo.dtype)
    if shrink > 1:
        padded = np.pad(bands, [(0, 0), (0, -photo.height % shrink), (0, -photo.width % shrink)], "edge")
        bands = [
            cv2.resize(b, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA) for b in padded
        ]
    return np.stack(bands, axis=2)
