"""The measurements in a radiometric JPEG, whose visible picture is only a rendering of them."""

import struct
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.headers import Segments

CELSIUS, COUNTS = "degC", "counts"
ZERO_CELSIUS_K = 273.15
_FLIR_CHUNK, _CHUNK_HEADER_BYTES = b"FLIR\0", 8
_RAW_RECORD, _CAMERA_RECORD, _RAW_HEADER_BYTES = 0x01, 0x20, 32
# The logarithm of saturated air's water, in grams per cubic metre, by powers of degrees Celsius.
_SATURATION = (1.5587, 6.939e-2, -2.7816e-4, 6.8455e-7)


@dataclass(frozen=True)
class Thermogram:
    values: Array  # (rows, columns)
    unit: str


def read_thermogram(segments: Segments, make: str, width: int, height: int) -> Thermogram | None:
    """Return None for an ordinary JPEG. Raises ValueError if the measurements are there but damaged."""
    chunks = [data for marker, data in segments if marker == "APP1" and data.startswith(_FLIR_CHUNK)]
    if chunks:
        try:
            return _flir(b"".join(chunk[_CHUNK_HEADER_BYTES:] for chunk in chunks))
        except (struct.error, cv2.error, ArithmeticError) as error:
            raise ValueError("damaged FLIR data") from error
    counts = b"".join(data for marker, data in segments if marker == "APP3") if make == "DJI" else b""
    # With super-resolution on, the picture has twice the sensor's pixels each way.
    for columns, rows in ((width, height), (width // 2, height // 2)):
        if len(counts) == 2 * columns * rows:
            return Thermogram(np.frombuffer(counts, "<u2").reshape(rows, columns), COUNTS)
    return None


def _flir(data: bytes) -> Thermogram | None:
    order = ">" if 100 <= struct.unpack_from(">I", data, 0x14)[0] < 200 else "<"
    start, count = struct.unpack_from(f"{order}II", data, 0x18)
    entries = struct.iter_unpack(f"{order}H10xII12x", data[start : start + 32 * count])
    records = {kind: memoryview(data)[offset : offset + length] for kind, offset, length in entries}
    if _RAW_RECORD not in records or _CAMERA_RECORD not in records:
        return None
    return Thermogram(_celsius(_raw_counts(records[_RAW_RECORD]), records[_CAMERA_RECORD]), CELSIUS)


def _order_of(record: memoryview) -> str:
    """Each record starts with the number 2 in its own byte order."""
    return "<" if record[:1] == b"\x02" else ">"


def _raw_counts(record: memoryview) -> Array:
    order, body = _order_of(record), record[_RAW_HEADER_BYTES:]
    width, height = struct.unpack_from(f"{order}HH", record, 2)
    if body[:4] != b"\x89PNG":
        return np.frombuffer(body, f"{order}u2", width * height).reshape(height, width)
    counts = cv2.imdecode(np.frombuffer(body, np.uint8), cv2.IMREAD_UNCHANGED)
    if counts is None or counts.shape != (height, width):
        raise ValueError("damaged FLIR picture")
    # Most cameras write their PNG's bytes the wrong way round. The right way is far smoother.
    return min((counts, counts.byteswap()), key=lambda values: cv2.norm(values[1:], values[:-1], cv2.NORM_L1))


@np.errstate(all="ignore")  # impossible constants show in the result
def _celsius(counts: Array, record: memoryview) -> Array:
    """Take away what the surroundings, the air and a window add, as set in the camera, and invert Planck's law."""
    order = _order_of(record)
    emissivity, distance_m, reflected_k, air_k, window_k, window, humidity = struct.unpack_from(
        f"{order}6f4xf", record, 0x20
    )
    r1, b, f, *alphas, beta1, beta2, share = struct.unpack_from(f"{order}3f12x5f", record, 0x58)
    offset, r2 = struct.unpack_from(f"{order}if", record, 0x308)

    def signal(kelvin: float) -> float:
        return r1 / (r2 * (np.exp(b / kelvin) - f)) - offset

    saturation = np.polynomial.polynomial.polyval(air_k - ZERO_CELSIUS_K, _SATURATION)
    water = np.sqrt((humidity / 100 if humidity > 2 else humidity) * np.exp(saturation))
    air = np.dot([share, 1 - share], np.exp(-np.sqrt(distance_m) * (alphas + water * np.array([beta1, beta2]))))
    added = window * (air * (1 - emissivity) * signal(reflected_k) + (1 - air) * signal(air_k))
    added += (1 - window) * signal(window_k) if window < 1 else 0
    own = (counts - added) / (emissivity * air * window)
    kelvin = b / np.log(r1 / (r2 * np.maximum(own + offset, 1e-3)) + f)
    if not np.isfinite(kelvin).all():
        raise ValueError("impossible FLIR constants")
    return (kelvin - ZERO_CELSIUS_K).astype(np.float32)
