import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from aerloom.geometry.camera import Camera
from aerloom.geometry.earth import LocalFrame, PlacedFrame
from aerloom.geometry.grid import grid_around, to_crs
from aerloom.geometry.lens import Lens
from aerloom.geometry.partition import compact_groups
from aerloom.geometry.rotations import attitude_from_angles

longitudes, latitudes, seeds = st.floats(-180, 180), st.floats(-88, 88), st.integers(0, 2**32)


def scattered(seed, reach, count=20):
    return np.random.default_rng(seed).uniform(-reach, reach, (count, 2))


@given(longitudes, latitudes, st.complex_numbers(min_magnitude=0.1, max_magnitude=10), seeds)
def test_places_come_back_from_degrees(longitude, latitude, factor, seed):
    places = scattered(seed, 5000)
    for frame in (LocalFrame(longitude, latitude), PlacedFrame(longitude, latitude, factor, 30 - 40j)):
        assert np.abs(frame.from_degrees(*frame.to_degrees(places).T) - places).max() < 1e-4


@given(longitudes, latitudes, st.floats(0.02, 2), seeds)
def test_a_grid_agrees_with_its_projection_both_ways(longitude, latitude, gsd_m, seed):
    frame, places = LocalFrame(longitude, latitude), scattered(seed, 3000)
    grid = grid_around(places, frame, frame.utm(), gsd_m, 512)
    pixels, (step_x, _, left, _, step_y, top) = grid.from_local(places), grid.transform
    assert np.abs(grid.to_local(pixels) - places).max() < 1e-4
    assert np.abs((pixels + 0.5) * [step_x, step_y] + [left, top] - to_crs(grid.crs, frame, places)).max() < 1e-3


@given(st.floats(0, 360), st.floats(-90, -55), st.floats(-15, 15), st.floats(-0.15, 0.1), seeds)
def test_a_camera_sees_a_point_where_its_ray_was_cast(yaw, pitch, roll, k1, seed):
    attitude = attitude_from_angles(yaw, pitch, roll, zero_is_nadir=False)
    camera, points = (
        Camera(Lens.for_size(4000, 3000, 0.8, k1=k1), attitude, np.array([300, -20, 90.0])),
        scattered(seed, 0.37),
    )
    seen = np.column_stack(camera.to_frame(*(camera.position + 80 * camera.directions(points)).T))
    assert np.abs(seen - points).max() * 4000 < 0.02


@given(st.integers(1, 500), st.integers(1, 60), seeds)
def test_groups_hold_everything_once_and_none_too_much(count, most, seed):
    groups = compact_groups(scattered(seed, 3, count).round(), most)
    assert sorted(np.concatenate(groups)) == list(range(count))
    assert 0 < min(map(len, groups)) <= max(map(len, groups)) <= most
