"""The live map as a Python object, and its page."""

import http.client
import io
import json
import socket

import numpy as np
import pytest
from helpers import accuracy
from PIL import Image

import aerloom
from aerloom import AlignmentError, InputError
from aerloom.formats.photo import read_photo
from aerloom.geometry.earth import LocalFrame
from aerloom.livemap.state import gaps
from aerloom.livemap.telemetry_errors import fit_errors
from aerloom.mosaicking.footage import Footage, frames_of
from aerloom.simulation.accuracy import misfits_between_strips

WATER = np.full((480, 640, 3), (40, 70, 110), np.uint8)


def telemetry_of(photo):
    fix = read_photo(photo).fix
    return {"lat": fix.latitude, "longitude": fix.longitude, "altitude_m": fix.altitude_m, "yaw": float("nan")}


def poses(growing):
    return [json.loads(line) for line in (growing.folder / "poses.jsonl").read_text().splitlines()]


@pytest.mark.slow
def test_strips_fit_while_the_page_shows_them_and_better_at_the_end(filmed, browser, tmp_path):
    page, troubles, shown = browser.new_page(viewport={"width": 1100, "height": 700}), [], []
    for event in ("pageerror", "console"):
        page.on(event, lambda trouble: troubles.append(str(trouble)))
    with aerloom.LiveMosaic(tmp_path / "<b>map.tif") as growing:
        page.goto(growing.serve(0))
        assert page.inner_text("h1") == "<b>map.tif"
        for frame in frames_of(filmed.photos[0], Footage()):
            if growing.add(*frame) and len(growing.key_frames) % 6 == 1:
                page.wait_for_function(f"() => matched.textContent == {len(growing.key_frames)}")
                shown.append((page.locator("#picture image").count(), page.get_attribute("#track", "d").count(" ")))
        page.wait_for_function("() => document.querySelector('.scale').textContent.endsWith(' m')")
        middle = Image.open(io.BytesIO(page.screenshot(clip={"x": 650, "y": 250, "width": 200, "height": 200})))
        assert np.array(middle.convert("L")).mean() < 170  # the map, not the page's background
        assert shown[0] < shown[-1]
        assert troubles == []
        page.close()

        placements = growing.placements
        numbered = {round(10 * key.time_s): placements[key.path] for key in growing.key_frames}
        assert np.percentile(misfits_between_strips(numbered, filmed.truth), 90) < 2
        result = growing.finish()
    assert accuracy(result, filmed)["error_px"][1] < 1
    assert (poses(growing)[0]["format"], poses(growing)[-1]) == (1, {"finished": True})


def test_the_server_gives_nothing_but_the_map_and_only_to_this_computer(tmp_path):
    with aerloom.LiveMosaic(tmp_path / "map.tif") as growing:
        port = int(growing.serve(0).split(":")[2].strip("/"))

        def status(path, **headers):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("GET", path, headers=headers)
            with connection.getresponse() as answer:
                return answer.status

        assert [status(path) for path in ("/", "/state", "/tiles/0/-1", "/map.frames/poses.jsonl", "/../x")] == [
            200,
            200,
            200,
            404,
            404,
        ]
        assert status("/state", Host="maps.example") == 403
        with pytest.raises(InputError, match=f"--port {port} is in use"):
            growing.serve(port)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_it_finds_its_place_again_without_telemetry(flight, tmp_path):
    growing = aerloom.LiveMosaic(tmp_path / "map.tif")
    frames = [np.array(Image.open(photo)) for photo in flight.photos]
    noise = np.random.default_rng(0).integers(0, 255, WATER.shape, np.uint8)
    statuses = [
        key.status for frame in (noise, *frames[:6], WATER, noise, frames[11]) for key in growing.add(frame)
    ]
    assert statuses[1:] == [*["matched"] * 6, "skipped", "matched"]
    first, *_, last = growing.placements.values()
    apart = np.linalg.norm(last.camera.position - first.camera.position) / first.footprint_m
    assert apart == pytest.approx(0.35, abs=0.04)


@pytest.mark.slow
def test_over_water_it_carries_on_from_the_telemetry(simulate, tmp_path):
    flight, growing = simulate(pattern="strip", photos=20), aerloom.LiveMosaic(tmp_path / "map.tif")
    for number, photo in enumerate(flight.photos):
        growing.add(WATER if 9 <= number < 15 else np.array(Image.open(photo)), telemetry_of(photo))
    assert [key.status for key in growing.key_frames] == ["matched"] * 9 + ["position"] * 7 + ["matched"] * 4
    degrees = {entry["photo"]: entry["degrees"] for entry in poses(growing)[1:]}
    places = LocalFrame(7.5, 46.5).from_degrees(*np.transpose(list(degrees.values())[9:]))
    assert np.abs(places - [photo["position"][:2] for photo in flight.truth["photos"][9:]]).max() < 1.5
    assert growing.picture()[..., 3].any(axis=1).all()


@pytest.mark.parametrize("lag", [0, 1])
def test_the_network_is_kept_only_where_it_beats_a_constant(lag):
    random = np.random.default_rng(1)
    courses = np.pi * (np.arange(120) // 9 % 2) + random.normal(0, 0.1, 120)
    features = np.column_stack([np.cos(courses), np.sin(courses)])
    errors = [3, -1] + 2 * lag * features + random.normal(0, 0.2, (120, 2))
    model, is_learned = fit_errors(features, errors)
    assert is_learned == bool(lag)
    assert model(np.array([1.0, 0])) == pytest.approx([3 + 2 * lag, -1], abs=0.3)


def test_gaps_are_what_lies_between_the_strips():
    square = np.array([[-5.0, -5], [5, -5], [5, 5], [-5, 5]])
    outlines = [square + [east, north] for east in (0, 8, 24) for north in range(0, 41, 4)]
    (gap,) = gaps(outlines, [], np.concatenate(outlines))
    assert [*gap.min(axis=0), *gap.max(axis=0)] == pytest.approx([13, 0, 19, 40], abs=0.5)


def test_what_a_crash_left_is_kept_resumed_and_finished(flight, tmp_path):
    def fly(growing, photos):
        return [growing.add(np.array(Image.open(photo)), telemetry_of(photo))[0].status for photo in photos]

    fly(aerloom.LiveMosaic(tmp_path / "map.tif"), flight.photos[:5])
    with pytest.raises(InputError, match="earlier flight"):
        aerloom.LiveMosaic(tmp_path / "map.tif", overwrite=True)
    assert fly(aerloom.LiveMosaic(tmp_path / "map.tif", resume=True), flight.photos[5:8]) == ["matched"] * 3
    result = aerloom.mosaic(tmp_path / "map.frames", tmp_path / "map.tif", gsd=0.5)
    assert result.record["counts"] == {"matched": 8, "position": 0, "skipped": 0}


def test_a_map_that_cannot_be_finished_keeps_its_frames(flight, tmp_path):
    growing = aerloom.LiveMosaic(tmp_path / "map.tif")
    for photo in flight.photos[0], flight.photos[-1]:
        growing.add(np.array(Image.open(photo)))
    with pytest.raises(AlignmentError, match=r"kept in .*map\.frames"):
        growing.finish()
    assert {path.name for path in growing.folder.iterdir()} >= {"frame_000002.jpg", "so_far.png"}


def test_a_camera_that_rises_to_the_horizon_is_left_out(flight, tmp_path):
    growing = aerloom.LiveMosaic(tmp_path / "map.tif")
    for photo, pitch in zip(flight.photos, [-90] * 5 + [-10], strict=False):
        (key,) = growing.add(np.array(Image.open(photo)), {"yaw": 0, "pitch": pitch})
    assert "horizon" in key.reason
    assert "horizon" in growing.notice


def test_mistakes_are_refused_before_the_flight(tmp_path):
    with pytest.raises(InputError, match="--crs"):
        aerloom.LiveMosaic(tmp_path / "map.tif", crs="EPSG:0")
    growing = aerloom.LiveMosaic(tmp_path / "map.tif")
    for arguments, words in (
        ([WATER / 255], "8-bit"),
        ([WATER, {"latitud": 1}], "not latitud"),
        ([WATER[:9]], "sides"),
    ):
        with pytest.raises(InputError, match=words):
            growing.add(*arguments)
    with pytest.raises(InputError, match="No frame"):
        growing.finish()
    assert not list(tmp_path.iterdir())
