"""What the map looks like: tone, seams and edges."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import entry, pixels_of, read_map, rewrite
from PIL import ImageEnhance, ImageFilter

from aerloom.mosaicking.methods import SEAMS
from aerloom.mosaicking.seams import graph_cut
from aerloom.simulation import payloads, photography
from aerloom.simulation.accuracy import car_sightings
from aerloom.simulation.structures import block

CYAN, MAGENTA = np.array([0, 220, 220]), np.array([220, 0, 220])


def smooth_ratio(first, second):
    """Return the logarithm of one map's brightness over another's, away from their edges."""
    (a, a_valid), (b, b_valid) = read_map(first), read_map(second)
    part = np.s_[: min(len(a), len(b)), : min(a.shape[1], b.shape[1])]
    a, b = (np.log(cv2.GaussianBlur(image[part].mean(axis=2), (0, 0), 12) + 1) for image in (a, b))
    inside = cv2.erode((a_valid[part] & b_valid[part]).astype(np.uint8), np.ones((91, 91)), borderValue=0) > 0
    return (a - b)[inside]


@pytest.mark.slow
def test_exposure_vignetting_and_the_sun_leave_no_trace(simulate, make_map, monkeypatch, tmp_path):
    for photo, exposure in zip(
        simulate(photos=18, built=0).photos, np.tile([0.75, 1.0, 1.25, 0.9], 5), strict=False
    ):
        rewrite(photo, pixels=lambda picture, exposure=exposure: ImageEnhance.Brightness(picture).enhance(exposure))
    uneven = make_map(gsd=0.15).path.rename(tmp_path / "uneven.tif")
    monkeypatch.setattr(photography, "VIGNETTING", 0)
    monkeypatch.setattr(photography, "SUN_GRADIENT", 0)
    monkeypatch.setattr("aerloom.simulation.payloads.EXPOSURE_CHANGE", 0)
    ratio = smooth_ratio(
        uneven, make_map(simulate("even", photos=18, built=0).folder, gsd=0.15, overwrite=True).path
    )
    assert ratio.std() < 0.04
    assert -0.15 < ratio.mean() < 0  # the photos are that much darker on the whole


@pytest.mark.slow
def test_roofs_are_whole(simulate, make_map):
    flight = simulate(photos=40, built=1, seed=7)
    result = make_map(compress="none")
    pixels, _ = read_map(result.path)
    red, green, _ = np.moveaxis(pixels.astype(np.float32), 2, 0)
    _, labels = cv2.connectedComponents((red > 1.7 * green + 5).astype(np.uint8))
    shapes = []
    for roof in np.array(flight.truth["roofs"]):
        if (np.abs(roof[:, :2]) < 60).all():
            column, row = pixels_of(result.path, flight.truth, roof.mean(axis=0, keepdims=True)[:, :2])
            if label := labels[row[0], column[0]]:
                cells = np.argwhere(labels == label).astype(np.float32)
                shapes.append(len(cells) / np.prod(np.add(cv2.minAreaRect(cells)[1], 0.5)))
    assert len(shapes) >= 3
    assert min(shapes) > 0.95


@pytest.mark.slow
def test_no_moving_car_is_cut_or_doubled(simulate, make_map, monkeypatch, tmp_path):
    def shares():
        make_map(geojson=True, overwrite=True)
        return np.array(car_sightings(tmp_path / "map.seams.geojson", flight.truth))

    flight = simulate(photos=28, width=480, moving_cars=20)
    shown = shares()
    assert np.isin(shown, (0, 1)).all() and shown.sum(axis=1).max() <= 1
    monkeypatch.setitem(SEAMS, "graph-cut", graph_cut.STEPS[:2])
    assert shares().sum(axis=1).max() > 1


@pytest.mark.slow
def test_what_one_photo_alone_shows_is_left_out_but_not_what_stands_high(simulate, make_map, monkeypatch):
    def with_things(land, camera, *rest):
        things = block(
            land.terrain.on_ground(np.array([2.0, 9])) + [0, 0, 15], np.array([2, 2, 0.1]), 0, CYAN, CYAN
        )
        if abs(camera.position[0]) < 5 and -16 < camera.position[1] < 0:
            things += block(land.terrain.on_ground(np.array([-3.0, -8])), np.array([4, 2, 1]), 0, MAGENTA, MAGENTA)
            seen.append(camera)
        return photograph(replace(land, structures=land.structures + things), camera, *rest)

    photograph, seen = payloads.photograph, []
    monkeypatch.setattr(payloads, "photograph", with_things)
    red, green, blue = np.moveaxis(
        read_map(make_map(simulate(photos=18, built=0).folder).path)[0].astype(int), 2, 0
    )
    assert len(seen) == 1
    assert (np.minimum(red, blue) - green).max() < 40
    assert np.count_nonzero(np.minimum(green, blue) - red > 100) > 250


@pytest.mark.slow
def test_a_blurred_photo_gives_way_to_sharp_ones(photos, make_map):
    rewrite(photos[8], pixels=lambda picture: picture.filter(ImageFilter.GaussianBlur(1.3)))
    blurred = entry(make_map(), photos[8])
    assert (blurred["status"], blurred["shown"]) == ("matched", False)


def test_the_map_is_one_piece_without_holes_or_dark_lines(clean_map):
    pixels, valid = read_map(clean_map.path)
    assert cv2.connectedComponents(valid.astype(np.uint8))[0] == 2
    assert cv2.connectedComponents(np.pad(~valid, 1, constant_values=True).astype(np.uint8))[0] == 2
    rim = valid & ~(cv2.erode(valid.astype(np.uint8), np.ones((3, 3))) > 0)
    band = valid & ~(cv2.erode(valid.astype(np.uint8), np.ones((15, 15))) > 0)
    assert pixels[rim].mean() == pytest.approx(pixels[band].mean(), rel=0.02)
    assert clean_map.record["map"]["area_m2"] == pytest.approx(
        valid.sum() * clean_map.record["map"]["gsd_m"] ** 2, rel=1e-3
    )
