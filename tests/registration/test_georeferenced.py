"""Starting from where the files say that they lie."""

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.vrt import WarpedVRT
from scenes import UTM, error_px, ground, moved, other_sensor, save, turned, warped

import aerloom
from aerloom import AlignmentError
from aerloom.formats.georeference import Georeference

CORNERS = np.array([[0, 0], [399, 0], [0, 399], [399, 399], [200, 180.0]])


@pytest.fixture
def reference(tmp_path):
    return save(tmp_path / "reference.tif", ground(), **UTM)


@pytest.mark.parametrize("error", [(0.4, -0.3), (6, 3), (-48, 31), (2000, 90_000)])
def test_an_error_of_the_place_is_found(reference, tmp_path, error):
    result = aerloom.register(
        reference, save(tmp_path / "moving.tif", other_sensor(ground()), **moved(UTM, *error))
    )
    assert result.transform == "translation"
    assert result.correction_px == pytest.approx(-np.array(error), abs=0.08)


def test_another_crs_and_resolution(reference, tmp_path):
    with rasterio.open(
        save(tmp_path / "off.tif", other_sensor(ground()), nodata=np.nan, **moved(UTM, 20, -35))
    ) as off:
        rasterio.shutil.copy(
            WarpedVRT(off, crs="EPSG:4326", resampling=rasterio.enums.Resampling.cubic, tolerance=1e-6),
            tmp_path / "moving.tif",
        )
    assert aerloom.register(reference, tmp_path / "moving.tif").correction_px == pytest.approx([-20, 35], abs=0.1)


def test_a_wrong_turn_widens_the_search(reference, tmp_path):
    result = aerloom.register(
        reference, save(tmp_path / "moving.tif", warped(other_sensor(ground()), turned(70)), **UTM)
    )
    assert error_px(result, turned(70)) < 0.2


def test_a_mirrored_radar_scene_is_located_by_its_gcps(reference, tmp_path):
    mirror = np.array([[-1, 0, 399], [0, 1, 0], [0, 0, 1.0]])
    places = Georeference(400, 400, None, list(moved(UTM, 9, 4)["transform"])[:6]).to_world(CORNERS)
    gcps = [GroundControlPoint(y + 0.5, 399.5 - x, *place) for (x, y), place in zip(CORNERS, places, strict=True)]
    result = aerloom.register(
        reference, save(tmp_path / "moving.tif", other_sensor(ground())[:, ::-1], gcps=gcps, crs=UTM["crs"])
    )
    assert error_px(result, mirror) < 0.1
    assert result.correction_px == pytest.approx([-9, -4], abs=0.1)


def test_a_scene_is_located_by_its_rpcs(tmp_path):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-4, 0, 9.98, 0, -1e-4, 45.02)}
    one, east, north = np.eye(20)[:3].tolist()
    rpcs = RPC(
        100, 500, 45, 0.02, one, (-np.array(north)).tolist(), 199.5, 200, 10, 0.02, one, east, 199.5 - 12, 200
    )
    reference, moving = (
        save(tmp_path / "a.tif", ground(), **place),
        save(tmp_path / "b.tif", other_sensor(ground()), rpcs=rpcs),
    )
    assert aerloom.register(reference, moving).correction_px == pytest.approx([-12, 0], abs=0.1)
    aerloom.register(moving, reference).write(tmp_path / "out.tif")
    with rasterio.open(tmp_path / "out.tif") as output:
        assert output.rpcs.samp_off == rpcs.samp_off


def test_with_one_side_georeferenced_the_content_decides(reference):
    result = aerloom.register(reference, warped(other_sensor(ground()), turned(100)))
    assert error_px(result, turned(100)) < 0.2
    assert result.correction_px is None


def test_no_overlap(reference, tmp_path):
    with pytest.raises(AlignmentError, match="do not overlap"):
        aerloom.register(reference, save(tmp_path / "moving.tif", ground(2), **moved(UTM, 5000)))


def test_a_mask_on_another_grid(reference, tmp_path):
    mask = save(tmp_path / "mask.tif", np.ones((80, 40), np.uint8), **moved(UTM, 200, 0, coarser=5))
    result = aerloom.register(reference, other_sensor(ground()), reference_mask=mask)
    assert 160 < result.tie_points.reference[:, 0].max() < 210
