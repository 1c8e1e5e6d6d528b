import csv

import cv2
import numpy as np
import pytest
from airfields import aimed, field, painted, photo, sheet, true_box, viewpoint
from helpers import SHARED

from aerloom import InputError, find_pad
from aerloom.formats.video import read_picture
from aerloom.landing.pads import pad_named
from aerloom.landing.runs import connected_runs


@pytest.fixture(scope="module")
def logo(tmp_path_factory):
    picture = np.full((300, 300, 3), (40, 160, 250), np.uint8)
    cv2.fillPoly(picture, [np.array([[40, 250], [130, 40], [170, 250]])], (90, 20, 20))
    cv2.circle(picture, (220, 90), 45, (90, 20, 20), -1)
    cv2.rectangle(picture, (200, 180), (270, 220), (90, 20, 20), -1)
    cv2.imwrite(str(path := tmp_path_factory.mktemp("logo") / "logo.png"), picture)
    return pad_named(path)


@pytest.mark.parametrize("pad", ["h", "aruco:7", "aruco:5x5:300", "AprilTag:3", "logo"])
def test_at_any_turn_and_up_to_45_degrees_of_tilt(pad, logo):
    pad, airfield, random = logo if pad == "logo" else pad, field(), np.random.default_rng(1)
    for distance, tilt in [(1.2, 0), (1.5, 45), (3, 20), (3, 45), (5, 45), (6, 0)]:
        camera, patch = (
            aimed(distance, tilt, random.uniform(0, 360), (5, -6)),
            sheet(pad, angle=random.uniform(0, 7)),
        )
        assert find_pad(photo(airfield, camera, patch), pad) == pytest.approx(
            true_box(airfield, camera, patch, pad), abs=2
        )


@pytest.mark.parametrize("light", [False, True])
@pytest.mark.parametrize("ring_px", [10, 50])
def test_a_painted_h_of_other_proportions(light, ring_px):
    airfield, camera, patch = field(), aimed(2.5, 30, 100), painted("H", light, ring_px)
    assert find_pad(photo(airfield, camera, patch)) == pytest.approx(true_box(airfield, camera, patch), abs=4)


@pytest.mark.parametrize("pad", ["h", "aruco:7"])
def test_the_inner_mark_alone_stands_for_the_whole_pad(pad):
    assert find_pad(photo(field(), aimed(0.15, 5, 0, (6, 4)), sheet(pad)), pad) == (0, 0, 640, 480)


def test_other_signs_are_no_pad(logo):
    airfield = field()
    for patch in (painted("X"), painted("T"), painted(""), painted("H", ring_px=0), sheet("aruco:8")):
        for distance in (1.5, 4):
            frame = photo(airfield, aimed(distance, 15, 30), patch)
            assert [find_pad(frame, pad) for pad in ("h", "aruco:7", logo)] == [None] * 3


@pytest.mark.parametrize("pad", ["h", "aruco:1", "logo"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (30, 30), (200, 300, 3)])
def test_blank_and_tiny_frames(shape, pad, logo):
    assert find_pad(np.zeros(shape, np.uint16), logo if pad == "logo" else pad) is None


@pytest.mark.parametrize(
    ("pad", "message"),
    [
        ("aruco", "aruco:ID"),
        ("aruco:x", "aruco:ID"),
        ("aruco:3x3:1", "4x4"),
        ("apriltag:900", "0 to 586"),
        ("q", "no file"),
    ],
)
def test_bad_names(pad, message):
    with pytest.raises(InputError, match=message):
        find_pad(np.zeros((50, 50)), pad)


def test_a_picture_with_nothing_in_it(tmp_path):
    cv2.imwrite(str(tmp_path / "pad.png"), np.full((100, 100), 200, np.uint8))
    with pytest.raises(InputError, match="no bold closed shape"):
        find_pad(np.zeros((50, 50)), tmp_path / "pad.png")


@pytest.mark.skipif(not (SHARED / "data/pads").is_dir(), reason="the shared data is absent")
def test_photos_of_a_real_pad():
    rows, near = list(csv.reader((SHARED / "data/pads/boxes.csv").read_text().splitlines()))[1:], 0
    for name, *truth in rows:
        if box := find_pad(read_picture(SHARED / "data/pads" / name)):
            miss = np.subtract(box, np.array(truth, float))
            assert np.hypot(*(miss[:2] + miss[2:] / 2)) < 20
            near += 1
    assert near >= 0.85 * len(rows)


@pytest.mark.parametrize("place", [(0.3, 0.2, -2), (0.45, 0.1, -2.5), (0.2, 0.3, -3)])
def test_under_the_aircrafts_own_shadow(place):
    airfield, camera = field(), viewpoint(place)
    assert find_pad(photo(airfield, camera, sheet())) == pytest.approx(true_box(airfield, camera, sheet()), abs=2)


def test_an_inner_mark_is_never_taken_for_a_whole_pad():
    for distance in (0.3, 0.6, 0.9, 1.3):
        assert find_pad(photo(field(), aimed(distance, 0, 0), sheet("aruco:8")), "h") is None


def test_runs_are_joined_as_opencv_joins_pixels():
    mask = np.uint8(255) * (np.random.default_rng(0).random((60, 71)) < 0.45)
    labels = np.full(mask.shape, -1)
    for row, start, end, part in connected_runs(mask):
        labels[row, start:end] = part
    count, expected = cv2.connectedComponents(mask)
    assert len(np.unique(labels)) == len(set(zip(labels.ravel(), expected.ravel(), strict=True))) == count
