import json

import numpy as np
import pytest
from airfields import DOWN, FOV, SIZE, aimed, field, painted, photo, sheet, viewpoint

from aerloom import InputError, Lander
from aerloom.landing.view import similarity
from aerloom.simulation.airfield import cloth

COVER = cloth(np.random.default_rng(0), False)._replace(side_m=0.9)


class DryRun:
    def __init__(self, pad="h", **options):
        self.time_s, self.field = 0.0, field()
        self.lander = Lander(pad, SIZE, fov=FOV, clock=lambda: self.time_s, **options)

    def error(self, camera, *things, pad_place=(0, 0)):
        """Return by how much the measured pad misses the true one, or None if there is no measurement."""
        self.time_s += 1 / 30
        self.status = self.lander.update(photo(self.field, camera, *things))
        truth = DOWN @ camera.attitude.T @ (np.append(pad_place, 0) - camera.position)
        return None if self.status.position is None else self.status.position - truth


@pytest.mark.parametrize(
    ("pad", "lowest_m"), [("h", 0.1), ("aruco:7", 0.1), ("apriltag:0", 0.1), ("painted", 0.25)]
)
def test_the_aim_point_holds_from_high_up_to_touchdown(pad, lowest_m):
    run, patch = (DryRun(), painted(ring_px=30)) if pad == "painted" else (DryRun(pad), sheet(pad))
    for step, height in enumerate(np.geomspace(5, lowest_m, 150)):
        camera = viewpoint([0.1 * height, -0.05 * height, -height], [3 * np.sin(step / 5), 2, step])
        error = run.error(camera, patch)
        assert np.hypot(*error[:2]) < 0.003 + 0.005 * height + (0.005 if pad == "painted" else 0)
        assert abs(error[2]) < 0.03 * height


def test_the_distance_is_right_under_45_degrees_of_tilt():
    assert np.linalg.norm(DryRun().error(aimed(2, 45, 70, (12, -15)), sheet())) < 0.02


def test_nothing_is_measured_while_the_pad_is_covered():
    run, camera = DryRun(), viewpoint([0.2, 0.1, -3])
    covers = [[]] * 10 + [[COVER]] * 30 + [[]] * 2
    assert [run.error(camera, sheet(), *cover) is None for cover in covers] == [bool(cover) for cover in covers]


def test_it_stays_on_its_pad_when_that_is_covered_and_another_is_not():
    run, other = DryRun(), sheet(place=(0, 1.1))
    for step in range(150):
        camera = viewpoint([0, min(0.02 * step, 1), -4], [0, 0, step / 3])  # it ends up right over the other
        error = run.error(camera, sheet(), other, *[COVER] * (40 <= step < 140))
        assert error is None if 40 <= step < 140 else np.linalg.norm(error) < 0.1


def test_a_moving_pad():
    run = DryRun()
    for step in range(40):
        place = (0.5 * np.sin(step / 6), 0.04 * step - 0.8)
        error = run.error(viewpoint([0, 0, -3]), sheet(place=place, angle=step / 20), pad_place=place)
        assert np.linalg.norm(error) < 0.05


def test_what_was_learned_is_kept_for_the_next_flight(tmp_path):
    def classifier(run):
        return run.lander._follower.finder.classifier

    first, path = DryRun(memory=tmp_path / "pad.json"), tmp_path / "pad.json"
    with first.lander:
        for _ in range(30):
            first.error(viewpoint([0, 0, -4]), painted(), painted("X")._replace(place=(0, 1)))
    assert np.abs(classifier(first).learned).max() > 0
    assert classifier(DryRun(memory=path)).learned == pytest.approx(classifier(first).learned, abs=1e-6)
    with pytest.raises(InputError, match="learned on the pad h"):
        DryRun("aruco:1", memory=path)
    for learned in ([1, 2], [10**400]):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"learned": learned}))
        with pytest.raises(InputError, match="damaged"):
            DryRun(memory=path)


def test_a_moving_pad_is_found_again_farther_on():
    run = DryRun()
    for step in range(75):
        place = (0, 0.05 * step - 1.9)
        error = run.error(viewpoint([0, 0, -5]), *[sheet(place=place)] * (not 45 <= step < 73), pad_place=place)
    assert np.linalg.norm(error) < 0.1


def test_a_pad_that_comes_into_view_as_ours_is_covered_is_not_taken():
    run, camera, other = DryRun(), viewpoint([0, 0, -4]), sheet(place=(0, 1.1))
    errors = [run.error(camera, sheet(), *[other, COVER] * (step >= 10)) for step in range(100)]
    assert errors[10:] == [None] * 90


def test_a_bad_guess_gives_no_measurement_at_a_wrong_size():
    for zoom in np.linspace(1.1, 1.4, 13):
        run, camera = DryRun(), viewpoint([0, 0, -5])
        run.error(camera, sheet())
        run.lander._follower._whereabouts.expected @= similarity(zoom)
        error = run.error(camera, sheet())
        assert error is None or np.linalg.norm(error) < 0.1
