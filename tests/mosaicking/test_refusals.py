"""Input that can give no right map gets one clear sentence, and nothing is written."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import copy_photos, rewrite, water
from PIL import Image

import aerloom
from aerloom import AlignmentError, InputError
from aerloom.formats.photo import read_photo


def never(*_):
    pytest.fail("the work started before the mistake was found")


def test_no_photos(refusal, tmp_path):
    assert "no file or folder" in refusal(InputError)
    (tmp_path / "photos").mkdir()
    assert "no JPEG or TIFF photos" in refusal(InputError)
    assert "no JPEG or TIFF photos" in refusal(InputError, [])


def test_a_single_photo(refusal, photos):
    assert "only one is usable" in refusal(InputError, photos[0])
    twin = shutil.copy(photos[0], photos[0].with_name("second copy.jpg"))
    assert "a duplicate of" in refusal(InputError, [photos[0], twin])
    photos[1].write_bytes(photos[1].read_bytes()[:20_000])
    assert "cut short" in refusal(InputError, photos[:2])


@pytest.mark.parametrize("option", [{"gsd": 0.1}, {"crs": 32632}, {"geojson": True}])
def test_options_that_need_a_place_without_gps(refusal, photos, option):
    for photo in photos[:3]:
        rewrite(photo, fix=(0, 0, 0))
    assert "have no GPS positions" in refusal(InputError, photos[:3], progress=never, **option)


def test_no_overlap(refusal, flight, tmp_path):
    copy_photos([flight.photos[number] for number in (0, 17)], tmp_path / "photos")
    assert "overlap" in refusal(AlignmentError)


def test_nothing_but_water(refusal, photos):
    for photo in photos:
        rewrite(photo, pixels=water)
    assert "texture" in refusal(AlignmentError)


@pytest.mark.slow
def test_a_date_stamp_is_no_match(refusal, photos):
    def stamped(picture):
        blank = water(picture)
        blank.paste(stamp, (50, 50))
        return blank

    stamp = Image.open(photos[0]).crop((0, 0, 300, 150))
    for photo in photos:
        rewrite(photo, pixels=stamped)
    assert "No two" in refusal(AlignmentError)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda fixes: fixes[[0] * len(fixes)],
        lambda fixes: np.random.default_rng(0).permutation(fixes),
        lambda fixes: fixes * [-1, 1, 1],
    ],
    ids=["stuck", "shuffled", "wrong hemisphere"],
)
@pytest.mark.slow
def test_gps_that_contradicts_the_pictures(refusal, photos, spoil):
    fixes = np.array(
        [(fix.longitude, fix.latitude, fix.altitude_m) for fix in (read_photo(photo).fix for photo in photos)]
    )
    for photo, fix in zip(photos, spoil(fixes).tolist(), strict=True):
        rewrite(photo, fix=fix)
    assert "GPS" in refusal(AlignmentError)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"gsd": 0}, "positive"),
        ({"gsd": float("nan")}, "positive"),
        ({"gsd": 1e-5}, "larger --gsd"),
        ({"crs": "EPSG:999999"}, "not a known"),
        ({"crs": "EPSG:32617"}, "its UTM zone is EPSG:32632"),
        ({"crs": "EPSG:4978"}, "cannot be drawn"),
        ({"compress": "rar"}, "jpeg, deflate"),
        ({"workers": 0}, "1 or more"),
    ],
)
def test_bad_options_are_found_before_the_work(refusal, flight, options, words):
    assert words in refusal(InputError, flight.folder, progress=never, **options)


@pytest.mark.parametrize("gsd", [0.001, 30])
def test_a_resolution_far_from_the_photos_own(refusal, flight, gsd):
    assert "in metres per pixel" in refusal(InputError, flight.folder, gsd=gsd)


@pytest.mark.slow
def test_a_full_disk_is_found_before_rendering(refusal, make_map, flight, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert "The work needs at least 5 MB" in refusal(InputError, flight.folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10_000_000))
    with pytest.raises(InputError, match=r"The map needs at least \d+ MB.* has 10 MB free"):
        make_map(flight.folder, compress="none", gsd=0.05)
    monkeypatch.undo()
    assert "Blending" in make_map(flight.folder).reused


@pytest.mark.parametrize("name", ["map.tif", "map.report.html", "map.report.json"])
def test_an_existing_output_needs_overwrite(refusal, make_map, flight, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "--overwrite" in refusal(InputError, flight.folder, progress=never)
    assert (tmp_path / name).read_text() == "mine"
    make_map(flight.photos[:4], overwrite=True)
    assert (tmp_path / name).stat().st_size > 1000


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("missing/map.tif", "no folder"),
        ("folder.tif", "is a folder"),
        ("map.bmp", "end in .tif"),
        ("x" * 300 + ".tif", "too long"),
    ],
)
def test_an_output_that_cannot_be_written(flight, tmp_path, name, words):
    (tmp_path / "folder.tif").mkdir()
    with pytest.raises(InputError, match=words):
        aerloom.mosaic(flight.folder, tmp_path / name, overwrite=True, progress=never)


def test_an_input_is_never_overwritten(photos):
    photo = photos[0].rename(photos[0].with_suffix(".tif"))
    with pytest.raises(InputError, match="one of the inputs"):
        aerloom.mosaic(photo.parent, photo, overwrite=True, progress=never)


def test_a_photo_that_vanishes_during_the_run(make_map, photos, tmp_path):
    def remove(stage, done, total):
        if stage == "Projecting":
            photos[8].unlink(missing_ok=True)

    with pytest.raises(InputError, match="vanished"):
        make_map(progress=remove)
    assert [path.name for path in tmp_path.iterdir()] == ["photos"]
