import numpy as np
import pytest
import rasterio

from aerloom.geometry.relief import hidden_depths
from aerloom.geometry.windows import Window
from aerloom.mosaicking.carving import carved
from aerloom.simulation.accuracy import pixels_of, well_seen
from aerloom.simulation.roofs import measure_roofs


@pytest.mark.slow
def test_roofs_are_straight_in_their_place_and_in_the_surface(simulate, make_map, tmp_path):
    flight = simulate(photos=18, width=960, built=1, building_height=10)
    result = make_map(dsm=tmp_path / "dsm.tif")
    measured = measure_roofs(result.path, flight.truth)
    assert measured["roofs"] >= 3
    assert measured["corner_px"][0] < 1
    assert measured["straight_px"][0] < 0.7

    places = np.array([np.mean(roof, axis=0) for roof in flight.truth["roofs"]] + flight.truth["targets"])
    places = places[well_seen(places, flight.truth)]
    with rasterio.open(tmp_path / "dsm.tif") as raster:
        pixels = np.rint(pixels_of(raster, flight.truth, places[:, :2]))
        errors = raster.read(1)[pixels.imag.astype(int), pixels.real.astype(int)] - places[:, 2]
        assert "GPS altitudes" in raster.tags()["HEIGHT_REFERENCE"]
    errors -= flight.truth["origin"]["altitude_m"]
    assert abs(np.median(errors)) < 1  # the tags' focal length is 1 % off
    assert np.percentile(np.abs(errors - np.median(errors)), 90) < 0.3


def test_a_wall_hides_the_ground_behind_it():
    heights = np.zeros((20, 100), np.float32)
    heights[:, 40:50] = 10
    hidden = hidden_depths(heights, np.array([0.0, 10, 60]))[10] > 0.5
    # The line from the eye over the far edge, at 49, meets the ground at 49 * 60 / 50.
    assert np.flatnonzero(hidden)[[0, -1]].tolist() in ([50, 57], [50, 58], [51, 57], [51, 58])


def test_a_steep_slope_is_no_wall():
    slope = np.tile(1.05 * np.arange(40, dtype=np.float32), (40, 1))
    assert np.array_equal(carved(slope, Window(0, 0, 40, 40), 0.1, []), slope)
