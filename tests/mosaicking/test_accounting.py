"""Every input ends up in the record, with what became of it."""

import re
import shutil

import numpy as np
import pytest
import rasterio.shutil
from helpers import accuracy, entry, pixels_of, read_map, rewrite, shift_fix, water
from PIL import Image
from PIL.ExifTags import Base

from aerloom.geometry.camera import Camera
from aerloom.geometry.rotations import attitude_from_angles
from aerloom.simulation import payloads


def turned_yaw(packet):
    return re.sub(rb'(YawDegree=")([^"]*)', lambda found: b"%s%+.1f" % (found[1], float(found[2]) + 180), packet)


@pytest.mark.slow
def test_broken_files_and_copies_are_skipped_with_a_reason(photos, flight, make_map):
    folder, data = photos[0].parent, photos[8].read_bytes()
    photos[8].write_bytes(data[: len(data) // 2])
    for name, content in {
        "empty.jpg": b"",
        "text.jpg": b"hello",
        "header.jpg": data[:300],
        "bad.tif": b"II*\0junk",
        "raw.png": b"x",
    }.items():
        (folder / name).write_bytes(content)
    shutil.copy(photos[2], folder / "Copy of SIM_00003.JPG")
    Image.new("L", (640, 480)).save(folder / "grey.jpg")
    Image.new("RGB", (32, 24)).save(folder / "icon.jpg")
    result = make_map()
    assert {
        photo["name"]: photo["reason"] for photo in result.record["photos"] if photo["status"] != "matched"
    } == {
        "Copy of SIM_00003.JPG": "a duplicate of SIM_00003.JPG",
        "SIM_00009.JPG": "the file is damaged or cut short",
        "bad.tif": "the file is damaged: its header cannot be read",
        "empty.jpg": "the file is empty",
        "grey.jpg": "holds 1 band of uint8, and the map 3 bands of uint8",
        "header.jpg": "the file is damaged: its header cannot be read",
        "icon.jpg": "32 x 24 pixels is too small to match",
        "raw.png": "the file is not a JPEG or TIFF image",
        "text.jpg": "the file is not a JPEG or TIFF image",
    }
    assert "17 matched, 0 placed from GPS alone, 9 skipped" in result.summary()
    assert accuracy(result, flight)["error_px"][1] < 1


def test_names_folders_and_system_files_change_nothing(photos, clean_map, make_map):
    folder = photos[0].parent
    (folder / "z 第二天").mkdir()
    for photo in photos[9:]:
        photo.rename(folder / "z 第二天" / f"照片 {photo.stem}.jpeg")
    (folder / "._SIM_00001.JPG").write_bytes(b"\0\5\26\7")
    (folder / "notes.txt").write_text("windy")
    (folder / "loop").symlink_to(folder)
    shutil.copy(clean_map.path, folder / "earlier map.tif")
    result = make_map([folder, photos[0]])
    assert result.record["counts"] == clean_map.record["counts"]
    assert result.record["photos"][-1]["name"] == "z 第二天/照片 SIM_00018.jpeg"
    assert result.path.read_bytes() == clean_map.path.read_bytes()


def test_rotated_photos(photos, flight, make_map):
    for orientation, photo in zip((3, 6, 8), photos[2::5], strict=False):
        rewrite(photo, tags={Base.Orientation: orientation})
    rewrite(photos[9], pixels=lambda picture: picture.rotate(90, expand=True))
    result = make_map()
    assert result.record["counts"]["matched"] == 18
    assert accuracy(result, flight)["error_px"][1] < 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda photo: rewrite(photo, fix=(0, 0, 0)),
        lambda photo: rewrite(photo, no_fix=True),
        lambda photo: rewrite(photo, fix=(-120, 35, 9000)),
        lambda photo: shift_fix(photo, east_m=900, up_m=-150),
    ],
    ids=["0, 0", "none", "another continent", "a kilometre off"],
)
@pytest.mark.slow
def test_a_photo_with_a_bad_fix_is_placed_by_its_matches(photos, flight, make_map, spoil):
    spoil(photos[0])
    spoil(photos[8])
    result = make_map()
    assert result.record["counts"]["matched"] == 18
    assert accuracy(result, flight)["error_px"][1] < 1
    assert ("overruled" in result.summary()) == bool(entry(result, photos[8])["gps_residual_m"])


@pytest.mark.slow
def test_photos_of_a_distant_place_are_left_out(photos, simulate, clean_map, make_map):
    simulate("photos/holiday", photos=6, latitude=48.5, seed=3)
    result = make_map()
    assert result.record["counts"] == {"matched": 18, "position": 0, "skipped": 6}
    assert "222 km from the flight" in result.record["photos"][-1]["reason"]
    assert result.record["map"]["width"] == pytest.approx(clean_map.record["map"]["width"], abs=8)


@pytest.mark.slow
def test_an_unmatched_photo_is_not_used_where_others_cover_the_ground(photos, make_map):
    rewrite(photos[8], pixels=water)
    result = make_map()
    assert entry(result, photos[8])["status"] == "skipped"
    assert "other photos cover its ground" in entry(result, photos[8])["reason"]


@pytest.fixture
def lake(simulate):
    """A strip with seven photos of water in its middle."""
    flight = simulate(pattern="strip", photos=19)
    for photo in flight.photos[6:13]:
        rewrite(photo, pixels=water)
    return flight


@pytest.mark.parametrize("xmp", [None, turned_yaw, lambda _: b""], ids=["good tags", "all tags turned", "no tags"])
@pytest.mark.slow
def test_water_is_filled_from_gps_where_neighbours_confirm_the_heading(lake, make_map, xmp):
    for photo in lake.photos:
        rewrite(photo, xmp=xmp)
    result = make_map()
    middle = entry(result, lake.photos[9])
    assert (middle["status"], middle["reason"]) == ("position", "matches no other photo")
    assert abs((middle["heading_deg"] + 180) % 360 - 180) < 8
    pixels, valid = read_map(result.path)
    columns, rows = pixels_of(
        result.path, lake.truth, np.column_stack([np.zeros(200), np.linspace(-140, 140, 200)])
    )
    assert valid[rows, columns].all()
    is_blue = pixels[rows, columns, 2] > 1.3 * pixels[rows, columns, 1]
    assert is_blue[100]
    assert not is_blue[:70].any()  # the matched photos reach this far


@pytest.mark.slow
def test_a_heading_that_neighbours_contradict_is_not_used(lake, make_map):
    rewrite(lake.photos[9], xmp=turned_yaw)
    assert "do not confirm its heading" in entry(make_map(), lake.photos[9])["reason"]


@pytest.mark.slow
def test_take_off_and_horizon_shots_are_skipped(lake, make_map):
    shift_fix(lake.photos[8], up_m=-54)
    rewrite(lake.photos[10], xmp=lambda packet: re.sub(rb'(PitchDegree=")[^"]*', rb"\g<1>-5", packet))
    result = make_map()
    assert [entry(result, lake.photos[number])["status"] for number in (8, 10)] == ["skipped"] * 2
    assert "take-off" in entry(result, lake.photos[8])["reason"]
    assert "horizon" in entry(result, lake.photos[10])["reason"]


@pytest.mark.parametrize(
    ("pitch", "height_m", "reason"), [(-35, 56, "horizon"), (-90, 15, "take-off"), (-90, 2, "take-off")]
)
@pytest.mark.slow
def test_shots_that_show_the_same_ground_but_are_unfit(simulate, make_map, monkeypatch, pitch, height_m, reason):
    photograph = payloads.photograph

    def with_one_odd_shot(land, camera, *rest):
        if np.hypot(*(camera.position[:2] - [0, -40])) < 5:
            attitude = attitude_from_angles(0, pitch, 0, zero_is_nadir=False)
            camera = Camera(
                camera.lens,
                attitude,
                np.append(camera.position[:2], height_m + land.terrain.height(camera.position[:2])),
            )
        return photograph(land, camera, *rest)

    monkeypatch.setattr(payloads, "photograph", with_one_odd_shot)
    flight = simulate(photos=18)
    odd = flight.photos[11]
    shift_fix(
        odd, up_m=height_m - 56, xmp=lambda packet: re.sub(rb'(PitchDegree=")[^"]*', rb"\g<1>%d" % pitch, packet)
    )
    result = make_map()
    assert result.record["counts"] == {"matched": 17, "position": 0, "skipped": 1}
    assert reason in entry(result, odd)["reason"]
    assert accuracy(result, flight)["error_px"][1] < 1


@pytest.mark.slow
def test_other_programs_maps_and_a_stray_thermal_picture_stay_out(photos, clean_map, make_map):
    rewrite(photos[0], tags={Base.Make: "DJI"}, to=photos[0].with_stem("DJI_0001_T"))
    rasterio.shutil.copy(clean_map.path, photos[0].with_name("ortho.tif"))
    with rasterio.open(photos[0].with_name("ortho.tif"), "r+") as other:
        other.update_tags(TIFFTAG_SOFTWARE="another program")
    result = make_map()
    assert {photo["reason"] for photo in result.record["photos"] if photo["status"] != "matched"} == {
        "the only thermal photo; the map is visible",
        "the file is a map already, not a photo",
    }
    assert result.path.read_bytes() == clean_map.path.read_bytes()


@pytest.mark.parametrize("start", [0.3, 0.5, 0.9])
@pytest.mark.slow
def test_a_file_with_a_wiped_block_is_skipped(photos, make_map, start):
    data = bytearray(photos[8].read_bytes())
    data[int(start * len(data)) : int(start * len(data)) + 4096] = bytes(4096)
    photos[8].write_bytes(data)
    assert "damaged" in entry(make_map(), photos[8])["reason"]


@pytest.mark.slow
def test_padding_that_a_camera_adds_to_every_file_is_harmless(photos, clean_map, make_map):
    for photo in photos:
        photo.write_bytes(photo.read_bytes()[:-2] + b"padding" * 50 + b"\xff\xd9" + b"trailer")
    assert make_map().path.read_bytes() == clean_map.path.read_bytes()
