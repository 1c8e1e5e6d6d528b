"""The GeoTIFF and its options."""

import json

import numpy as np
import pytest
import rasterio
from helpers import accuracy, read_map
from PIL import Image
from PIL.ExifTags import IFD
from rio_cogeo.cogeo import cog_validate

from aerloom import InputError


def test_the_default_is_a_jpeg_cog_in_utm_at_the_photos_resolution(clean_map, flight):
    assert cog_validate(clean_map.path, strict=True, quiet=True) == (True, [], [])
    with rasterio.open(clean_map.path) as raster:
        assert (raster.crs.to_epsg(), raster.compression.value, raster.overviews(1)) == (32632, "JPEG", [2, 4])
        assert raster.res == pytest.approx([flight.truth["gsd_m"]] * 2, rel=0.05)
        assert raster.bounds == pytest.approx(clean_map.record["map"]["bounds"])
    assert json.loads(clean_map.record_path.read_text()) == clean_map.record
    assert clean_map.record["format"] == 1


@pytest.mark.parametrize("workers", [1, 5])
def test_the_same_input_gives_the_same_bytes(clean_map, flight, make_map, workers):
    assert make_map(flight.photos[::-1], workers=workers).path.read_bytes() == clean_map.path.read_bytes()


@pytest.mark.parametrize("gsd", [0.04, 0.3])
def test_other_resolutions_lie_in_the_same_place(flight, make_map, gsd):
    result = make_map(flight.folder, gsd=gsd)
    with rasterio.open(result.path) as raster:
        assert raster.res == (gsd, gsd)
    assert accuracy(result, flight)["error_m"][0] < 0.06


def test_a_very_coarse_map_covers_the_same_area(clean_map, flight, make_map):
    assert make_map(flight.folder, gsd=2).record["map"]["area_m2"] == pytest.approx(
        clean_map.record["map"]["area_m2"], rel=0.02
    )


@pytest.mark.parametrize(
    ("crs", "pixel"),
    [
        ("epsg:2263", 0.1 * 3937 / 1200),
        (3857, 0.1 / np.cos(np.radians(40.7))),
        ("EPSG:4326", 1.1833e-6),
        ("+proj=aeqd +lat_0=41 +lon_0=-74 +datum=WGS84", 0.1),
    ],
    ids=["feet", "web mercator", "degrees", "proj string"],
)
def test_gsd_is_metres_on_the_ground_in_any_crs(simulate, make_map, crs, pixel):
    flight = simulate(latitude=40.7, longitude=-73.9)
    result = make_map(crs=crs, gsd=0.1)
    with rasterio.open(result.path) as raster:
        assert raster.res[0] == pytest.approx(pixel, rel=2e-3)
    assert accuracy(result, flight)["error_px"][1] < 1


def test_degrees_run_on_across_the_180th_meridian(simulate, make_map):
    simulate(longitude=180, latitude=-16.8)
    left, _, right, _ = make_map(crs=4326).record["map"]["bounds"]
    assert 0 < right - left < 0.002


def as_tiffs(photos, convert):
    for photo in photos:
        with Image.open(photo) as image:
            exif = image.getexif()
            for directory in (IFD.Exif, IFD.GPSInfo):
                exif[directory] = exif.get_ifd(directory)
            Image.fromarray(convert(np.asarray(image.convert("L")))).save(photo.with_suffix(".TIF"), exif=exif)
        photo.unlink()


@pytest.mark.parametrize(
    ("convert", "dtype", "level"),
    [
        (lambda grey: grey * np.uint16(200), "uint16", (15_000, 30_000)),
        (lambda grey: grey / np.float32(10) - 30, "float32", (-23, -15)),
    ],
    ids=["uint16", "float32"],
)
def test_other_than_8_bit_colour_is_kept_without_loss(photos, flight, make_map, convert, dtype, level):
    as_tiffs(photos, convert)
    with pytest.raises(InputError, match="JPEG cannot hold"):
        make_map(compress="jpeg")
    result = make_map()
    pixels, valid = read_map(result.path)
    assert (pixels.dtype, pixels.shape[2], result.record["map"]["compression"]) == (dtype, 1, "deflate")
    assert level[0] < np.median(pixels[valid]) < level[1]
    assert accuracy(result, flight)["error_px"][1] < 1
