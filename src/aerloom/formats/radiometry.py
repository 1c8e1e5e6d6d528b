"""What a multispectral camera's tags say about turning a band's counts into light."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval
from PIL.ExifTags import Base

from aerloom.arrays import Array
from aerloom.formats.vendors import DJI, MICASENSE, PIX4D, number, number_list, tags_of
from aerloom.formats.xmp import Xmp
from aerloom.geometry.sampling import NodeLattice
from aerloom.geometry.windows import Window

FULL_SCALE = 2**16
VIGNETTE_STEP_PX = 8
# Some early RedEdge firmware states the first exposure time when it used the second.
_MISSTATED_EXPOSURE_S = 1 / 6329, 0.000274
_SUNSHINE_SAMPLE = np.dtype(
    [("time", "<u8"), ("count", "<u2"), ("infrared", "<u2"), ("gain", "<u2"), ("ms", "<u2"), ("angles", "<3f4")]
)


@dataclass(frozen=True)
class Vignette:
    """The share of the light that reaches each pixel, as a polynomial."""

    terms: tuple[float, ...] = ()
    centre: tuple[float, ...] = ()  # with it, the terms are of the distance in pixels, from the first power on
    powers: tuple[float, ...] = ()  # otherwise of x and y as shares of the sides, two powers for each term
    is_gain: bool = False  # DJI's polynomial makes up for the loss, where the others' describes it


@dataclass(frozen=True)
class Response:
    """Radiance is `(count - black) * scale / (vignette * (1 + per_row * row))`."""

    black: float = 0.0
    scale: float = 1.0
    per_row: float = 0.0
    vignette: Vignette = Vignette()
    irradiance: float | None = None  # the light sensor's reading, as the radiance of a white surface
    is_comparable: bool = False  # whether the bands' scales are calibrated against each other
    is_absolute: bool = False  # whether radiance over irradiance is reflectance, and not only in proportion

    @property
    def is_stated(self) -> bool:
        return self != Response()

    def __call__(self, counts: Array) -> Array:
        """Return float32 radiance for (rows, columns) counts at full size."""
        values = counts.astype(np.float32)
        values -= self.black
        values *= _gains(self.vignette, counts.shape)
        values *= (self.scale / (1 + self.per_row * np.arange(len(counts))[:, None])).astype(np.float32)
        return np.maximum(values, 0, out=values)


def read_response(exif: Mapping[int, Any], xmp: Xmp) -> Response:
    camera, dji = tags_of(PIX4D, xmp), tags_of(DJI, xmp)
    if "SensorGain" in dji:
        return _dji(exif, camera | dji)
    exposure_s = number(exif.get(Base.ExposureTime)) or 1.0
    gain = next((iso for tag in (Base.ISOSpeed, Base.ISOSpeedRatings) if (iso := number(exif.get(tag)))), 100) / 100
    black = _black_level(exif, camera)
    response = Response(black, 1 / (gain * exposure_s), vignette=_vignette(camera))
    micasense = camera | tags_of(MICASENSE, xmp)
    if len(calibration := number_list(micasense.get("RadiometricCalibration", ""))) == 3:
        if abs(exposure_s - _MISSTATED_EXPOSURE_S[0]) < 1e-6:
            exposure_s = _MISSTATED_EXPOSURE_S[1]
        scale, per_row = (
            calibration[0] / (FULL_SCALE * gain * exposure_s),
            calibration[1] / exposure_s - calibration[2],
        )
        return Response(black, scale, per_row, response.vignette, _dls_irradiance(micasense), True, True)
    if "IrradianceList" in camera:
        return _sequoia(response, camera, gain, exposure_s)
    return replace(response, irradiance=_positive(camera.get("Irradiance") or camera.get("SunSensor")))


def _positive(text: str | None) -> float | None:
    value = number(text)
    return value if value and value > 0 else None


def _black_level(exif: Mapping[int, Any], tags: dict[str, str]) -> float:
    stated = exif.get(Base.BlackLevel) or tags.get("BlackLevel") or tags.get("BlackCurrent") or ""
    levels = number_list(",".join(map(str, stated)) if isinstance(stated, tuple) else str(stated))
    return float(np.mean(levels or 0))


def _vignette(tags: dict[str, str]) -> Vignette:
    terms, powers, radial, centre = (
        tuple(number_list(tags.get(f"Vignetting{name}", "")))
        for name in ("Polynomial2D", "Polynomial2DName", "Polynomial", "Center")
    )
    if terms and len(powers) == 2 * len(terms):
        return Vignette(terms, powers=powers)
    return Vignette(radial, centre) if len(centre) == 2 else Vignette()


def _dji(exif: Mapping[int, Any], tags: dict[str, str]) -> Response:
    """As in DJI's image processing guide for the Mavic 3M."""
    gain, adjustment, exposure_us = (
        _positive(tags.get(name)) or 1.0 for name in ("SensorGain", "SensorGainAdjustment", "ExposureTime")
    )
    centre = number_list(",".join(tags.get(f"CalibratedOpticalCenter{axis}", "") for axis in "XY"))
    terms = (
        number_list(tags.get("VignettingData", "")) if centre and number(tags.get("VignettingFlag")) != 1 else []
    )
    vignette = Vignette(tuple(terms), tuple(centre), is_gain=True)
    scale = adjustment / (FULL_SCALE * gain * exposure_us / 1e6)
    return Response(_black_level(exif, tags), scale, 0, vignette, _positive(tags.get("Irradiance")), True)


def _dls_irradiance(tags: dict[str, str]) -> float | None:
    """The second light sensor levels its own reading, and states it in microwatts per square centimetre."""
    level = _positive(tags.get("HorizontalIrradiance"))
    reading = level or _positive(tags.get("SpectralIrradiance") or tags.get("Irradiance"))
    to_si = _positive(tags.get("IrradianceScaleToSIUnits")) or (0.01 if level else 1)
    return reading and reading * to_si / np.pi


def _sequoia(response: Response, tags: dict[str, str], gain: float, exposure_s: float) -> Response:
    """The camera and its sunshine sensor each state a reading from the factory.

    Taking those for one light brings the bands near each other, but Parrot does not say so: it is no calibration.
    """
    if len(model := number_list(tags.get("SensorModel", ""))) == 3:
        response = replace(response, black=model[1], scale=1 / (model[0] * exposure_s * 100 * gain + model[2]))
    with suppress(ValueError, LookupError, ZeroDivisionError):
        samples = np.frombuffer(base64.b64decode(tags["IrradianceList"]), _SUNSHINE_SAMPLE)
        readings = np.reshape(number_list(tags["IrradianceCalibrationMeasurement"]), (-1, 4))
        at_factory = readings[samples["gain"], 2] / readings[samples["gain"], 1]
        # The samples span some seconds, in which a wing banks towards the sun and away from it.
        sunshine = float(np.median(samples["count"] / np.maximum(samples["ms"], 1) / at_factory))
        factory_gain, factory_s, count = number_list(tags["CalibrationMeasurement"])
        white = (64 * count - response.black) / (factory_gain * factory_s)  # the tag counts in 10 bits
        if sunshine > 0 and white > 0:
            white *= gain * exposure_s * response.scale
            return replace(response, irradiance=white * sunshine)
    return response


@lru_cache(maxsize=16)
def _gains(vignette: Vignette, shape: tuple[int, int]) -> Array:
    if not vignette.terms:
        return np.ones((1, 1), np.float32)
    lattice = NodeLattice(Window(0, 0, shape[1], shape[0]), VIGNETTE_STEP_PX)
    x, y = np.moveaxis(lattice.points, 2, 0)
    if vignette.centre:
        values = polyval(np.hypot(x - vignette.centre[0], y - vignette.centre[1]), [1, *vignette.terms])
    else:
        powers = zip(vignette.terms, vignette.powers[::2], vignette.powers[1::2], strict=True)
        values = sum(term * (x / shape[1]) ** across * (y / shape[0]) ** down for term, across, down in powers)
    gains = np.clip(values, 0.05, 20) ** (1 if vignette.is_gain else -1)
    return lattice.at_pixels(gains)
