import numpy as np
import pytest
from helpers import accuracy

from aerloom import InputError
from aerloom.formats.photo import read_photo
from aerloom.formats.pixels import decode
from aerloom.geometry.camera import Camera
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.lens import Lens


def test_the_truth_says_where_the_targets_are_in_the_photos(flight):
    truth = flight.truth["photos"][8]
    camera = Camera(Lens(**flight.truth["lens"]), np.array(truth["attitude"]), np.array(truth["position"]))
    x, y = camera.to_frame(*np.transpose(flight.truth["targets"]))
    targets = np.array(flight.truth["targets"])[(abs(x) < 0.4) & (abs(y) < 0.3)]
    grey = decode(read_photo(flight.photos[8])).mean(axis=2)

    def brightness(east, north):
        x, y = camera.to_frame(*(targets + np.array([east, north, 0]) * 0.3).T)
        return grey[np.rint(y * 640 + 239.5).astype(int), np.rint(x * 640 + 319.5).astype(int)]

    assert len(targets) >= 2
    assert (
        np.minimum(brightness(-1, 1), brightness(1, -1)) > 2 * np.maximum(brightness(1, 1), brightness(-1, -1))
    ).all()


def test_the_tags_have_the_noise_that_was_asked_for(simulate):
    flight = simulate(photos=100, width=160, gps_noise=3, altitude_noise=10)
    fixes = np.array(
        [(fix.longitude, fix.latitude, fix.altitude_m) for fix in (read_photo(path).fix for path in flight.photos)]
    )
    tagged = np.column_stack(
        [LocalFrame(7.5, 46.5).from_degrees(*fixes.T[:2]), fixes[:, 2] - flight.truth["origin"]["altitude_m"]]
    )
    errors = tagged - [photo["position"] for photo in flight.truth["photos"]]
    assert np.sqrt((errors**2).mean(axis=0)) == pytest.approx([3, 3, 10], rel=0.2)


def test_the_seed_decides_the_flight(simulate):
    first, again, other = (
        simulate(name, photos=2, seed=seed).photos[1].read_bytes() for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first == again != other


def test_overwriting_leaves_none_of_the_earlier_flight_and_all_of_the_users_files(simulate, tmp_path):
    simulate(photos=4)
    (tmp_path / "photos/SIM_mine.JPG").touch()
    with pytest.raises(InputError, match="--overwrite"):
        simulate(photos=2)
    simulate(photos=2, overwrite=True)
    assert sorted(path.name for path in (tmp_path / "photos").iterdir()) == [
        "SIM_00001.JPG",
        "SIM_00002.JPG",
        "SIM_mine.JPG",
        "truth.json",
    ]


@pytest.mark.parametrize(
    "options", [{"photos": 1}, {"pattern": "spiral"}, {"gps_noise": -1}, {"extent": 5}, {"tilt": 80}]
)
def test_impossible_flights_are_refused(simulate, tmp_path, options):
    with pytest.raises(InputError):
        simulate(**options)
    assert not list(tmp_path.iterdir())


def test_the_measurement_sees_a_map_that_is_off(clean_map, flight):
    moved = flight.truth | {"targets": (np.array(flight.truth["targets"]) + np.array([0.6, 0.8, 0])).tolist()}
    measured = accuracy(clean_map, type(flight)(flight.folder, flight.photos, flight.truth_path, moved))
    assert measured["error_m"][0] == pytest.approx(1, abs=0.06)
