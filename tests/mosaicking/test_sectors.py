"""What a large flight does in parts, a small one does here with small parts."""

import numpy as np
import pytest
from helpers import accuracy, read_map

import aerloom
from aerloom.geometry import adjustment, normal_equations
from aerloom.mosaicking import sectors, tie_points
from aerloom.mosaicking.colours import tone
from aerloom.mosaicking.seams import routing
from aerloom.rendering import renderer
from aerloom.runtime import store


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    flight = aerloom.simulate_flight(folder / "photos", photos=70, width=320, moving_cars=6, seed=2)
    return flight, aerloom.mosaic(flight.folder, folder / "map.tif", compress="zstd")


def differences(first, second):
    (ours, valid), (theirs, also_valid) = read_map(first.path), read_map(second.path)
    assert (valid != also_valid).mean() < 1e-4
    return np.abs(ours - theirs.astype(float)).max(axis=2)[valid & also_valid]


@pytest.mark.slow
def test_panels_and_an_empty_cache_change_no_byte(wide, make_map, monkeypatch):
    monkeypatch.setattr(renderer, "WIDEST_PANEL_LEVEL", 0)
    monkeypatch.setattr(routing, "TILE_CELLS", 256)
    monkeypatch.setattr(store, "CACHE_BYTES", 0)
    monkeypatch.setattr(adjustment, "HELD_SHARES", 0)
    assert make_map(wide[0].folder, compress="zstd").path.read_bytes() == wide[1].path.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("blend", ["multiband", "feather"])
def test_blends_by_sector_show_no_join(wide, make_map, monkeypatch, tmp_path, blend):
    options = {"compress": "zstd", "seam": "nearest", "blend": blend}
    whole = aerloom.mosaic(wide[0].folder, tmp_path / "whole.tif", **options)
    monkeypatch.setattr(sectors, "SECTOR_VIEWS", 8)
    assert differences(make_map(wide[0].folder, **options), whole).max() <= 2


@pytest.mark.slow
def test_seams_by_sector_and_sampled_colours_give_nearly_the_same_map(wide, make_map, monkeypatch):
    monkeypatch.setattr(sectors, "SECTOR_VIEWS", 8)
    monkeypatch.setattr(tone, "FULLY_SAMPLED", 5)
    changes = differences(make_map(wide[0].folder, compress="zstd"), wide[1])
    assert np.median(changes) <= 1 and np.mean(changes > 20) < 0.003


@pytest.mark.slow
def test_tracks_by_sector_and_conjugate_gradients_give_the_same_cameras(wide, make_map, monkeypatch):
    monkeypatch.setattr(tie_points, "SECTOR_CAMERAS", 12)
    monkeypatch.setattr(normal_equations, "MOST_FACTORISED", 0)
    monkeypatch.setattr(adjustment, "SIGHTINGS_PER_SHARE", 2000)
    (flight, whole), parted = wide, make_map(wide[0].folder)
    for key, tolerance in (("altitude_m", 0.05), ("tilt_deg", 0.07), ("longitude", 1e-6), ("latitude", 1e-6)):
        ours, theirs = ([photo[key] for photo in result.record["photos"]] for result in (parted, whole))
        assert ours == pytest.approx(theirs, rel=0, abs=tolerance)
    assert parted.record["accuracy"]["tie_points"] == pytest.approx(
        whole.record["accuracy"]["tie_points"], rel=0.01
    )
    assert accuracy(parted, flight)["shape_px"][1] < 0.3
