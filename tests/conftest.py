import os
import shutil
import subprocess

import pytest
from helpers import COMMAND, EXACT_GPS, copy_photos
from hypothesis import settings
from playwright.sync_api import sync_playwright

import aerloom

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    """Three strips of six photos, with exact GPS."""
    return aerloom.simulate_flight(tmp_path_factory.mktemp("flight"), photos=18, width=640, **EXACT_GPS)


@pytest.fixture(scope="session")
def clean_map(flight, tmp_path_factory):
    return aerloom.mosaic(flight.folder, tmp_path_factory.mktemp("clean") / "map.tif")


@pytest.fixture(scope="session")
def filmed(tmp_path_factory):
    """The video of two strips, with exact positions in its subtitles."""
    options = {"strips": 2, "length": 90, "speed": 20, "width": 640, "fps": 10, "gps_noise": 0}
    return aerloom.simulate_video(tmp_path_factory.mktemp("filmed"), **options)


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def photos(flight, tmp_path):
    """A copy of the flight's photos that a test may spoil."""
    return copy_photos(flight.photos, tmp_path / "photos")


@pytest.fixture
def make_map(tmp_path):
    def make(inputs=tmp_path / "photos", **options):
        return aerloom.mosaic(inputs, tmp_path / "map.tif", **options)

    return make


@pytest.fixture
def simulate(tmp_path):
    def make(name="photos", **options):
        return aerloom.simulate_flight(tmp_path / name, **{"photos": 12, "width": 640, **EXACT_GPS, **options})

    return make


@pytest.fixture
def refusal(make_map, tmp_path):
    """Run a mosaic that must fail with one sentence and leave nothing behind; return the sentence."""

    def run(kind, *inputs, **options):
        before = set(tmp_path.rglob("*"))
        with pytest.raises(kind) as caught:
            make_map(*inputs, **options)
        assert set(tmp_path.rglob("*")) == before
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return run


@pytest.fixture
def run(tmp_path):
    def call(*arguments):
        return subprocess.run([*COMMAND, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)

    return call
