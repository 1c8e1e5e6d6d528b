"""Where each maker writes what in XMP. To support another maker, add a row."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from aerloom.formats.xmp import Xmp


@dataclass(frozen=True)
class Vendor:
    """Tag names within one maker's namespaces. Where a field lists alternatives, the first present is used."""

    namespaces: tuple[str, ...]  # a part of the address, whose scheme and version vary with the firmware
    yaw_pitch_roll: tuple[str, ...] = ()
    zero_pitch_is_nadir: bool = False
    latitude: tuple[str, ...] = ()
    longitude: tuple[str, ...] = ()
    altitude: tuple[str, ...] = ()
    above_takeoff: tuple[str, ...] = ()
    band: tuple[str, ...] = ()
    sensor: tuple[str, ...] = ()
    capture: tuple[str, ...] = ()  # the same in the files of all bands
    wavelength: tuple[str, ...] = ()


DJI = Vendor(
    ("drone-dji", "autelrobotics"),
    yaw_pitch_roll=("GimbalYawDegree", "GimbalPitchDegree", "GimbalRollDegree"),
    latitude=("GpsLatitude", "Latitude"),
    longitude=("GpsLongitude", "GpsLongtitude", "Longitude"),
    altitude=("AbsoluteAltitude",),
    above_takeoff=("RelativeAltitude",),
    sensor=("ImageSource",),
    band=("BandName",),
    capture=("CaptureUUID",),
)
SKYDIO = Vendor(
    ("skydio",),
    yaw_pitch_roll=("CameraOrientationNED/Yaw", "CameraOrientationNED/Pitch", "CameraOrientationNED/Roll"),
    latitude=("Latitude",),
    longitude=("Longitude",),
    altitude=("AbsoluteAltitude",),
)
PARROT = Vendor(("drone-parrot",), yaw_pitch_roll=("CameraYawDegree", "CameraPitchDegree", "CameraRollDegree"))
PIX4D = Vendor(
    ("pix4d.com", "sensefly.com/camera"),
    yaw_pitch_roll=("Yaw", "Pitch", "Roll"),
    zero_pitch_is_nadir=True,
    band=("BandName",),
    capture=("CaptureUUID",),
    wavelength=("CentralWavelength",),
)
MICASENSE = Vendor(("micasense.com",), capture=("CaptureId",))
SENSEFLY = Vendor(
    ("sensefly.com/sensefly",),
    yaw_pitch_roll=("Heading", "PitchAngle", "RollAngle"),
    zero_pitch_is_nadir=True,
    latitude=("Latitude",),
    longitude=("Longitude",),
    altitude=("AltitudeWGS84",),
    above_takeoff=("Height",),
)
VENDORS = (DJI, SKYDIO, PARROT, PIX4D, MICASENSE, SENSEFLY)
RTK_FIXED = 50
LEAST_UNFIXED_SIGMA_M = 0.2


def tags_of(vendor: Vendor, xmp: Xmp) -> dict[str, str]:
    tables = [table for address, table in xmp.items() if any(part in address for part in vendor.namespaces)]
    return {name: text for table in tables for name, text in table.items()}


def texts(xmp: Xmp, field: str) -> Iterator[str]:
    """Yield what the packet says about one of `Vendor`'s fields, best first."""
    for vendor in VENDORS:
        tags = tags_of(vendor, xmp)
        yield from (tags[name] for name in getattr(vendor, field) if name in tags)


def first_number(xmp: Xmp, field: str) -> float | None:
    return next((value for text in texts(xmp, field) if (value := number(text)) is not None), None)


def number(value: object) -> float | None:
    """Read a tag as a finite number. XMP writes fractions as `a/b`."""
    try:
        if isinstance(value, str) and "/" in value:
            numerator, denominator = value.split("/")
            value = float(numerator) / float(denominator)
        result = float(value)  # type: ignore[arg-type]
    except TypeError, ValueError, ZeroDivisionError:
        return None
    return result if math.isfinite(result) else None


def numbers(text: str, count: int) -> list[float] | None:
    """Read exactly `count` comma-separated numbers."""
    values = number_list(text)
    return values if len(values) == count else None


def number_list(text: str) -> list[float]:
    """Read comma-separated numbers; none at all if any part is no number."""
    values = [number(part) for part in text.split(",")]
    found = [value for value in values if value is not None]
    return found if len(found) == len(values) else []


def rtk_sigma(stated_m: float | None, flag: float | None) -> float | None:
    """A receiver without a fixed solution states far too small an error."""
    return stated_m if flag == RTK_FIXED or not stated_m else max(stated_m, LEAST_UNFIXED_SIGMA_M)
