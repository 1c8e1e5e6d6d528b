import json

import numpy as np
import pytest
from scenes import UTM, ground, moved, other_sensor, save


@pytest.fixture(autouse=True)
def rasters(tmp_path):
    save(tmp_path / "reference.tif", ground(), **UTM)
    save(tmp_path / "moving.tif", other_sensor(ground()), **moved(UTM, 8, -5))
    save(tmp_path / "again.tif", ground(), **moved(UTM, 8, -5))
    save(tmp_path / "stranger.tif", ground(2), **UTM)


@pytest.mark.slow
def test_register_apply_and_evaluate(run, tmp_path):
    done = run("register", "reference.tif", "moving.tif", "-o", "aligned.tif", "--json")
    assert json.loads(done.stdout)["correction_px"] == pytest.approx([-8, 5], abs=0.1)
    assert "tie points agree" in done.stderr
    assert run("apply", "aligned.report.json", "again.tif", "-o", "applied.tif").returncode == 0
    points = np.random.default_rng(0).uniform(0, 400, (10, 2))
    np.savetxt(tmp_path / "points.csv", np.hstack([points + [2, 0], points]), delimiter=",")
    scores = json.loads(
        run("evaluate", "pair", "reference.tif", "applied.tif", "--checkpoints", "points.csv", "--json").stdout
    )
    assert scores["ssim"] > 0.99
    assert scores["checkpoint_rmse_px"] == pytest.approx(2, abs=0.1)
    assert scores["correct_match_rate_1px"] < 0.05 < 0.95 < scores["correct_match_rate_3px"]
    assert "not on one grid" in run("evaluate", "pair", "reference.tif", "again.tif").stderr
    assert run("evaluate", "image", "reference.tif").stdout.split()[::2] == [
        "entropy",
        "average_gradient",
        "standard_deviation",
        "energy_gradient",
    ]


def test_a_refusal_exits_with_3_and_writes_nothing(run, tmp_path):
    done = run("register", "reference.tif", "stranger.tif", "-o", "aligned.tif")
    assert (done.returncode, len(done.stderr.splitlines())) == (3, 1)
    assert len(list(tmp_path.iterdir())) == 4


def test_one_failure_does_not_stop_the_rest(run, tmp_path):
    done = run("register", "reference.tif", "stranger.tif", "missing.tif", "moving.tif", "-o", "out", "--json")
    assert done.returncode == 3
    assert ["error" in entry for entry in json.loads(done.stdout)["results"]] == [True, True, False]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "moving.report.html",
        "moving.report.json",
        "moving.tif",
    ]


def test_a_batch_never_replaces_its_own_inputs(run, tmp_path):
    before = (tmp_path / "moving.tif").read_bytes()
    assert run("register", "reference.tif", "moving.tif", "again.tif", "-o", ".", "--overwrite").returncode == 2
    assert (tmp_path / "moving.tif").read_bytes() == before
