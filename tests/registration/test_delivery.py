"""What is written."""

import json

import cv2
import numpy as np
import pytest
import rasterio
from rio_cogeo.cogeo import cog_validate
from scenes import UTM, ground, moved, other_sensor, save, turned, warped

import aerloom
from aerloom import InputError
from aerloom.formats.rasters import open_dataset

WRONG = moved(UTM, 37, 22)  # the moving image really starts at column 30, row 20
PART = np.s_[20:, 30:]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    return save(folder / "reference.tif", ground(), **UTM), save(
        folder / "moving.tif", other_sensor(ground())[PART], **WRONG
    )


@pytest.fixture(scope="module")
def result(files):
    return aerloom.register(*files)


@pytest.fixture
def written(result, tmp_path):
    def write(registration=result, **options):
        registration.write(tmp_path / "out.tif", overwrite=True, **options)
        return open_dataset(tmp_path / "out.tif")

    return write


def test_the_moving_image_lands_on_the_references_grid(written, tmp_path):
    output = written()
    assert (output.crs, output.transform, output.shape, output.dtypes) == (
        UTM["crs"],
        UTM["transform"],
        (400, 400),
        ("float32",),
    )
    assert np.abs(output.read(1) - other_sensor(ground()))[PART].mean() < 0.5
    assert np.array_equal(np.argwhere(output.dataset_mask())[[0, -1]], [[20, 30], [399, 399]])
    assert cog_validate(tmp_path / "out.tif", strict=True, quiet=True)[0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.report.html", "out.report.json", "out.tif"]


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        ("uint16", 0),
        ("int16", -9999),
        ("int32", -1),
        ("uint32", 2**32 - 1),
        ("float32", np.nan),
        ("float64", -1e300),
        ("int8", -128),
    ],
)
def test_type_nodata_names_and_tags_are_kept(written, tmp_path, dtype, nodata):
    bands = np.full((380, 370, 6), np.arange(101, 107), dtype)
    bands[100:150, 100:150, 2] = bands[200:220, 200:220] = nodata
    with rasterio.open(save(tmp_path / "bands.tif", bands, nodata=nodata, **WRONG), "r+") as file:
        file.descriptions, file.scales, file.units = tuple("ab<&红f"), [0.5] * 6, ["K"] * 6
        file.update_tags(SENSOR='a "b" <c>')
        file.update_tags(2, WAVELENGTH="560", STATISTICS_MEAN="3")
    output = written(raster=tmp_path / "bands.tif")
    assert (output.dtypes[0], output.descriptions, output.scales[5], output.units[0]) == (
        dtype,
        tuple("ab<&红f"),
        0.5,
        "K",
    )
    assert (output.tags()["SENSOR"], output.tags(2)) == ('a "b" <c>', {"WAVELENGTH": "560"})
    values = output.read(masked=True)
    assert (~values.mask).sum(axis=(1, 2)).tolist() == [380 * 370 - 400 - 2500 * (band == 2) for band in range(6)]
    assert np.ma.allclose(values, np.arange(101, 107)[:, None, None], atol=1e-3)  # no gap is smeared into a value


def test_alpha_becomes_the_mask(written, tmp_path):
    pixels = np.dstack([ground()[PART], np.full((380, 370), 255, np.uint8)])
    pixels[:100, :, 3] = 0
    output = written(raster=save(tmp_path / "rgba.tif", pixels, photometric="rgb", alpha="yes", **WRONG))
    assert [colour.name for colour in output.colorinterp] == ["red", "green", "blue"]
    assert np.argwhere(output.dataset_mask())[0].tolist() == [120, 30]


def test_classes_are_never_mixed(written, tmp_path):
    classes = np.random.default_rng(0).choice(np.array([1, 50, 200], np.uint8), (190, 185))
    path = save(tmp_path / "classes.tif", classes, **moved(WRONG, coarser=2))
    assert np.array_equal(written(raster=path, nearest=True).read(1)[20::2, 30::2], classes)
    with rasterio.open(path, "r+") as file:
        file.write_colormap(1, {1: (255, 0, 0), 50: (0, 255, 0), 200: (0, 0, 255)})
    output = written(raster=path)
    assert np.array_equal(output.read(1)[20::2, 30::2], classes)
    assert output.colormap(1)[50] == (0, 255, 0, 255)


@pytest.mark.parametrize("finer", [3, 8])
def test_a_saved_result_applies_to_a_finer_raster(written, tmp_path, finer):
    written()
    saved = aerloom.Registration.load(tmp_path / "out.report.json")
    fine = cv2.resize(ground()[PART], None, fx=finer, fy=finer, interpolation=cv2.INTER_CUBIC)
    path = save(tmp_path / "fine.tif", fine, **moved(WRONG, coarser=1 / finer))
    assert np.abs(np.moveaxis(written(saved, raster=path).read(), 0, 2) - ground().astype(int))[PART].mean() < 1.5
    kept = written(saved, raster=path, keep_resolution=True)
    assert (kept.shape, tuple(kept.bounds)) == (
        (400 * finer,) * 2,
        pytest.approx((500_000, 4_996_000, 504_000, 5_000_000)),
    )
    assert np.abs(kept.read(2)[20 * finer :, 30 * finer :] - fine[..., 1].astype(int)).mean() < 0.5


def test_a_saved_deformation_is_the_same_warp(tmp_path):
    result = aerloom.register(ground(), warped(other_sensor(ground()), turned(10)), transform="deformable")
    result.write(tmp_path / "out.tif")
    points = np.random.default_rng(0).uniform(0, 400, (20, 2))
    saved = aerloom.Registration.load(tmp_path / "out.report.json")
    assert np.array_equal(saved.to_reference(points), result.to_reference(points))
    assert saved.record == result.record


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("junk", "not JSON"),
        ('{"job": "mosaic"}', "not a record"),
        ('{"job": "register", "format": 2}', "newer"),
        ('{"job": "register", "format": 1}', "damaged"),
    ],
)
def test_what_is_no_saved_result_is_refused(tmp_path, text, words):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=words):
        aerloom.Registration.load(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("quality", "error_px", []),
        ("warp", "matrix", [0] * 9),
        ("warp", "field", {"step": 4, "origin": [0, 0], "shape": [0, 0, 2], "shifts": ""}),
    ],
)
def test_a_spoiled_record_is_refused_as_it_is_loaded(written, tmp_path, part, key, value):
    written()
    record = json.loads((tmp_path / "out.report.json").read_text())
    record[part][key] = value
    (tmp_path / "a.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="is damaged"):
        aerloom.Registration.load(tmp_path / "a.json")


def test_correcting_only_the_place_leaves_every_pixel(written):
    output = written(georeference_only=True)
    assert np.array_equal(output.read(1), other_sensor(ground())[PART])
    assert list(output.transform) == pytest.approx(list(moved(UTM, 30, 20)["transform"]), abs=0.5)
    assert output.crs == UTM["crs"]


def test_a_place_that_no_affine_transform_holds_becomes_gcps(files, written):
    matrix = np.array([[1.02, 0.02, 0], [0, 1.03, 3], [1.5e-4, 1e-4, 1]])
    gcps, crs = written(
        aerloom.register(files[0], warped(other_sensor(ground()), matrix)), georeference_only=True
    ).gcps
    middle = gcps[len(gcps) // 2]
    x, y = cv2.perspectiveTransform(np.array([[[middle.col, middle.row]]]) - 0.5, np.linalg.inv(matrix))[0, 0] + 0.5
    assert crs == UTM["crs"]
    assert (middle.x, middle.y) == pytest.approx((500_000 + 10 * x, 5_000_000 - 10 * y), abs=2)


def test_the_fusion_has_the_detail_of_both_and_the_colour_of_one(written, tmp_path):
    marked = other_sensor(ground())
    marked[200:203, 100:160] = 255
    fused = np.moveaxis(written(aerloom.register(ground(), marked), fuse=True).read(), 0, 2).astype(float)
    assert fused[201, 100:160].mean() > fused[[195, 207], 100:160].mean() + 30
    assert np.abs((fused[..., 1] - fused[..., 2]) - (ground()[..., 1] - ground()[..., 2].astype(float))).mean() < 2


def test_a_class_map_is_fused_at_the_same_brightness_whatever_its_type(written):
    classes = ground().mean(axis=2).astype(np.uint8) // 16 + 1
    narrow, wide = (
        written(aerloom.register(ground(), classes.astype(kind)), fuse=True).read().mean()
        for kind in (np.uint8, np.uint16)
    )
    assert narrow == pytest.approx(wide, abs=3)


def test_tie_points_for_a_gis(written, result, tmp_path):
    written(tie_points=True)
    features = json.loads((tmp_path / "out.ties.geojson").read_text())["features"]
    assert sum(feature["properties"]["agreeing"] for feature in features) == result.quality.agreeing
    assert features[0]["geometry"]["coordinates"] == pytest.approx([9.005, 45.15], abs=0.005)
    crs, header, *rows = (tmp_path / "out.points").read_text().splitlines()
    assert (crs.startswith("#CRS: PROJCRS"), header) == (True, "mapX,mapY,sourceX,sourceY,enable,dX,dY,residual")
    table = np.loadtxt(rows, delimiter=",")
    assert np.median(table[:, 2:4] - table[:, :2], axis=0) == pytest.approx([70, -20], abs=1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"compress": "jpeg"}, "JPEG cannot hold"),
        ({"fuse": True, "georeference_only": True}, "cannot be combined"),
        ({"raster": np.eye(100, 300)}, "Cannot tell where"),
    ],
)
def test_a_failure_writes_nothing(written, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        written(**options)
    assert not list(tmp_path.iterdir())


def test_inputs_are_never_overwritten(result, files):
    for path in files:
        with pytest.raises(InputError, match="one of the inputs"):
            result.write(path, overwrite=True)


def test_register_each_goes_on_after_a_failure(files, tmp_path):
    failed, aligned = aerloom.register_each(
        files[0], [tmp_path / "absent.tif", files[1]], tmp_path / "out", transform="translation", tie_points=True
    )
    assert isinstance(failed.error, InputError)
    assert not failed.output.exists()
    assert aligned.output == tmp_path / "out" / "moving.tif"
    assert aligned.output.exists()
    assert list(aligned.output.parent.glob("*.points"))
    assert aligned.registration.transform == "translation"
    assert np.allclose(aligned.registration.to_reference([[0, 0]]), [[30, 20]], atol=0.3)


@pytest.mark.parametrize("moving", [[], "moving.tif"])
def test_register_each_needs_a_list_of_paths(files, tmp_path, moving):
    with pytest.raises(InputError, match="list of one or more paths"):
        aerloom.register_each(files[0], moving, tmp_path / "out")
