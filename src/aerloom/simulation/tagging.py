"""Writes a picture as a JPEG or, with 16 bits, a TIFF with the tags of a DJI drone."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from aerloom.arrays import Array

SENSOR_WIDTH_MM = 13.2
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" '
    'xmlns:Camera="http://pix4d.com/camera/1.0/" {}/></rdf:RDF></x:xmpmeta>'
)


@dataclass(frozen=True)
class Tags:
    taken: datetime
    longitude: float
    latitude: float
    altitude_m: float
    focal: float  # in lengths of the long side
    yaw_pitch_roll_deg: tuple[float, ...]
    extra: dict[str, object] = field(default_factory=dict)  # more XMP, by prefixed names


def write_photo(path: Path, pixels: Array, tags: Tags) -> None:
    height, width = pixels.shape[:2]
    exif = Image.Exif()
    exif.update({Base.Make: "Aerloom", Base.Model: "Simulated camera"})
    exif.get_ifd(IFD.Exif).update({
        Base.DateTimeOriginal: f"{tags.taken:%Y:%m:%d %H:%M:%S}",
        Base.FocalLength: _rational(tags.focal * SENSOR_WIDTH_MM),
        Base.FocalPlaneXResolution: _rational(width / SENSOR_WIDTH_MM),
        Base.FocalPlaneResolutionUnit: 4,
        Base.ExifImageWidth: width,
        Base.ExifImageHeight: height,
    })  # fmt: skip
    exif.get_ifd(IFD.GPSInfo).update(gps_tags(tags.longitude, tags.latitude, tags.altitude_m))
    angles = zip(("Yaw", "Pitch", "Roll"), tags.yaw_pitch_roll_deg, strict=True)
    values = {f"drone-dji:Gimbal{name}Degree": f"{angle:+.2f}" for name, angle in angles} | tags.extra
    xmp = XMP.format(" ".join(f'{name}="{value}"' for name, value in values.items())).encode()
    if pixels.dtype == "uint8":
        Image.fromarray(pixels).save(path, "JPEG", quality=92, exif=exif, xmp=xmp)
    else:
        exif[Base.XMLPacket] = xmp
        Image.fromarray(pixels).save(path, "TIFF", exif=exif.tobytes())


def gps_tags(longitude: float, latitude: float, altitude_m: float) -> dict[int, object]:
    return {
        GPS.GPSLatitudeRef: "N" if latitude >= 0 else "S",
        GPS.GPSLatitude: _sexagesimal(latitude),
        GPS.GPSLongitudeRef: "E" if longitude >= 0 else "W",
        GPS.GPSLongitude: _sexagesimal(longitude),
        GPS.GPSAltitudeRef: b"\0" if altitude_m >= 0 else b"\1",
        GPS.GPSAltitude: _rational(abs(altitude_m)),
    }


def _sexagesimal(angle: float) -> tuple[IFDRational, ...]:
    minutes, seconds = divmod(abs(angle) * 3600, 60)
    return tuple(_rational(part) for part in (*divmod(minutes, 60), seconds))


def _rational(value: float) -> IFDRational:
    return IFDRational(round(value * 100_000), 100_000)
