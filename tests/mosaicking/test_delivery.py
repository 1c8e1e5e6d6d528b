"""Boundaries, masks, other containers and vector layers."""

import json

import numpy as np
import pytest
import rasterio
from helpers import accuracy, pixels_of, read_map, rewrite
from PIL import Image, ImageDraw
from rasterio.features import rasterize
from rasterio.warp import transform_geom

import aerloom
from aerloom import InputError
from aerloom.geometry.earth import LocalFrame
from aerloom.simulation.accuracy import measure_against_truth

FRAME = LocalFrame(7.5, 46.5)


def boundary(path, *rings):
    coordinates = [FRAME.to_degrees(np.array(ring, float)).tolist() for ring in rings]
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": coordinates}}
    path.write_text("\ufeff" + json.dumps({"type": "FeatureCollection", "features": [feature]}), "utf-8")
    return path


def test_cropping_to_a_boundary_with_a_hole(flight, make_map, tmp_path):
    field = boundary(
        tmp_path / "field.geojson", [[-30, -20], [30, -20], [0, 40]], [[-5, -5], [5, -5], [5, 5], [-5, 5]]
    )
    result = make_map(flight.folder, boundary=field)
    assert result.record["map"]["area_m2"] == pytest.approx(1700, rel=0.005)
    assert result.record["map"]["width"] * result.record["map"]["gsd_m"] < 64
    columns, rows = pixels_of(result.path, flight.truth, np.array([[0, 0], [0, 10], [-20, 20]]))
    assert read_map(result.path)[1][rows, columns].tolist() == [False, True, False]


def test_boundaries_that_cannot_be_used(flight, refusal, tmp_path):
    far = boundary(tmp_path / "far.geojson", [[9000, 0], [9100, 0], [9000, 100]])
    assert "outside the flight" in refusal(InputError, flight.folder, boundary=far)
    for text, words in (("[1]", "not GeoJSON"), ('{"type": "Point", "coordinates": [7, 46]}', "no polygon")):
        far.write_text(text)
        assert words in refusal(InputError, flight.folder, boundary=far)


@pytest.mark.slow
def test_masked_pixels_are_never_shown(flight, photos, make_map, tmp_path):
    def with_leg(picture, colour="magenta"):
        ImageDraw.Draw(picture).rectangle([250, 0, 330, 260], colour)
        return picture

    (tmp_path / "masks").mkdir()
    for number, photo in enumerate(photos):
        rewrite(photo, pixels=with_leg)
        beside, apart = photo.with_name(f"{photo.stem}_mask.png"), tmp_path / "masks" / f"{photo.stem.lower()}.png"
        with_leg(Image.new("1", (640, 480), "white"), "black").save(beside if number % 2 else apart)
    result = make_map(masks=tmp_path / "masks")
    assert len(result.record["photos"]) == 18
    pixels, valid = read_map(result.path)
    red, green, blue = pixels[valid].astype(int).T
    assert not ((red > green + 100) & (blue > green + 100)).any()
    assert accuracy(result, flight)["error_px"][1] < 1

    Image.new("1", (480, 640)).save(beside)
    with pytest.raises(InputError, match="not the shape of its photo"):
        make_map(overwrite=True)


@pytest.mark.parametrize("suffix", [".png", ".JPG", ".mbtiles", ".gpkg", ".kmz"])
def test_other_containers_lie_in_the_right_place(flight, photos, suffix):
    output = photos[0].with_name(f"map{suffix}")
    result = aerloom.mosaic(photos[3:9], output, gsd=0.15)
    if suffix in (".png", ".JPG"):
        world = np.loadtxt(output.with_suffix(f".{suffix[1].lower()}gw"))
        assert world[4] == pytest.approx(result.record["map"]["bounds"][0] + 0.075, abs=1e-6)
        again = aerloom.mosaic([*photos[3:6], output], output.with_name("again.tif"), gsd=1)
        assert len(again.record["photos"]) == 3
    with rasterio.open(output) as raster:
        assert 0.3 < (raster.dataset_mask() > 0).mean() < 0.99
        assert raster.overviews(1) or suffix in (".png", ".JPG")
    truth = flight.truth | {"photos": flight.truth["photos"][3:9]}
    assert measure_against_truth(output, truth)["error_m"][0] < (0.6 if suffix == ".kmz" else 0.3)
    assert not list(output.parent.glob(".*"))


@pytest.mark.slow
def test_the_seams_tile_the_map_inside_the_footprints(flight, make_map):
    result = make_map(flight.photos[:9], geojson=True, gsd=0.5)
    footprints, seams, cameras = (
        json.loads(result.path.with_suffix(f".{layer}.geojson").read_text())["features"]
        for layer in ("footprints", "seams", "cameras")
    )
    with rasterio.open(result.path) as raster:
        valid = raster.dataset_mask() > 0
        seen, shown = (
            sum(
                rasterize(
                    [transform_geom("EPSG:4326", raster.crs, at["geometry"])],
                    raster.shape,
                    transform=raster.transform,
                )
                for at in layer
            )
            for layer in (footprints, seams)
        )
    assert (shown[valid] == 1).mean() > 0.999
    assert (seen[valid] > 0).mean() > 0.99
    places = FRAME.from_degrees(*np.transpose([camera["geometry"]["coordinates"] for camera in cameras]))
    assert np.abs(places - [photo["position"][:2] for photo in flight.truth["photos"][:9]]).max() < 0.2
