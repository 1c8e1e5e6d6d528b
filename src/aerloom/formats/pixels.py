"""Decodes photos as stored, ignoring EXIF orientation, because calibrations describe the stored grid."""

import re

import cv2
import numpy as np
import simplejpeg

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.headers import JpegHeader
from aerloom.formats.photo import Photo
from aerloom.formats.rasters import open_raster
from aerloom.formats.thermal import ZERO_CELSIUS_K, read_thermogram
from aerloom.geometry.sampling import resized

DAMAGED = "the file is damaged or cut short"
# What libjpeg says when picture data is missing. Its other warnings concern the headers of sound photos.
_LOSS_OF_DATA = ("premature end", "bad huffman code", "bad arithmetic code", "instead of rst")
_END_OF_IMAGE = b"\xff\xd9"
_FRAME_HEADERS = (0xC0, 0xC1, 0xC2)


def cheapest_shrink(side_px: float, wanted_px: float) -> int:
    """Return the largest factor that JPEG decodes directly and that leaves at least `wanted_px`."""
    return max(shrink for shrink in (1, 2, 4, 8) if shrink == 1 or side_px / shrink >= wanted_px)


def decode(photo: Photo, shrink: int = 1, rows: int | None = None) -> Array:
    """Return height x width x bands, each pixel standing for `shrink` x `shrink` of the photo's.

    With `rows`, the result may stop anywhere below that many of the photo's rows.
    """
    try:
        if photo.is_jpeg and not photo.unit:
            return _decode_jpeg(photo, shrink, rows, strict=False)
        return shrunk(_decode_thermogram(photo) if photo.is_jpeg else _decode_tiff(photo), shrink)
    except (OSError, EOFError, ValueError, InputError) as error:
        raise InputError(DAMAGED) from error


def decode_and_check(photo: Photo, shrink: int) -> tuple[Array, bool]:
    """As `decode`, but refuse a picture with parts missing. Also say whether it has data to spare.

    That is what a corrupted block leaves behind, but some cameras pad every file so.
    """
    if not photo.is_jpeg or photo.unit:
        return decode(photo, shrink), False
    try:
        return _decode_jpeg(photo, shrink, None, strict=True), False
    except (OSError, ValueError) as error:
        complaint = str(error).lower()
    pixels, data = decode(photo, shrink), photo.path.read_bytes()
    # Only libjpeg's first complaint is known, so a harmless one could hide that the end is missing.
    if any(sign in complaint for sign in _LOSS_OF_DATA) or _END_OF_IMAGE not in data[len(data) // 8 :]:
        raise InputError(DAMAGED)
    return pixels, bool(re.search(r"extraneous bytes before marker 0xd[0-79]", complaint))


def _decode_jpeg(photo: Photo, shrink: int, rows: int | None, strict: bool) -> Array:
    data = np.fromfile(photo.path, np.uint8).data
    height = min((rows // 16 + 2) * 16, photo.height) if rows else photo.height
    if height < photo.height:
        _state_height(data, height)
    size = {"min_width": -(-photo.width // shrink), "min_height": -(-height // shrink)}
    return simplejpeg.decode_jpeg(data, "RGB" if photo.bands == 3 else "GRAY", strict=strict, **size)


def _state_height(data: memoryview, rows: int) -> None:
    """Lower the height in a JPEG's header. Decoding then stops there, which no decoder offers as an option."""
    at = 2
    while at + 9 < len(data) and data[at] == 0xFF:
        if data[at + 1] in _FRAME_HEADERS:
            data[at + 5 : at + 7] = rows.to_bytes(2)
            return
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])


def _decode_tiff(photo: Photo) -> Array:
    with open_raster(photo.path) as raster:
        bands = raster.dataset.read(raster.bands, out_dtype=photo.dtype)
    if photo.kelvin_per_count:
        bands = bands * photo.kelvin_per_count - ZERO_CELSIUS_K
    return np.ascontiguousarray(np.moveaxis(bands, 0, 2))


def _decode_thermogram(photo: Photo) -> Array:
    with photo.path.open("rb") as file:
        header = JpegHeader.read(file)
        thermogram = read_thermogram(header.segments, photo.camera.partition(" ")[0], header.width, header.height)
    if not thermogram:
        raise InputError(DAMAGED)
    return thermogram.values[..., None].copy()


def shrunk(pixels: Array, shrink: int) -> Array:
    """Average blocks as a JPEG decoder does, counting the last ones as whole."""
    if shrink == 1:
        return pixels
    padded = np.pad(pixels, [(0, -len(pixels) % shrink), (0, -pixels.shape[1] % shrink), (0, 0)], "edge")
    return resized(padded, (len(padded) // shrink, padded.shape[1] // shrink), cv2.INTER_AREA)
