"""What a photo's file says about it. Every tag is a hint that may be absent or wrong."""

import struct
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, Base

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats import vendors
from aerloom.formats.calibration import LensSource, read_lens
from aerloom.formats.headers import JpegHeader, tiff_tags
from aerloom.formats.radiometry import Response, read_response
from aerloom.formats.rasters import Raster, open_dataset
from aerloom.formats.thermal import CELSIUS, read_thermogram
from aerloom.formats.tiff import GEO_KEYS, SOFTWARE
from aerloom.formats.vendors import first_number, number
from aerloom.formats.xmp import Xmp, parse_xmp
from aerloom.geometry.lens import Lens
from aerloom.geometry.rotations import attitude_from_angles
from aerloom.runtime.limits import MAX_PHOTO_PIXELS, MIN_PHOTO_SIDE_PX

JPEG_START = b"\xff\xd8"
TIFF_STARTS = (b"II", b"MM")
KEY_FRAME = "key frame"  # the model of those that Aerloom takes from a video
THERMAL = "thermal"
THERMAL_BANDS = (THERMAL, "lwir")
PIXEL_TYPES = ("uint8", "uint16", "int16", "float32")  # others are read as the last


class OwnOutputError(InputError):
    """The file is a map that Aerloom wrote."""


@dataclass(frozen=True)
class Fix:
    latitude: float
    longitude: float
    altitude_m: float | None  # the reference (sea level or ellipsoid) is the receiver's and unknown
    horizontal_sigma_m: float | None = None  # as stated
    vertical_sigma_m: float | None = None


@dataclass(frozen=True)
class Photo:
    path: Path
    is_jpeg: bool
    width: int
    height: int
    bands: int
    dtype: str
    band_names: tuple[str, ...]  # one for each band, or none
    unit: str  # of a thermal camera's values, where it is known
    kelvin_per_count: float | None
    wavelength_nm: float | None
    capture: str  # the maker's mark on the files of one exposure
    response: Response | None  # of a multispectral camera's band
    camera: str
    serial: str
    lens: Lens
    lens_source: LensSource
    taken_s: float | None
    fix: Fix | None
    above_takeoff_m: float | None
    attitude: Array | None
    mask: Path | None = None

    @property
    def is_thermal(self) -> bool:
        return self.band_names == (THERMAL,)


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
    names: tuple[str, ...]
    with path.open("rb") as file:
        start = file.read(2)
        file.seek(0)
        if start == JPEG_START:
            header = JpegHeader.read(file)
            width, height, bands, dtype = header.width, header.height, header.bands, "uint8"
            (exif, gps), packet, names = header.tags, header.xmp, ()
            if thermogram := read_thermogram(header.segments, _text(exif.get(Base.Make)), width, height):
                (height, width), bands, dtype = thermogram.values.shape, 1, thermogram.values.dtype.name
        elif start in TIFF_STARTS:
            with Raster(open_dataset(path), path.name) as raster:
                (height, width), bands, dtype = raster.window.shape, len(raster.bands), raster.dtype
                names, thermogram = tuple(raster.dataset.descriptions[band - 1] for band in raster.bands), None
            exif, gps = tiff_tags(file)
            packet = exif.get(Base.XMLPacket, b"")
            dtype = dtype if dtype in PIXEL_TYPES else "float32"
        else:
            raise InputError("the file is not a JPEG or TIFF image" if start else "the file is empty")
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
    names = (THERMAL,) if thermogram else _band_names(path, make, bands, xmp) or (names if all(names) else ())
    kelvin_per_count = _kelvin_per_count(xmp) if dtype == "uint16" and not thermogram else None
    return Photo(
        path=path,
        is_jpeg=start == JPEG_START,
        width=width,
        height=height,
        bands=bands,
        dtype="float32" if kelvin_per_count else dtype,
        band_names=names,
        unit=thermogram.unit if thermogram else CELSIUS if kelvin_per_count else "",
        kelvin_per_count=kelvin_per_count,
        wavelength_nm=first_number(xmp, "wavelength"),
        capture=next(vendors.texts(xmp, "capture"), ""),
        response=read_response(exif, xmp) if bands == 1 and dtype.startswith("u") else None,
        camera=model if model.startswith(make) else f"{make} {model}".strip(),
        serial=_text(exif.get(Base.BodySerialNumber)),
        lens=lens,
        lens_source="guess" if model == KEY_FRAME else lens_source,  # video crops the sensor by an unstated share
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


def _band_names(path: Path, make: str, bands: int, xmp: Xmp) -> tuple[str, ...]:
    names = tuple(name.strip() for name in next(vendors.texts(xmp, "band"), "").split(","))
    # A thermal camera's JPEG is a colour picture too. Older DJI models tell it apart only by the file's name.
    is_thermal = "InfraredCamera" in vendors.texts(xmp, "sensor") or names[0].lower() in THERMAL_BANDS
    if is_thermal or (make == "DJI" and path.stem.endswith(("_T", "_THRM"))):
        return (THERMAL,)
    return names if len(names) == bands and all(names) else ()


def _kelvin_per_count(xmp: Xmp) -> float | None:
    """FLIR's cores state it, and the others that follow Pix4D's schema count hundredths."""
    tags = vendors.tags_of(vendors.PIX4D, xmp)
    if "TlinearGain" in tags:
        return number(tags["TlinearGain"]) or None
    return 0.01 if tags.get("BandName", "").upper() == "LWIR" else None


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
            return Fix(latitude, longitude, _altitude(gps, xmp), *_sigmas_m(xmp))
    return None


def _sigmas_m(xmp: Xmp) -> tuple[float | None, float | None]:
    dji, pix4d = vendors.tags_of(vendors.DJI, xmp), vendors.tags_of(vendors.PIX4D, xmp)
    if flag := number(dji.get("RtkFlag")):
        east, north, up = (number(dji.get(f"RtkStd{axis}")) or 0 for axis in ("Lon", "Lat", "Hgt"))
        return vendors.rtk_sigma(max(east, north) or None, flag), vendors.rtk_sigma(up or None, flag)
    return number(pix4d.get("GPSXYAccuracy")) or None, number(pix4d.get("GPSZAccuracy")) or None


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
