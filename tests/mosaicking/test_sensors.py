"""Thermal and multispectral maps, and two sensors in one folder."""

import numpy as np
import pytest
import rasterio
from helpers import EXACT_GPS, copy_photos, read_map
from PIL import Image
from PIL.ExifTags import IFD, Base

import aerloom
from aerloom import InputError
from aerloom.formats.photo import read_photo
from aerloom.simulation import payloads
from aerloom.simulation.accuracy import measure_against_truth, sampled_values

BANDS = ("Green", "Red", "RedEdge", "NIR")


def resave(path, change=lambda pixels: pixels, xmp=None, to=None):
    with Image.open(path) as image:
        pixels, tags, exif = np.array(image), image.getexif(), Image.Exif()
        exif.update({directory: tags.get_ifd(directory) for directory in (IFD.Exif, IFD.GPSInfo)})
        exif[Base.XMLPacket] = tags[Base.XMLPacket] if xmp is None else xmp
    Image.fromarray(change(pixels)).save(to or path, exif=exif.tobytes())


def ndvi_errors(result, flight):
    values, truth = sampled_values(result.path.with_suffix(".ndvi.tif"), flight.truth)
    return np.abs(values[:, 0] - (truth["NIR"] - truth["Red"]) / (truth["NIR"] + truth["Red"]))


@pytest.fixture(scope="module")
def spectral(tmp_path_factory):
    return aerloom.simulate_flight(
        tmp_path_factory.mktemp("spectral"), photos=9, width=480, sensor="multispectral", **EXACT_GPS
    )


@pytest.mark.parametrize("tagged", [True, False], ids=["degrees", "plain counts"])
@pytest.mark.slow
def test_drift_goes_and_the_level_and_hot_spots_stay(simulate, make_map, monkeypatch, tagged):
    def with_fires(land, *rest, scene_in=payloads.scene_in):
        for x, y in np.rint(land.to_texels(np.mgrid[-30:31:15, -30:31:15].reshape(2, -1).T)).astype(int):
            land.texture[y : y + 6, x : x + 6] = 255, 0, 255
        return scene_in(land, *rest)

    monkeypatch.setattr(payloads, "scene_in", with_fires)
    flight = simulate(photos=18, sensor="thermal", built=0)
    hottest = np.median([np.array(Image.open(photo)).max() / 100 - 273.15 for photo in flight.photos])
    for photo in flight.photos * (not tagged):
        resave(photo, xmp=b" ")
    result = make_map()
    values, truth = sampled_values(result.path, flight.truth)
    pixels, valid = read_map(result.path)
    values, pixels = (part if tagged else part / 100 - 273.15 for part in (values, pixels))
    errors = values[:, 0] - truth["thermal"]
    assert np.percentile(np.abs(errors - np.median(errors)), 80) < 0.1
    assert 0 < np.median(errors) < 4  # the mean of the sensor's drift
    assert pixels[valid].min() > 5
    assert np.count_nonzero(pixels[valid] > hottest - 10) > 20 * 9
    raster = result.record["map"]
    assert (raster["unit"], raster["dtype"]) == (("degC", "float32") if tagged else (None, "uint16"))
    assert raster["compression"] == "deflate"


@pytest.mark.slow
def test_bands_are_grouped_aligned_and_calibrated(spectral, make_map, tmp_path):
    files = copy_photos(spectral.photos, tmp_path / "photos")
    files[-1].unlink()
    result = make_map(index="NDVI")
    assert result.record["counts"] == {"matched": 32, "position": 0, "skipped": 3}
    assert result.record["photos"][-1]["reason"] == "its capture, SIM_00009, lacks the band NIR"
    with rasterio.open(result.path) as raster:
        assert (raster.descriptions, raster.units[0]) == (BANDS, "relative reflectance")
        green, nir = raster.read([1, 4], masked=True)
    assert np.linalg.norm(aerloom.register(green, nir, transform="translation").to_reference([0, 0])) < 0.2
    assert ndvi_errors(result, spectral).max() < 0.02
    assert "linear-gradient" in result.report_path.read_text()


@pytest.mark.slow
def test_a_panel_gives_reflectance_to_files_without_tags(spectral, make_map, tmp_path):
    """Each band has a sensitivity of its own, and only the files' names tell the bands."""
    (folder := tmp_path / "photos").mkdir()
    scales = dict(zip(BANDS, (90_000, 60_000, 45_000, 30_000), strict=True))
    for file in spectral.photos:
        response, band = read_photo(file).response, file.stem.rpartition("_")[2]

        def plain(counts, response=response, scale=scales[band] / response.irradiance):
            return (response(counts) * scale).astype(np.uint16)

        resave(file, plain, b" ", folder / file.name)
    for number, band in enumerate(BANDS):
        picture = np.random.default_rng(0).uniform(0.1, 0.3, (360, 480))
        picture[100:200, 150 + 20 * number : 250 + 20 * number] = 0.4 + 0.05 * number
        Image.fromarray((picture * scales[band]).astype(np.uint16)).save(folder / f"PANEL_{band}.TIF")
    with pytest.raises(InputError, match="needs true reflectance"):
        make_map(index="savi")
    stated = "nir=0.55, red edge=0.5, green=0.4, red=0.45"
    result = make_map(index="ndvi,savi", panel=folder / "PANEL_NIR.TIF", panel_reflectance=stated)
    values, truth = sampled_values(result.path, spectral.truth)
    assert np.median(values[:, 3] / truth["NIR"]) == pytest.approx(1, abs=0.08)
    assert ndvi_errors(result, spectral).max() < 0.02
    assert (result.record["map"]["unit"], result.record["counts"]["skipped"]) == ("reflectance", 0)


@pytest.mark.slow
def test_many_bands_in_one_file_keep_their_ratios(flight, make_map, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    shares, rows = np.linspace(1, 3, 140), ["EPSG:4326"]
    for number, photo in enumerate(flight.photos[:4]):
        grey, fix = (
            np.array(Image.open(photo).convert("L").reduce(2)) * (20 + 9 * number + 0.0),
            read_photo(photo).fix,
        )
        with (
            pytest.warns(rasterio.errors.NotGeoreferencedWarning),
            rasterio.open(folder / f"{number}.tif", "w", "GTiff", 320, 240, len(shares), dtype="uint16") as file,
        ):
            file.write((shares[:, None, None] * grey).astype(np.uint16))
            file.descriptions = [f"{400 + 4 * band} nm" for band in range(len(shares))]
        rows.append(f"{number} {fix.longitude} {fix.latitude}")
    (tmp_path / "geo.txt").write_text("\n".join(rows))
    result = make_map(geo=tmp_path / "geo.txt", index="ndvi", gsd=0.5)
    pixels, valid = read_map(result.path)
    assert np.abs(pixels[valid] / pixels[valid][:, :1] - shares).max() < 0.02
    index, valid = read_map(result.path.with_suffix(".ndvi.tif"))
    assert np.median(index[valid]) == pytest.approx(
        (shares[110] - shares[67]) / (shares[110] + shares[67]), abs=1e-3
    )
    assert "level does not compare" in result.summary()


@pytest.mark.slow
def test_two_sensors_give_two_maps_on_one_grid(simulate, make_map, tmp_path):
    flight = simulate(sensor="visible+thermal", width=800, gps_noise=2, control_points=4)
    result = make_map(gcp=flight.folder / "gcp_list.txt")
    with rasterio.open(result.path) as visible, rasterio.open(tmp_path / "map.thermal.tif") as thermal:
        assert (visible.count, thermal.count, thermal.units) == (3, 1, ("degC",))
        assert (visible.crs, visible.transform, visible.shape) == (thermal.crs, thermal.transform, thermal.shape)
    assert {photo["map"] for photo in result.record["photos"]} == {"map.tif", "map.thermal.tif"}
    assert measure_against_truth(tmp_path / "map.thermal.tif", flight.truth)["error_px"][1] < 1.5

    for photo in flight.photos[1::2]:
        resave(photo, np.ones_like)
    assert "there is no thermal map: no two" in make_map(overwrite=True).summary()


def test_measurements_are_never_stored_with_loss(spectral, refusal, tmp_path):
    assert "JPEG cannot hold" in refusal(InputError, spectral.folder, compress="jpeg")
    assert "needs the bands" in refusal(InputError, spectral.folder, index="vari")
    with pytest.raises(InputError, match="would lose"):
        aerloom.mosaic(spectral.folder, tmp_path / "map.png")


def test_a_converted_cameras_channels_can_be_named(flight, make_map):
    with rasterio.open(make_map(flight.photos[:4], band_names="red,green,nir").path) as raster:
        assert [name.lower() for name in raster.descriptions] == ["red", "green", "nir"]
