"""Control points, position files, base maps, and flights with none of those."""

import json

import numpy as np
import pytest
import rasterio
from helpers import accuracy, copy_photos, rewrite, shift_fix
from PIL import Image
from scenes import ground

import aerloom
from aerloom import AlignmentError, InputError
from aerloom.formats.photo import read_photo
from aerloom.geometry.camera import Camera
from aerloom.simulation import payloads


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surveyed")
    return aerloom.simulate_flight(folder, photos=18, width=640, gps_noise=3, altitude_noise=3, control_points=5)


def control_rows(flight):
    return [line.split() for line in (flight.folder / "gcp_list.txt").read_text().splitlines()]


def saved(folder, rows):
    (folder / "points.txt").write_text("\n".join(map(" ".join, rows)))
    return folder / "points.txt"


def bare(photos, folder):
    """Copy photos without their tags, in another order."""
    folder.mkdir(exist_ok=True)
    for number, photo in enumerate(np.random.default_rng(0).permutation(photos)):
        Image.open(photo).save(folder / f"{number}_{photo.parent.name}.jpg", quality=92)


def test_control_overrules_the_gps_and_its_blunders_are_named(surveyed, make_map, tmp_path):
    rows = control_rows(surveyed)
    for row in rows[1:]:
        row[6] = row[6].replace("CHK-9", "gcp-9").replace("CHK-10", "gcp-10")
        if row[6] == "gcp-9":
            row[1] = f"{float(row[1]) + 1e-4:.9f}"  # a mistyped digit
    rows[2][3:5] = "50", "60"
    for photo in copy_photos(surveyed.photos, tmp_path / "photos"):
        shift_fix(photo, east_m=12, up_m=40)
    result = make_map(gcp=saved(tmp_path, rows), checkpoints="gcp-5")
    assert accuracy(result, surveyed)["error_px"][1] < 0.7
    points = {point["label"]: point for point in result.record["control"]["points"]}
    assert [points[label]["role"] for label in ("gcp-1", "gcp-5", "CHK-6", "gcp-9")] == [
        "control", "checkpoint", "checkpoint", "left out",
    ]  # fmt: skip
    assert max(point["error_px"] for point in points.values() if point["role"] == "checkpoint") < 1
    assert f"gcp-1 in {rows[2][5]} (line 3" in result.summary()
    assert "11.1 m from where" in result.summary()
    assert "CHK-6 (checkpoint)" in result.report_path.read_text()


@pytest.mark.slow
def test_control_alone_places_a_flight(surveyed, make_map, tmp_path):
    for photo in copy_photos(surveyed.photos, tmp_path / "photos"):
        rewrite(photo, no_fix=True)
    result = make_map(gcp=surveyed.folder / "gcp_list.txt")
    assert result.record["map"]["georeference"] == "control"
    assert accuracy(result, surveyed)["error_px"][1] < 0.7
    swapped = [["EPSG:4326"], *([row[1], row[0], *row[2:]] for row in control_rows(surveyed)[1:])]
    with pytest.raises(InputError, match=r"Line 2 .* swapped"):
        make_map(gcp=saved(tmp_path, swapped), overwrite=True)


def test_too_few_or_collinear_points(surveyed, refusal, tmp_path):
    rows = control_rows(surveyed)
    few = [row for row in rows if row[-1] not in ("gcp-3", "gcp-4", "gcp-5")]
    assert "too few control points (gcp-1 on line 2" in refusal(
        InputError, surveyed.folder, gcp=saved(tmp_path, few)
    )
    for row in rows[1:]:
        row[1] = "46.5"
    assert "collinear" in refusal(InputError, surveyed.folder, gcp=saved(tmp_path, rows))


def test_stated_accuracies_weight_the_positions(flight, photos, make_map, tmp_path):
    """Most fixes share an error of 2 m, which only their stated accuracy gives away."""
    rows = [["EPSG:4326"], ["elsewhere.jpg", "7.5", "46.5"]]
    for number, photo in enumerate(photos):
        fix, is_fixed = read_photo(photo).fix, number % 3 == 0
        place = (
            fix.longitude,
            fix.latitude + 2e-5 * (not is_fixed),
            fix.altitude_m,
            0,
            0,
            0,
            0.01 if is_fixed else 2,
        )
        rows.append([photo.stem.lower(), *map(str, place)])
        rewrite(photo, no_fix=True)
    result = make_map(geo=saved(tmp_path, rows))
    assert accuracy(result, flight)["error_px"][1] < 1
    assert "line 2 of points.txt names elsewhere.jpg" in result.summary()


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.slow
def test_without_gps_the_map_is_in_pixels_and_holds_one_place(flight, clean_map, simulate, make_map, tmp_path):
    bare(flight.photos, tmp_path / "photos")
    bare(simulate("other", photos=6, seed=3).photos, tmp_path / "photos")
    result = make_map()
    assert {
        photo["name"].endswith("other.jpg") for photo in result.record["photos"] if photo["status"] == "matched"
    } == {False}
    assert result.record["counts"]["matched"] == 18
    assert "in pixels only" in result.summary()
    with rasterio.open(result.path) as raster:
        assert (raster.crs, raster.transform.is_identity, result.record["map"]["gsd_m"]) == (None, True, None)
    found = aerloom.register(clean_map.path, result.path, transform="similarity")
    assert found.quality.error_px < 0.7


@pytest.mark.slow
def test_a_camera_that_swings_is_levelled_by_the_ground(simulate, make_map, monkeypatch, tmp_path):
    """A kite climbs along its line, and its camera leans."""

    def climbing(land, camera, *rest, photograph=payloads.photograph):
        return photograph(
            land, Camera(camera.lens, camera.attitude, camera.position + [0, 0, -0.4 * camera.position[1]]), *rest
        )

    monkeypatch.setattr(payloads, "photograph", climbing)
    monkeypatch.setattr(
        "aerloom.simulation.flight.plan_route",
        lambda _, count: (
            np.dstack(np.meshgrid([-0.2, 0, 0.2], [-0.3, -0.1, 0.1, 0.3])).reshape(-1, 2),
            np.zeros(count),
        ),
    )
    for photo in simulate(tilt=22, relief=0).photos:
        rewrite(photo, no_fix=True, xmp=lambda _: b"")
    assert np.median([photo["tilt_deg"] for photo in make_map().record["photos"]]) == pytest.approx(22, abs=2)


@pytest.fixture
def basemap(clean_map, tmp_path):
    """Last year's map: coarser, and in other colours."""
    with rasterio.open(clean_map.path) as raster:
        shape = raster.height // 2, raster.width // 2
        place = {"crs": raster.crs, "transform": raster.transform @ rasterio.Affine.scale(2)}
        with rasterio.open(tmp_path / "base.tif", "w", "GTiff", *shape[::-1], 1, dtype="uint8", **place) as file:
            file.write(255 - raster.read(1, out_shape=shape, resampling=rasterio.enums.Resampling.average), 1)
            file.write_mask(raster.dataset_mask(out_shape=shape))
    return tmp_path / "base.tif"


@pytest.mark.slow
def test_a_base_map_removes_the_gps_offset(flight, photos, basemap, make_map):
    for photo in photos:
        shift_fix(photo, east_m=6, north_m=-4)
    result = make_map(basemap=basemap)
    assert accuracy(result, flight)["error_px"][1] < 1
    assert result.record["basemap"]["gps_correction"]["shift_m"] == pytest.approx([-6, 4], abs=0.1)


@pytest.mark.slow
def test_a_base_map_alone_places_a_flight(flight, clean_map, basemap, make_map, tmp_path):
    bare(flight.photos, tmp_path / "photos")
    result = make_map(basemap=basemap, geojson=True)
    assert accuracy(result, flight)["error_px"][1] < 1.5
    assert result.record["map"]["gsd_m"] == pytest.approx(clean_map.record["map"]["gsd_m"], rel=0.03)
    cameras = json.loads(result.path.with_suffix(".cameras.geojson").read_text())["features"]
    headings = np.array([camera["properties"]["heading_deg"] for camera in cameras])
    assert np.abs((headings + 45) % 90 - 45).max() < 8


@pytest.mark.slow
def test_a_base_map_of_other_ground_is_refused(flight, basemap, refusal):
    with rasterio.open(basemap, "r+") as raster:
        raster.write(np.resize(np.atleast_3d(ground())[..., 0], raster.shape).astype(np.uint8), 1)
    assert "does not match the flight" in refusal(AlignmentError, flight.photos[:6], basemap=basemap)
    assert "not georeferenced" in refusal(InputError, flight.photos[:6], basemap=flight.photos[7])
