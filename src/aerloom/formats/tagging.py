"""Writes a picture as a JPEG or, with 16 bits, a TIFF, with tags as a DJI drone writes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.photo import KEY_FRAME
from aerloom.formats.vendors import number
from aerloom.geometry.lens import focal_of

SENSOR_WIDTH_MM = 13.2
WIDEST_FOV_DEG = 125  # that a map can be made with
TELEMETRY = ("longitude", "latitude", "altitude", "height", "yaw", "pitch", "roll", "fov")
_SHORT_NAMES = {"lon": "longitude", "lat": "latitude", "alt": "altitude", "heading": "yaw"}
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" '
    'xmlns:Camera="http://pix4d.com/camera/1.0/" {}/></rdf:RDF></x:xmpmeta>'
)


@dataclass(frozen=True)
class Tags:
    taken: datetime | None = None
    longitude: float | None = None
    latitude: float | None = None
    altitude_m: float | None = None
    focal: float | None = None  # in lengths of the long side
    yaw_pitch_roll_deg: tuple[float, ...] | None = None
    above_takeoff_m: float | None = None
    extra: dict[str, object] = field(default_factory=dict)  # more XMP, by prefixed names

    @classmethod
    def of(cls, telemetry: Mapping[str, float]) -> Tags:
        """Take the keys of `TELEMETRY`, with or without their units. What is not a number is unknown."""
        names = [name.lower().removesuffix("_m").removesuffix("_deg") for name in telemetry]
        values = {
            _SHORT_NAMES.get(name, name): number(value)
            for name, value in zip(names, telemetry.values(), strict=True)
        }
        if unknown := values.keys() - TELEMETRY:
            raise InputError(f"Telemetry may hold {', '.join(TELEMETRY)}, but not {min(unknown)}.")
        longitude, latitude, altitude, height, yaw, pitch, roll, fov = map(values.get, TELEMETRY)
        if abs(latitude or 0) > 90 or abs(longitude or 0) > 360:
            raise InputError(f"{latitude}, {longitude} is no latitude and longitude in degrees.")
        focal = None if fov is None else focal_of(fov, WIDEST_FOV_DEG)
        angles = None if yaw is None else (yaw, -90 if pitch is None else pitch, roll or 0)
        return cls(None, longitude, latitude, altitude, focal, angles, height)

    @property
    def has_fix(self) -> bool:
        return None not in (self.longitude, self.latitude) and bool(self.longitude or self.latitude)


def write_key_frame(path: Path, pixels: Array, tags: Tags) -> None:
    write_photo(path, pixels[..., 0] if pixels.shape[2] == 1 else pixels, tags, KEY_FRAME, quality=95)


def write_photo(path: Path, pixels: Array, tags: Tags, model: str = "Simulated camera", quality: int = 92) -> None:
    height, width = pixels.shape[:2]
    exif, values = Image.Exif(), dict(tags.extra)
    exif.update({Base.Make: "Aerloom", Base.Model: model})
    own = exif.get_ifd(IFD.Exif)
    own.update({Base.ExifImageWidth: width, Base.ExifImageHeight: height})
    if tags.taken:
        own[Base.DateTimeOriginal] = f"{tags.taken:%Y:%m:%d %H:%M:%S}"
    if tags.focal:
        own[Base.FocalLength], own[Base.FocalPlaneResolutionUnit] = _rational(tags.focal * SENSOR_WIDTH_MM), 4
        own[Base.FocalPlaneXResolution] = _rational(max(width, height) / SENSOR_WIDTH_MM)
    if tags.longitude is not None and tags.latitude is not None:
        exif.get_ifd(IFD.GPSInfo).update(gps_tags(tags.longitude, tags.latitude, tags.altitude_m))
    if tags.above_takeoff_m is not None:
        values["drone-dji:RelativeAltitude"] = f"{tags.above_takeoff_m:+.3f}"
    for name, angle in zip(("Yaw", "Pitch", "Roll"), tags.yaw_pitch_roll_deg or (), strict=False):
        values[f"drone-dji:Gimbal{name}Degree"] = f"{angle:+.2f}"
    xmp = XMP.format(" ".join(f'{name}="{value}"' for name, value in values.items())).encode()
    if pixels.dtype == "uint8":
        Image.fromarray(pixels).save(path, "JPEG", quality=quality, exif=exif, xmp=xmp)
    else:
        exif[Base.XMLPacket] = xmp
        Image.fromarray(pixels).save(path, "TIFF", exif=exif.tobytes())


def gps_tags(longitude: float, latitude: float, altitude_m: float | None) -> dict[int, object]:
    tags: dict[int, object] = {
        GPS.GPSLatitudeRef: "N" if latitude >= 0 else "S",
        GPS.GPSLatitude: _sexagesimal(latitude),
        GPS.GPSLongitudeRef: "E" if longitude >= 0 else "W",
        GPS.GPSLongitude: _sexagesimal(longitude),
    }
    if altitude_m is not None:
        tags |= {
            GPS.GPSAltitudeRef: b"\0" if altitude_m >= 0 else b"\1",
            GPS.GPSAltitude: _rational(abs(altitude_m)),
        }
    return tags


def _sexagesimal(angle: float) -> tuple[IFDRational, ...]:
    minutes, seconds = divmod(abs(angle) * 3600, 60)
    return tuple(_rational(part) for part in (*divmod(minutes, 60), seconds))


def _rational(value: float) -> IFDRational:
    return IFDRational(round(value * 100_000), 100_000)
