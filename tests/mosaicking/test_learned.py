"""The shipped networks of the mosaic. Nothing here needs torch."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import accuracy, rewrite, water
from PIL import Image
from scenes import ground, turned, warped

import aerloom
from aerloom import AlignmentError, InputError
from aerloom.geometry.grey import to_grey
from aerloom.geometry.sampling import blurred
from aerloom.geometry.transforms import transformed
from aerloom.matching.attention import match_by_attention
from aerloom.matching.keypoints import Keypoints, quantised
from aerloom.matching.matches import match_keypoints
from aerloom.matching.pair_warp import predict_warp
from aerloom.matching.picture import Picture
from aerloom.mosaicking.methods import FEATURES

SHIPPED = Path(aerloom.__file__).with_name("networks")

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def spoiled(grey, seed, contrast=1, blur=0.5, noise=0):
    return (
        128
        + contrast * (blurred(grey, blur) - 128)
        + np.random.default_rng(seed).normal(0, noise, grey.shape).astype("f4")
    )


def test_learned_features_match_faint_ground_on_which_the_default_fails():
    grey, matrix = to_grey(ground()), turned(130, 1.15, (9, -6))
    pair = [spoiled(view, seed, 0.1, 1, 1.5) for seed, view in enumerate([grey, warped(grey, matrix, border=128)])]
    correct = {}
    for name in ("hessian", "learned"):
        first, second = (FEATURES[name].detect(view, 600) for view in pair)
        keys = match_keypoints(first, second)
        misses = transformed(matrix, first.points[keys[:, 0]]) - second.points[keys[:, 1]]
        correct[name] = np.count_nonzero(np.hypot(*misses.T) < 3)
    assert correct["learned"] > max(30, 2 * correct["hessian"])


def test_learned_features_find_nothing_in_a_blank_photo():
    found = FEATURES["learned"].detect(np.full((90, 121), 250, np.float32), 100)
    assert found.points.shape == (0, 2) and len(found.descriptors) == 0
    assert len(match_by_attention(found, found)) == 0


@pytest.fixture
def plants():
    """Keypoints in two photos, in the same order. Each has two twins elsewhere, as plants in rows do."""
    random = np.random.default_rng(0)
    points, looks = random.uniform(-0.4, 0.4, (900, 2)), np.tile(random.normal(size=(300, 64)), (3, 1))
    return [
        Keypoints(places.astype("f4"), quantised(looks + random.normal(0, 0.3, looks.shape)), np.zeros(900, bool))
        for places in (points, points @ [[0.6, 0.85], [-0.85, 0.6]] + random.normal(0, 0.001, points.shape))
    ]


def test_attention_tells_twins_apart_by_their_neighbours(plants):
    attended, by_ratio = match_by_attention(*plants), match_keypoints(*plants, ratio=1)
    assert len(attended) > 300 and np.mean(attended[:, 0] == attended[:, 1]) > 0.95
    assert np.mean(by_ratio[:300, 0] == by_ratio[:300, 1]) < 0.6
    assert len(set(attended[:, 0])) == len(set(attended[:, 1])) == len(attended)


def test_attention_matches_no_lookalikes_in_other_places(plants):
    first, second = plants
    elsewhere = replace(second, points=np.random.default_rng(1).permutation(second.points))
    assert len(match_by_attention(first, elsewhere)) < 12


@pytest.mark.parametrize("turn_deg", [8, 160])
def test_the_learned_warp_needs_no_keypoints(turn_deg):
    grey, matrix = to_grey(ground()), turned(turn_deg, 1.1, (70, -40))
    first, second = (spoiled(view, seed, 1, 3, 12) for seed, view in enumerate([grey, warped(grey, matrix)]))
    found = predict_warp(Picture.of_values(first), Picture.of_values(second))
    points = found.points[:, 0]
    assert found.is_sure
    assert np.hypot(*(transformed(found.matrix, points) - transformed(matrix, points)).T).mean() < 1


@pytest.mark.parametrize("other", [lambda grey: to_grey(ground(2)), np.fliplr, lambda grey: 0 * grey + 90])
@pytest.mark.slow
def test_the_learned_warp_is_not_sure_of_other_ground(other):
    grey = to_grey(ground())
    found = predict_warp(Picture.of_values(grey), Picture.of_values(other(grey)))
    assert not (found and found.is_sure)


def test_a_map_by_learned_features_attention_and_blend_is_accurate(simulate, make_map):
    flight = simulate(photos=6)
    result = make_map(features="learned", matcher="attention", blend="learned")
    assert result.record["counts"]["matched"] == 6
    assert accuracy(result, flight)["shape_px"][0] < 1


@pytest.mark.slow
def test_photos_too_blurred_for_plain_keypoints_are_joined_by_the_learned_warp(
    photos, make_map, refusal, monkeypatch
):
    monkeypatch.setattr("aerloom.mosaicking.linking.LAST_ATTEMPTS", 0)
    for seed, path in enumerate(photos[7:9]):
        grey = np.array(Image.open(path).convert("L"), np.float32)
        Image.fromarray(cv2.convertScaleAbs(spoiled(grey, seed, 0.12, 3, 12))).save(path, quality=95)
    refusal(AlignmentError, photos[7:9], warp="homography")
    rewrite(photos[0], pixels=lambda picture: water(picture).convert("L"))
    record = make_map([photos[0], *photos[7:9]], weights=SHIPPED / "stitch.onnx").record
    assert (record["methods"]["warp"], record["methods"]["blend"]) == ("learned", "learned")
    assert record["counts"]["matched"] == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": SHIPPED / "siamese.onnx"}, "is a siamese model"),
        ({"weights": SHIPPED / "features.onnx", "features": "orb"}, "only --features learned uses"),
        ({"weights": SHIPPED / "stitch.onnx", "gsd": 0.1}, "--gsd needs the cameras"),
        ({"weights": "absent.onnx"}, "absent.onnx"),
        ({"segment": SHIPPED / "stitch.onnx"}, "is no segmenter"),
        ({"segment": __file__}, "no ONNX network"),
        ({"keep": "blade"}, "add --segment"),
    ],
)
def test_a_wrong_model_is_refused(refusal, flight, options, words):
    assert words in refusal(InputError, flight.folder, **options)


def test_register_refuses_a_model_of_the_mosaic():
    with pytest.raises(InputError, match="is a stitch model"):
        aerloom.register(ground(), ground(), weights=SHIPPED / "stitch.onnx")


@pytest.mark.slow
def test_the_default_turns_to_the_networks_for_a_photo_that_nothing_else_ties_in(photos, make_map, monkeypatch):
    def fade(picture):
        faint = spoiled(np.array(picture, np.float32), 0, 0.08, 4, 7)
        return Image.fromarray(cv2.convertScaleAbs(faint))

    rewrite(photos[3], pixels=fade)
    assert make_map(photos[:4]).record["counts"]["matched"] == 4
    monkeypatch.setattr("aerloom.mosaicking.linking.LAST_ATTEMPTS", 0)
    assert make_map(photos[:4], overwrite=True).record["counts"]["matched"] == 3
