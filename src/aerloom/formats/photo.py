"""What a photo's file says about it. Every tag is a hint that may be absent or wrong."""

import struct
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from PIL import Image, JpegImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats import vendors
from aerloom.formats.calibration import LensSource, read_lens
from aerloom.formats.rasters import Raster, open_dataset
from aerloom.formats.tiff import GEO_KEYS, SOFTWARE
from aerloom.formats.vendors import first_number, number
from aerloom.formats.xmp import Xmp, parse_xmp
from aerloom.geometry.lens import Lens
from aerloom.geometry.rotations import attitude_from_angles
from aerloom.runtime.limits import MAX_PHOTO_PIXELS, MIN_PHOTO_SIDE_PX

JPEG_START = b"\xff\xd8"
TIFF_STARTS = (b"II", b"MM")
PIXEL_TYPES = ("uint8", "uint16", "int16", "float32")  # others are read as the last


class OwnOutputError(InputError):
    """The file is a map that Aerloom wrote."""


@dataclass(frozen=True)
class Fix:
    latitude: float
    longitude: float
    altitude_m: float | None  # the reference (sea level or ellipsoid) is the receiver's and unknown


@dataclass(frozen=True)
class Photo:
    path: Path
    is_jpeg: bool
    width: int
    height: int
    bands: int
    dtype: str
    band_name: str
    camera: str
    serial: str
    lens: Lens
    lens_source: LensSource
    taken_s: float | None
    fix: Fix | None
    above_takeoff_m: float | None
    attitude: Array | None


def read_photo(path: Path) -> Photo:
    """Read a JPEG's or TIFF's tags. Raises InputError with the reason why the file is no photo."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns about each odd tag
            return _read(path)
    except PermissionError as error:
        raise InputError("no permission to read the file") from error
    except (OSError, SyntaxError, ValueError, EOFError, OverflowError, struct.error) as error:
        raise InputError("the file is damaged: its header cannot be read") from error


def _read(path: Path) -> Photo:
    with path.open("rb") as file:
        start = file.read(2)
        file.seek(0)
        if start == JPEG_START:
            image = JpegImagePlugin.JpegImageFile(file)
            (width, height), bands, dtype = image.size, min(len(image.getbands()), 3), "uint8"
            tags, packet = image.getexif(), image.info.get("xmp", b"")
        elif start in TIFF_STARTS:
            with Raster(open_dataset(path), path.name) as raster:
                (height, width), bands, dtype = raster.window.shape, len(raster.bands), raster.dtype
            tags = Image.Exif()
            tags.load_from_fp(file)
            packet = tags.get(Base.XMLPacket, b"")
            dtype = dtype if dtype in PIXEL_TYPES else "float32"
        else:
            raise InputError("the file is not a JPEG or TIFF image" if start else "the file is empty")
        exif, gps = {**tags, **tags.get_ifd(IFD.Exif)}, tags.get_ifd(IFD.GPSInfo)
    if _text(exif.get(Base.Software)) == SOFTWARE:
        raise OwnOutputError("a map made by Aerloom")
    if GEO_KEYS in exif and not gps:
        raise InputError("the file is a map already, not a photo")
    if width * height > MAX_PHOTO_PIXELS:
        raise InputError(f"{width} x {height} pixels is over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels")
    if min(width, height) < MIN_PHOTO_SIDE_PX:
        raise InputError(f"{width} x {height} pixels is too small to match")
    xmp = parse_xmp(packet if isinstance(packet, bytes) else _text(packet).encode())
    lens, lens_source = read_lens(exif, xmp, width, height)
    make, model = _text(exif.get(Base.Make)), _text(exif.get(Base.Model))
    return Photo(
        path=path,
        is_jpeg=start == JPEG_START,
        width=width,
        height=height,
        bands=bands,
        dtype=dtype,
        band_name=_band_name(path, make, bands, xmp),
        camera=model if model.startswith(make) else f"{make} {model}".strip(),
        serial=_text(exif.get(Base.BodySerialNumber)),
        lens=lens,
        lens_source=lens_source,
        taken_s=_time(exif),
        fix=_fix(gps, xmp),
        above_takeoff_m=first_number(xmp, "above_takeoff"),
        attitude=_attitude(gps, xmp),
    )


def _text(value: object) -> str:
    if isinstance(value, tuple) and len(value) == 1:
        value = value[0]
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value or "")
    return text.partition("\0")[0].strip()


def _band_name(path: Path, make: str, bands: int, xmp: Xmp) -> str:
    # A thermal camera's JPEG is a colour picture too. Older DJI models tell it apart only by the file's name.
    if "InfraredCamera" in vendors.texts(xmp, "sensor") or (make == "DJI" and path.stem.endswith(("_T", "_THRM"))):
        return "thermal"
    return next(vendors.texts(xmp, "band"), "") if bands == 1 else ""


def _time(exif: Mapping[int, Any]) -> float | None:
    text = _text(exif.get(Base.DateTimeOriginal) or exif.get(Base.DateTime))
    try:
        # The zone is unknown, and only differences matter.
        return datetime.fromisoformat(text[:10].replace(":", "-") + text[10:]).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _fix(gps: Mapping[int, Any], xmp: Xmp) -> Fix | None:
    positions = (
        (
            _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef)),
            _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef)),
        ),
        (first_number(xmp, "latitude"), first_number(xmp, "longitude")),
    )
    for latitude, longitude in positions:
        # Receivers write 0, 0 until they have a fix.
        if latitude is None or longitude is None or latitude == longitude == 0:
            continue
        if abs(latitude) <= 90 and abs(longitude) <= 360:
            return Fix(latitude, longitude, _altitude(gps, xmp))
    return None


def _degrees(value: object, hemisphere: object) -> float | None:
    parts = [number(part) for part in (value if isinstance(value, tuple) else [value])]
    if not parts or parts[0] is None:
        return None
    size = sum(abs(part or 0) / 60**place for place, part in enumerate(parts))
    return -size if _text(hemisphere).upper()[:1] in ("S", "W") or parts[0] < 0 else size


def _altitude(gps: Mapping[int, Any], xmp: Xmp) -> float | None:
    altitude = number(gps.get(GPS.GPSAltitude))
    if altitude is None:
        return first_number(xmp, "altitude")
    return -abs(altitude) if gps.get(GPS.GPSAltitudeRef) in (1, b"\x01") else altitude


def _attitude(gps: Mapping[int, Any], xmp: Xmp) -> Array | None:
    for vendor in vendors.VENDORS:
        tags = vendors.tags_of(vendor, xmp)
        angles = vendors.numbers(",".join(tags.get(name, "") for name in vendor.yaw_pitch_roll), 3)
        if angles and any(angles):  # all zeros means unknown
            return attitude_from_angles(*angles, zero_is_nadir=vendor.zero_pitch_is_nadir)
    direction = number(gps.get(GPS.GPSImgDirection))
    return attitude_from_angles(direction, 0, 0, zero_is_nadir=True) if direction else None
