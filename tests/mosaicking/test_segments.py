"""What each role of a segmenter's classes does to a map. The segmenters here only find a colour."""

import csv

import cv2
import numpy as np
import onnx
import pytest
from helpers import read_map, rewrite
from PIL import Image, ImageDraw

import aerloom
from aerloom import InputError
from aerloom.geometry.cuts import between
from aerloom.mosaicking import composition
from aerloom.networks.segmenter import Segmenter

PINK = (255, 0, 255)
# Its scores are 0 for the background, and red - 2 green + blue - 1.5 for what is pink.
FINDER = """<ir_version: 9, opset_import: ["": 18], metadata_props: ["classes": "{classes}"]>
pink (float[{shape}] photo) => (float[?,?,?,?] scores)
<float[2,3,1,1] kernel = {{0, 0, 0, 1, -2, 1}}, float[2] bias = {{0, -1.5}}> {{
    planes = Conv <strides = [2, 2]> (photo, kernel, bias)
    scores = Transpose <perm = [{order}]> (planes)
}}"""

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.fixture
def segmenter(tmp_path):
    def save(name="pink.onnx", shape="1,3,h,w", classes="Ground, Car", order="0,1,2,3"):
        onnx.save(
            onnx.parser.parse_model(FINDER.format(shape=shape, classes=classes, order=order)), tmp_path / name
        )
        return tmp_path / name

    return save


@pytest.fixture
def halves(flight, tmp_path):
    """Return a function that saves two overlapping halves of a photo, each with a pink box or a list of them."""
    scene = Image.open(flight.photos[8])

    def save(*boxes):
        paths = [tmp_path / "left.jpg", tmp_path / "right.jpg"]
        for path, left, box in zip(paths, (0, 200), boxes, strict=True):
            picture = scene.copy()
            for corners in filter(None, box if isinstance(box, list) else [box]):
                ImageDraw.Draw(picture).rectangle(corners, PINK)
            picture.crop((left, 0, left + 440, 480)).save(path, quality=98)
        return paths

    return save


def pink_in(result):
    pixels = read_map(result.path)[0].astype(int)
    return (pixels[..., 0] + pixels[..., 2] - 2 * pixels[..., 1] > 300).sum()


@pytest.mark.slow
def test_what_is_removed_gives_way_to_the_ground_but_leaves_no_hole(halves, segmenter, make_map):
    options = {"warp": "homography", "seam": "nearest", "overwrite": True}
    moved, box = halves((230, 100, 269, 139), (370, 300, 409, 339)), 40 * 40
    assert pink_in(make_map(moved, **options)) == pytest.approx(2 * box, rel=0.1)
    assert pink_in(make_map(moved, segment=segmenter(), ignore="car", **options)) == pytest.approx(2 * box, rel=0.1)
    for blend in ("multiband", "feather", "learned"):
        assert pink_in(make_map(moved, segment=segmenter(), blend=blend, **options)) == 0
    parked = halves(*[(300, 200, 339, 239)] * 2)
    assert pink_in(make_map(parked, segment=segmenter(), remove="1", **options)) == pytest.approx(box, rel=0.1)


def test_a_parked_car_does_not_hold_on_to_one_that_passes_it(halves, segmenter, make_map):
    parked, passing = (330, 200, 369, 239), (375, 200, 430, 239)
    pair = halves([parked, (205, 200, 324, 239)], [parked, passing])
    result = make_map(pair, warp="homography", seam="nearest", segment=segmenter())
    assert pink_in(result) == pytest.approx(40 * 40, rel=0.25)


def test_what_is_ignored_is_not_matched(halves, segmenter, make_map, monkeypatch):
    solutions, even_out = [], composition.even_out
    monkeypatch.setattr(composition, "even_out", lambda *given: solutions.append(given[0]) or even_out(*given))
    pair = halves(*[(280, 200, 339, 259)] * 2)
    for options in ({}, {"segment": segmenter(), "ignore": "CAR"}):
        make_map(pair, warp="homography", overwrite=True, **options)
    pixels = [solution.ties.points[:, 0] * 480 + [219.5, 239.5] for solution in solutions]
    before, after = ((np.abs(points - [310, 230]).max(axis=1) < 33).sum() for points in pixels)
    assert before >= 2 and after == 0


@pytest.mark.parametrize("seam", ["nearest", "dynamic"])
def test_no_seam_crosses_what_is_protected(halves, segmenter, make_map, monkeypatch, seam):
    crossings, blend = [], composition.blend

    def count_crossings(solution, projection, evened, seams, *rest):
        view = evened.views()[0]
        first, pink = seams.owners[view.window] == 0, view.pixels[..., 1] < 20
        crossings.append((between(first, ~first) & pink & view.inside).sum())
        return blend(solution, projection, evened, seams, *rest)

    monkeypatch.setattr(composition, "blend", count_crossings)
    pair = halves(*[(230, 220, 409, 249)] * 2)
    for options in ({}, {"segment": segmenter(), "protect": "car"}):
        make_map(pair, warp="homography", seam=seam, overwrite=True, **options)
    assert crossings[0] > 5 and crossings[1] == 0


def test_only_what_is_kept_is_mapped(halves, segmenter, make_map, tmp_path):
    pair = halves(*[(0, 0, 640, 150)] * 2)
    rewrite(pair[0], pixels=lambda picture: Image.new("RGB", picture.size, PINK), to=tmp_path / "sky.jpg")
    result = make_map([*pair, tmp_path / "sky.jpg"], warp="homography", segment=segmenter(), keep="ground")
    assert pink_in(result) < 100
    assert read_map(result.path)[0].shape[1] == pytest.approx(640, abs=10)
    assert "--keep" in result.record["photos"][2]["reason"]


def test_a_background_that_is_not_most_of_the_photos_needs_roles(halves, segmenter, refusal):
    assert "say what is meant" in refusal(InputError, halves(*[(0, 0, 640, 300)] * 2), segment=segmenter())


def test_a_strangers_model_may_have_a_fixed_size_and_no_names(segmenter):
    found = Segmenter.load(segmenter(shape="1,3,64,64", classes=""))
    photo = np.zeros((300, 400, 3), np.uint8)
    cv2.rectangle(photo, (0, 0), (199, 299), PINK, -1)
    assert found.classes == ("background", "1")
    assert found.labels(photo)[:, :15].all() and not found.labels(photo)[:, 17:].any()


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ({}, {"remove": "boat"}, "which has ground, car"),
        ({}, {"remove": "car", "keep": "1"}, "both name car"),
        ({"order": "0,2,3,1"}, {}, "1 x classes x height x width"),
        ({"shape": "1,3,64,64", "order": "0,2,3,1"}, {}, "gives 1 x 32 x 32 x 2"),
    ],
)
def test_a_misfit_is_refused_with_the_cause(segmenter, refusal, flight, model, options, words):
    assert words in refusal(InputError, flight.folder, segment=segmenter(**model), **options)


def test_compare_shows_a_segmenter_beside_none(halves, segmenter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = aerloom.compare(halves(None, None), warp="homography", segment=segmenter("=pink, 2.onnx").name)
    with result.table_path.open() as file:
        assert [(row["segment"], row["error"]) for row in csv.DictReader(file)] == [
            ("none", ""),
            ("./=pink, 2.onnx", ""),
        ]
