"""What thermal and multispectral cameras put into their files."""

import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base

from aerloom import InputError
from aerloom.formats.photo import read_photo
from aerloom.formats.pixels import decode
from aerloom.formats.radiometry import read_response

R1, B, F, OFFSET, R2 = 17096.0, 1428.0, 1.0, -1200, 0.046
CELSIUS = np.linspace(-10, 90, 64 * 80).reshape(64, 80)


def with_segments(path, marker, payloads, make="FLIR", size=(160, 128)):
    file, exif = io.BytesIO(), Image.Exif()
    exif[Base.Make] = make
    Image.new("RGB", size).save(file, "JPEG", exif=exif)
    segments = b"".join(bytes([0xFF, marker]) + (len(data) + 2).to_bytes(2) + data for data in payloads)
    path.write_bytes(file.getvalue()[:2] + segments + file.getvalue()[2:])
    return path


def signal(celsius):
    return R1 / (R2 * (np.exp(B / (celsius + 273.15)) - F)) - OFFSET


def flir_chunks(as_png):
    """A surface of emissivity 0.9 among things at 20 degrees, with no air between."""
    counts = np.rint(0.9 * signal(CELSIUS) + 0.1 * signal(20)).astype("<u2")
    body = cv2.imencode(".png", counts.byteswap())[1].tobytes() if as_png else counts.tobytes()
    raw, camera = struct.pack("<3H26x", 2, 80, 64) + body, bytearray(0x340)
    struct.pack_into("<H30x6f4xf", camera, 0, 2, 0.9, 0, 293.15, 293.15, 293.15, 1, 0.5)
    struct.pack_into("<3f12x5f", camera, 0x58, R1, B, F, 0.0066, 0.0126, -0.0023, -0.0067, 1.9)
    struct.pack_into("<if", camera, 0x308, OFFSET, R2)
    directory = struct.pack(">H10xII12xH10xII12x", 0x20, 128, len(camera), 1, 128 + len(camera), len(raw))
    data = struct.pack(">4s16xIII32x", b"FFF", 100, 64, 2) + directory + camera + raw
    return [b"FLIR\0\1" + bytes([part, 1]) + half for part, half in enumerate((data[:1000], data[1000:]))]


@pytest.mark.parametrize("as_png", [False, True])
def test_flir_gives_degrees(tmp_path, as_png):
    photo = read_photo(with_segments(tmp_path / "ir.jpg", 0xE1, flir_chunks(as_png)))
    assert (photo.is_thermal, photo.unit, photo.width) == (True, "degC", 80)
    assert np.abs(decode(photo)[..., 0] - CELSIUS).max() < 0.03


def test_damaged_flir_data_is_not_taken_for_a_picture(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        read_photo(with_segments(tmp_path / "ir.jpg", 0xE1, flir_chunks(False)[:1]))


@pytest.mark.parametrize("size", [(80, 64), (160, 128)])
def test_dji_gives_counts(tmp_path, size):
    counts = (100 * CELSIUS + 18000).astype("<u2")
    data = counts.tobytes()
    photo = read_photo(with_segments(tmp_path / "DJI_0001_T.JPG", 0xE3, [data[:5001], data[5001:]], "DJI", size))
    assert photo.unit == "counts"
    assert np.array_equal(decode(photo)[..., 0], counts)


def test_micasense_follows_its_published_model():
    xmp = {
        "http://pix4d.com/camera/1.0": {"VignettingCenter": "40,30", "VignettingPolynomial": "0,-0.0001"},
        "http://micasense.com/micasense/1.0": {"RadiometricCalibration": "0.0002,1e-7,2e-5"},
        "http://micasense.com/dls/1.0": {"HorizontalIrradiance": "120"},
    }
    response = read_response({Base.BlackLevel: (4790, 4810), Base.ExposureTime: 0.001, Base.ISOSpeed: 200}, xmp)
    radiance = 0.0002 / (2 * 0.001) * (20_000 - 4800) / 65536 / (1 - 0.0001 * 50**2) / (1 + 60 * (1e-4 - 2e-5))
    assert response(np.full((64, 96), 20_000))[60, 80] == pytest.approx(radiance, rel=0.006)
    assert response.irradiance == pytest.approx(1.2 / np.pi)
