"""Maps without cameras: what each warp is for, and when one stands in for the cameras."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rasterio
from helpers import entry, read_map, rewrite, water
from PIL import Image

import aerloom
from aerloom import AlignmentError, InputError
from aerloom.mosaicking import stitch
from aerloom.mosaicking.footage import Footage
from aerloom.mosaicking.linked import link, see
from aerloom.mosaicking.methods import DEFAULTS, WARPS
from aerloom.mosaicking.options import Options
from aerloom.mosaicking.request import settle
from aerloom.mosaicking.telemetry import read_telemetry
from aerloom.mosaicking.ties import held_out, ties_of, without
from aerloom.mosaicking.warps.mesh import lines_in
from aerloom.runtime.workers import one_worker
from aerloom.simulation.landscape import grain_noise

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def linked_of(photos):
    request = settle(photos, photos[0].with_name("unused.tif"), Options(), Footage())
    seen = see(request.maps[0].batch, request.intake, DEFAULTS, one_worker())
    return link(seen, read_telemetry([shot.photo for shot in seen.shots]).without_fixes(), DEFAULTS, one_worker())


def fitted(linked, warp):
    return stitch.stitch_photos(linked, warp, None, None, one_worker())


@pytest.fixture(scope="module")
def hilly(tmp_path_factory):
    return aerloom.simulate_flight(
        tmp_path_factory.mktemp("hilly"), photos=2, width=800, relief=30, built=1, seed=3
    )


@pytest.fixture(scope="module")
def parallax(hilly):
    return linked_of(hilly.photos)


@pytest.fixture(scope="module")
def panorama(tmp_path_factory):
    return aerloom.simulate_flight(tmp_path_factory.mktemp("panorama"), photos=8, width=480, pattern="panorama")


@pytest.mark.parametrize("warp", ["apap", "aanap", "elastic", "mesh"])
def test_bending_takes_up_parallax(parallax, warp):
    plain, bent = (np.sqrt(np.mean(fitted(parallax, name).check.errors ** 2)) for name in ("homography", warp))
    assert bent < 0.7 * plain


@pytest.mark.parametrize("warp", ["homography", "sphp", "elastic"])
def test_a_warp_and_its_inverse_agree(parallax, warp):
    points = np.random.default_rng(0).uniform(-1, 1, (500, 2)) * [0.5, 0.375]
    for placement in fitted(parallax, warp).placements:
        x, y, _, _ = placement.look(*placement.places_of(points).T)
        assert np.quantile(np.hypot(x - points[:, 0], y - points[:, 1]), 0.95) < 2e-4


def test_a_mesh_bends_lines_less_than_apap(parallax):
    def bend(placement):
        lines = lines_in(placement.shot)
        points = np.linspace(lines[:, 0], lines[:, 1], 9)
        places = (placement.places_of(points.reshape(-1, 2)) @ [1, 1j]).reshape(9, -1)
        return (
            np.abs(((places - places[0]) * np.exp(-1j * np.angle(places[-1] - places[0]))).imag).max(axis=0).mean()
        )

    loose, straight = (sum(map(bend, fitted(parallax, warp).placements)) for warp in ("apap", "mesh"))
    assert straight < 0.3 * loose


@pytest.mark.parametrize("warp", ["sphp", "aanap"])
def test_the_far_side_is_stretched_less_than_by_a_homography(simulate, tmp_path, warp):
    scene = np.array(Image.open(simulate(photos=2, width=1600).photos[0]))
    photos = [tmp_path / "left.jpg", tmp_path / "right.jpg"]
    for path, turn in zip(photos, (-0.33, 0.33), strict=True):
        rotation = cv2.Rodrigues(np.array([0, turn, 0.0]))[0]
        matrix = [[420, 0, 800], [0, 420, 600], [0, 0, 1]] @ rotation @ [[1, 0, -320], [0, 1, -240], [0, 0, 450]]
        Image.fromarray(
            cv2.warpPerspective(scene, matrix, (640, 480), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
        ).save(path, quality=95)
    linked = linked_of(photos)
    plain, kept = fitted(linked, "homography"), fitted(linked, warp)
    for before, after in zip(plain.placements, kept.placements, strict=True):
        assert after.warp.stretches.max() < 0.8 * before.warp.stretches.max()
    assert np.median(kept.check.errors) < 0.001


def test_ties_that_are_held_out_reach_no_fit(flight):
    linked = linked_of(flight.photos[:4])
    held = held_out(every := ties_of(linked.layout.links, 4))
    assert 0.15 < len(held.keys) / len(every.keys) < 0.25
    spots = {tuple(point) for point in held.points.reshape(-1, 2)}
    for used in (
        fitted(linked, "homography").ties,
        *(kept.pairings.get() for kept in without(held, linked.layout.links, 4)),
    ):
        assert spots.isdisjoint(map(tuple, used.points.reshape(-1, 2)))


@pytest.mark.slow
def test_many_photos_keep_the_shape_of_the_scene(make_map, flight, clean_map):
    result = make_map(flight.folder, warp="elastic")
    record, (pixels, valid) = result.record, read_map(result.path)
    assert (record["counts"]["matched"], record["map"]["crs"], record["methods"]["warp"]) == (18, None, "elastic")
    assert record["accuracy"]["held_out_error_px"]["median"] < 0.5
    assert "pixels only" in result.summary() and "held out" in result.report_path.read_text()
    assert rasterio.open(result.path).crs is None
    assert cv2.connectedComponents(np.pad(~valid, 1, constant_values=True).astype(np.uint8))[0] == 2
    true = read_map(clean_map.path)[0]
    found = aerloom.register(true, pixels, transform="similarity")
    assert found.quality.error_px < 8
    assert np.abs(np.diff(found.to_reference([[0, 0], [100, 0]]), axis=0) - [100, 0]).max() < 8  # upright


def test_a_turn_on_the_spot_closes_its_circle(panorama):
    result = fitted(linked_of(panorama.photos), "spherical")
    solved = np.array([placement.warp.camera.attitude for placement in result.placements])
    true = np.array([photo["attitude"] for photo in panorama.truth["photos"]])
    assert np.abs(solved.mT @ solved[0] - true.mT @ true[0]).max() < 0.005
    assert np.abs(solved[:, 1] + true[:, 2]).max() < 0.03  # level
    assert result.placements[0].warp.camera.lens.k1 == pytest.approx(panorama.truth["lens"]["k1"], abs=0.02)


@pytest.mark.slow
def test_a_panorama_is_recognised_unless_cameras_were_asked_for(make_map, refusal, panorama):
    assert "GPS" in refusal(AlignmentError, panorama.folder, warp="surface")
    assert "GPS" in refusal(AlignmentError, panorama.folder, gsd=0.2)
    result = make_map(panorama.folder)
    assert (result.record["methods"]["warp"], result.record["counts"]["matched"]) == ("spherical", 8)
    assert "one spot" in result.summary() and "no CRS" in result.summary()


@pytest.mark.slow
def test_a_circle_of_level_views_without_tags_is_not_taken_for_a_flight(tmp_path):
    scene = grain_noise((480, 2048), np.random.default_rng(0))
    across, down = np.meshgrid(np.arange(400, dtype=np.float32) - 199.5, np.arange(300, dtype=np.float32) - 149.5)
    photos = [tmp_path / f"{number}.jpg" for number in range(9)]
    for number, path in enumerate(photos):
        angles = np.arctan2(across, 320) + number * 2 * np.pi / 9, np.arctan2(down, np.hypot(across, 320))
        x, y = np.multiply(angles, scene.shape[1] / (2 * np.pi), dtype=np.float32)
        Image.fromarray(cv2.remap(scene, x, y + 240, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)).save(
            path, quality=95
        )
    record = aerloom.mosaic(photos, tmp_path / "map.tif").record
    assert (record["methods"]["warp"], record["counts"]["matched"]) == ("spherical", 9)


@pytest.fixture
def facade(simulate):
    """A level camera that looks north and moves east."""
    flight = simulate(photos=5, pattern="strip", width=480)
    for photo, truth in zip(flight.photos, flight.truth["photos"], strict=True):
        down, east, away = truth["position"]
        rewrite(
            photo,
            pixels=lambda picture: picture.transpose(Image.Transpose.ROTATE_270),
            fix=(7.5 + east / 76_500, 46.5 - away / 111_200, 200 - down),
            xmp=lambda packet: re.sub(rb'(GimbalPitchDegree=")[^"]*', rb"\g<1>+0.1", packet),
        )
    return flight.photos


@pytest.mark.slow
def test_a_facade_is_not_taken_for_ground(facade, tmp_path):
    rewrite(facade[-1], pixels=water)
    result = aerloom.mosaic(facade, tmp_path / "wall.png")
    assert (result.record["methods"]["warp"], result.record["map"]["georeference"]) == ("elastic", "none")
    assert "horizon" in result.summary() and "pixels only" in result.summary()
    assert "matches no other" in entry(result, facade[-1])["reason"]
    assert not (tmp_path / "wall.pgw").exists()


@pytest.mark.slow
def test_the_fallback_must_pass_its_check(facade, refusal, monkeypatch):
    def off_by_a_little(block):
        first, *others = WARPS["homography"](block)
        return [
            first,
            *(
                replace(warp, matrix=warp.matrix + [[0, 0, 0.004 * step], [0, 0, 0], [0, 0, 0]])
                for step, warp in enumerate(others, 1)
            ),
        ]

    monkeypatch.setitem(WARPS, "elastic", off_by_a_little)
    assert "horizon" in refusal(AlignmentError, facade)


@pytest.mark.slow
def test_a_warp_that_cannot_work_says_why(refusal, flight, hilly):
    assert "turned on the spot" in refusal(AlignmentError, hilly.folder, warp="spherical")
    assert "No two" in refusal(AlignmentError, [flight.photos[0], flight.photos[17]], warp="apap")
    for option in ({"gsd": 0.1}, {"surface": "dense"}, {"geojson": True}):
        assert "pixels only" in refusal(InputError, flight.folder, warp="mesh", **option)
