"""Finding the right warp, or refusing."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import SHARED
from scenes import error_px, ground, other_sensor, turned, warped

import aerloom
from aerloom import AlignmentError, InputError
from aerloom.registration.methods import CLASSICAL


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (37, 1), (180, 1), (-104, 0.42), (230, 2.4), (75, 1.5)])
def test_any_turn_and_scale_between_sensors(degrees, scale):
    matrix = turned(degrees, scale, (11.3, -7.6))
    side = min(round(400 * scale), 600)
    matrix[:2, 2] -= (400 * scale - side) / 2
    result = aerloom.register(ground(), warped(other_sensor(ground()), matrix, (side, side)))
    assert error_px(result, matrix) < min(0.3 / min(scale, 1), 2 * result.quality.error_px)
    assert result.quality.agreeing_rate > 0.7
    assert result.quality.spread > 0.8
    ties = result.tie_points
    assert np.median(np.abs(result.to_reference(ties.moving) - ties.reference - ties.residuals)) < 1e-6


@pytest.mark.parametrize("small_is_reference", [False, True])
def test_a_small_image_inside_a_large_one(small_is_reference):
    large, matrix = ground(1, 1000), turned(140, 1.2, side=0) @ turned(shift=(-700, -260))
    matrix[:2, 2] += 90
    small = warped(other_sensor(large), matrix, (180, 180))
    found = (
        aerloom.register(small, large).to_moving([90, 90])
        if small_is_reference
        else aerloom.register(large, small).to_reference([90, 90])
    )
    assert found == pytest.approx([700, 260], abs=0.3)


@pytest.mark.parametrize("method", CLASSICAL)
def test_every_method_aligns_and_refuses(method):
    alike = method in ("sift", "phase-correlation")
    matrix, sensed = (
        turned(25, 1.05, (5, 9)),
        ground()[..., 1].astype(np.float32) if alike else other_sensor(ground()),
    )
    assert error_px(aerloom.register(ground(), warped(sensed, matrix), method=method), matrix) < 0.3
    with pytest.raises(AlignmentError):
        aerloom.register(ground(), ground(2), method=method)


@pytest.mark.parametrize(
    ("kind", "matrix"),
    [
        ("translation", turned(shift=(12.4, -3.3))),
        ("similarity", turned(3, 1.02)),
        ("affine", turned(20) @ np.array([[1.06, 0.05, -20], [0, 0.95, 8], [0, 0, 1]])),
        ("homography", np.array([[1.02, 0.02, 0], [0, 1.03, 3], [1.5e-4, 1e-4, 1]])),
    ],
)
def test_auto_takes_the_simplest_transform_that_fits(kind, matrix):
    result = aerloom.register(ground(), warped(other_sensor(ground()), matrix))
    assert result.transform == kind
    assert error_px(result, matrix, 40, 360) < 0.15


def test_a_transform_that_does_not_fit_is_refused():
    for degrees in (4, 30):
        with pytest.raises(AlignmentError):
            aerloom.register(ground(), warped(other_sensor(ground()), turned(degrees)), transform="translation")


@pytest.mark.parametrize(("transform", "amplitude"), [("deformable", 5.7), ("auto", 3)])
def test_a_deformation_is_recovered_without_folds(transform, amplitude):
    pixels = np.dstack(np.meshgrid(range(400), range(400))).astype(np.float32)
    places = pixels + amplitude * np.sin(pixels[..., ::-1] / 45).astype(np.float32)
    result = aerloom.register(
        ground(), cv2.remap(other_sensor(ground()), places, None, cv2.INTER_CUBIC), transform=transform
    )
    inner = np.s_[20:-20:5, 20:-20:5]
    found = result.to_reference(pixels[inner].reshape(-1, 2))
    assert result.transform == "deformable"
    assert np.median(np.hypot(*(found - places[inner].reshape(-1, 2)).T)) < 0.5
    assert result.to_moving(found) == pytest.approx(pixels[inner].reshape(-1, 2), abs=0.02)
    down, across = np.gradient(result.to_moving(pixels.reshape(-1, 2)).reshape(pixels.shape), axis=(0, 1))
    assert (across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]).min() > 0


@pytest.mark.parametrize(
    "units",
    [
        lambda power: power,
        lambda power: 10 * np.log10(power),
        lambda power: np.sqrt(power) * np.exp(1j * power * 1e3),
    ],
    ids=["linear", "dB", "complex"],
)
def test_speckled_sar(units):
    matrix = turned(50, shift=(4, 4))
    power = 10 ** (warped(other_sensor(ground()), matrix) / 120 - 2) * np.random.default_rng(0).gamma(
        4, 1 / 4, (400, 400)
    )
    assert error_px(aerloom.register(ground(), units(power)), matrix) < 0.4


def test_one_sensor_against_itself_is_exact():
    fine = cv2.GaussianBlur(ground(1, 1000), (0, 0), 1)
    first, second = (
        cv2.resize(part, (300, 300), interpolation=cv2.INTER_AREA)
        for part in (fine[:900, :900], fine[22:922, 41:941])
    )
    assert aerloom.register(first, second).to_reference([150, 150]) == pytest.approx(
        [150 + 41 / 3, 150 + 22 / 3], abs=0.03
    )


def test_equal_black_borders_are_no_evidence():
    first, second = (warped(ground(seed), turned(30, 0.7, (60, 60)), border=0) for seed in (0, 2))
    with pytest.raises(AlignmentError, match="no structure in common"):
        aerloom.register(first, second)


@pytest.mark.parametrize(
    "pattern",
    [lambda x, y: np.sin(x / 4) + 0 * y, lambda x, y: np.sign(np.sin(x / 8) * np.sin(y / 8))],
    ids=["stripes", "chequers"],
)
def test_a_repeated_pattern_is_refused(pattern):
    y, x = np.indices((300, 300))
    first, second = (
        100 + 50 * pattern(x + shift, y + shift) + np.random.default_rng(shift).normal(0, 4, x.shape)
        for shift in (0, 9)
    )
    with pytest.raises(AlignmentError):
        aerloom.register(first, second)


def test_a_mask_decides_which_part_counts():
    cloudy = other_sensor(ground())
    cloudy[:, 150:] = np.roll(cloudy, 14, axis=0)[:, 150:]
    mask = np.zeros((40, 40), np.uint8)
    mask[:, 15:] = 1
    masked = np.ma.masked_array(cloudy, np.broadcast_to(np.arange(400) >= 150, cloudy.shape))
    for result in (
        aerloom.register(ground(), cloudy, moving_mask=mask),
        aerloom.register(ground(), cloudy, reference_mask=mask > 0),
        aerloom.register(ground(), masked),
    ):
        assert error_px(result, np.eye(3), 30, 130) < 0.2
        assert result.tie_points.reference[:, 0].max() < 160


def test_a_map_of_two_classes():
    assert error_px(aerloom.register(ground(), ground()[..., 1] > 130), np.eye(3)) < 0.2


def test_the_frame_is_no_evidence():
    ramp = np.add.outer(np.arange(200.0), np.arange(200.0))
    with pytest.raises(AlignmentError):
        aerloom.register(ramp, ramp)


def test_bands_can_be_chosen():
    stack = np.dstack([other_sensor(ground(2)), other_sensor(ground())])
    assert error_px(aerloom.register(ground(), stack, moving_bands="2", reference_bands=[1, 3]), np.eye(3)) < 0.2
    with pytest.raises(AlignmentError):
        aerloom.register(ground(), stack, moving_bands=1)


@pytest.mark.parametrize(
    ("moving", "options", "words"),
    [
        (np.full((200, 200), 7), {}, "constant"),
        (np.full((200, 200), np.nan), {}, "all nodata"),
        (np.pad(np.eye(9), 50), {}, "nearly all"),
        (np.eye(5), {}, "5 x 5 pixels"),
        (np.zeros(9), {}, "height x width"),
        (__file__, {}, "not a raster"),
        ("missing.tif", {}, "no file named"),
        (None, {"moving_bands": "4"}, "no band 4 .* 1 to 3"),
        (None, {"method": "magic"}, "auto, orientation"),
        (None, {"transform": "rigid"}, "auto, translation"),
        (None, {"moving_mask": np.ones((400, 400))}, "hides everything"),
        (None, {"moving_mask": np.eye(100, 300)}, "Cannot tell where"),
    ],
)
def test_bad_input(moving, options, words):
    with pytest.raises(InputError, match=words):
        aerloom.register(ground(), ground() if moving is None else moving, **options)


@pytest.mark.skipif(not (SHARED / "data/pairs").is_dir(), reason="the real pairs are not in ../shared")
@pytest.mark.slow
def test_real_pairs():
    command = [
        SHARED / "tools/score_register.py",
        SHARED / "data/pairs/pairs.jsonl",
        "mmim-thermal",
        "roadscene",
    ]
    score = json.loads(subprocess.check_output([sys.executable, *command]).splitlines()[-1])
    assert score["under_5px"] >= 0.94
    assert (score["wrong"], score["unrelated_accepted"]) == (0, 0)
