"""Maps of simulated flights against their truth."""

import re

import numpy as np
import pytest
from helpers import accuracy, copy_photos, entry, rewrite, shift_fix
from PIL.ExifTags import Base

from aerloom.simulation import flight as simulator


def without_attitude(_packet):
    return b""


def test_exact_gps_gives_positions_right_to_a_pixel(clean_map, flight):
    assert clean_map.record["counts"] == {"matched": 18, "position": 0, "skipped": 0}
    assert clean_map.record["warnings"] == []
    assert accuracy(clean_map, flight)["error_px"][1] < 1


@pytest.mark.parametrize(
    "options",
    [
        {"photos": 24, "pattern": "cross", "tilt": 15, "built": 1},
        {"distortion": -0.27},
        {"photos": 24, "relief": 45},
        {"latitude": -33.9, "longitude": 151.2},
        {"longitude": 12.0},
        {"latitude": -16.8, "longitude": 180},
        {"latitude": 86},
    ],
    ids=["tilted cross-hatch", "strong lens", "hills", "southern", "zone edge", "180th meridian", "polar"],
)
@pytest.mark.slow
def test_hard_flights(simulate, make_map, options):
    flight = simulate(**options)
    result = make_map()
    assert result.record["counts"]["matched"] == len(flight.photos)
    assert accuracy(result, flight)["error_px"][1] < 1


@pytest.mark.slow
def test_very_bad_gps_leaves_the_map_level_and_to_scale(simulate, make_map):
    flight = simulate(photos=100, extent=600, width=320, gps_noise=15, altitude_noise=100)
    for number, photo in enumerate(flight.photos):
        shift_fix(photo, up_m=number, xmp=without_attitude)  # a drift on top, which a 3D fit takes for a slope
    result = make_map()
    assert result.record["counts"]["matched"] == 100
    assert np.median([photo["tilt_deg"] for photo in result.record["photos"]]) < 1.5
    measured = accuracy(result, flight)
    assert measured["scale"] == pytest.approx(1, abs=0.02)
    assert measured["shape_px"][1] < 1
    assert any("GPS is about" in warning for warning in result.record["warnings"])


@pytest.mark.parametrize("xmp", [None, without_attitude], ids=["gimbal tags", "no tags"])
@pytest.mark.slow
def test_a_single_strip_stays_level(simulate, make_map, xmp):
    flight = simulate(pattern="strip", photos=20, gps_noise=1, altitude_noise=2)
    for photo in flight.photos:
        rewrite(photo, xmp=xmp)
    solved = [photo["tilt_deg"] for photo in make_map().record["photos"]]
    true = [np.degrees(np.arccos(-photo["attitude"][2][2])) for photo in flight.truth["photos"]]
    assert solved == pytest.approx(true, abs=2)


@pytest.mark.parametrize(
    ("tag", "value"),
    [("Yaw", "+133.0"), ("Pitch", "+0.0"), ("Roll", "+180.0")],
    ids=["stuck yaw", "level pitch", "rolled over"],
)
@pytest.mark.slow
def test_wrong_attitude_tags_do_no_harm(photos, flight, make_map, tag, value):
    for photo in photos:
        rewrite(
            photo, xmp=lambda packet: re.sub(f'({tag}Degree=")[^"]*'.encode(), rb"\g<1>" + value.encode(), packet)
        )
    assert accuracy(make_map(), flight)["error_px"][1] < 1


def test_no_focal_length_is_needed(photos, flight, make_map):
    for photo in photos:
        rewrite(photo, exif_tags={Base.FocalLength: 0})
    result = make_map()
    assert result.record["cameras"][0]["lens_source"] == "guess"
    assert accuracy(result, flight)["error_px"][1] < 1


@pytest.mark.slow
def test_precise_gps_reveals_a_decentred_lens(simulate, make_map, monkeypatch):
    plain = simulator.Lens.for_size
    monkeypatch.setattr(
        simulator.Lens, "for_size", lambda *size, **terms: plain(*size, **terms, cx=0.01, cy=-0.012, p1=0.002)
    )
    flight = simulate(photos=24)
    monkeypatch.undo()
    result = make_map()
    assert result.record["cameras"][0]["lens"]["cx"] == pytest.approx(0.01, abs=0.003)
    assert accuracy(result, flight)["error_px"][1] < 1


def test_cameras_sizes_and_flights_may_share_a_folder(photos, flight, make_map):
    for photo in photos[6:12]:
        rewrite(photo, pixels=lambda picture: picture.resize((960, 720)), tags={Base.Model: "Another"})
    for second, photo in enumerate(photos[12:]):
        shift_fix(photo, up_m=35, exif_tags={Base.DateTimeOriginal: f"2026:06:02 09:00:{second:02d}"})
    result = make_map()
    assert [camera["photos"] for camera in result.record["cameras"]] == [12, 6]
    assert accuracy(result, flight)["error_px"][1] < 1.5


@pytest.mark.slow
def test_photos_at_twice_the_scale_are_linked_by_the_retry(photos, flight, make_map):
    for photo in photos[12:]:
        zoomed = {Base.FocalLength: 2 * 9.3324}
        rewrite(
            photo, pixels=lambda picture: picture.resize((640, 480), box=(160, 120, 480, 360)), exif_tags=zoomed
        )
    result = make_map()
    assert [group["photos"] for group in result.record["groups"]] == [18]


@pytest.mark.slow
def test_groups_that_do_not_touch_are_each_placed_by_their_gps(simulate, make_map, tmp_path):
    flights = [simulate("photos/north", latitude=46.505, photos=16), simulate("photos/south", seed=1)]
    result = make_map()
    assert [group["photos"] for group in result.record["groups"]] == [16, 12]
    assert "2 groups" in result.summary()
    for flight in flights:
        assert accuracy(result, flight)["error_px"][1] < 1.5


def test_a_hover_and_a_turn_on_the_spot_do_no_harm(photos, flight, make_map, tmp_path):
    for turn in (0, 180):
        extra = photos[7].with_name(f"hover{turn}.jpg")
        rewrite(photos[7], pixels=lambda picture, turn=turn: picture.rotate(turn), xmp=without_attitude, to=extra)
    result = make_map()
    assert entry(result, extra)["status"] == "matched"
    assert accuracy(result, flight)["error_px"][1] < 1


def test_two_photos_are_enough(flight, make_map, tmp_path):
    copy_photos(flight.photos[:2], tmp_path / "photos")
    result = make_map()
    assert result.record["counts"]["matched"] == 2
    assert "fixes the scale only" in result.summary()
