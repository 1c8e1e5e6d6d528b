"""Each kind of network learns, exports, resumes and is used. These need the extra `train`."""

import json
import os
import pickle

import pytest
from scenes import error_px, ground, other_sensor, save_pairs, turned, warped

import aerloom
from aerloom import InputError

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.training


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return save_pairs(tmp_path_factory.mktemp("pairs"))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("siamese", {"generate": True}),
        ("siamese", {"branches": "shared", "loss": "triplet", "unpaired": "optical"}),
        ("translate", {}),
        ("translate", {"kcg": True}),
        ("self-learning", {}),
    ],
)
def test_the_loss_falls_and_the_export_agrees_and_registers(pairs, tmp_path, kind, options):
    options = {name: pairs / value if name == "unpaired" else value for name, value in options.items()}
    result = aerloom.train(kind, pairs, tmp_path / "model.onnx", steps=40, workers=1, **options)
    before, after = (
        next(iter(figures.values())) for figures in (result.record["validation"][0], result.record["kept"])
    )
    assert after < 0.95 * before
    assert result.record["export_difference"] < 1e-4
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    assert result.path.stat().st_size < 2_000_000
    assert b"layers.py" not in result.path.read_bytes()
    matrix = turned(12, 1.05, (5, 9))
    found = aerloom.register(ground(), warped(other_sensor(ground()), matrix), weights=result.path)
    assert found.method == kind
    assert error_px(found, matrix) < 2


def test_an_interrupted_run_ends_as_an_unbroken_one(pairs, tmp_path, monkeypatch):
    def run(name, progress=None, steps=12):
        return aerloom.train("self-learning", pairs, tmp_path / name, steps=steps, workers=1, progress=progress)

    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 7):
            raise KeyboardInterrupt

    monkeypatch.setattr("aerloom.training.loop.CHECKPOINT_INTERVAL_S", 0)
    with pytest.raises(KeyboardInterrupt):
        run("broken.onnx", interrupt)
    assert [path.name for path in tmp_path.iterdir()] == ["broken.checkpoint"]
    with pytest.raises(InputError, match="other images or options"):
        run("broken.onnx", steps=13)
    steps = []
    resumed = run("broken.onnx", lambda stage, done, total: steps.append(done) if stage == "Training" else None)
    assert steps[0] == 7
    assert resumed.path.read_bytes() == run("whole.onnx").path.read_bytes()


def test_a_checkpoint_runs_no_code(pairs, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(MakesFolder(), tmp_path / "model.checkpoint")
    with pytest.raises(InputError, match="no checkpoint"):
        aerloom.train("siamese", pairs, tmp_path / "model.onnx")
    assert not (tmp_path / "ran").exists()
    pickle.loads(pickle.dumps(MakesFolder()))
    assert (tmp_path / "ran").exists()


def test_the_command(pairs, run, tmp_path):
    done = run("train", "self-learning", pairs, "-o", "model.onnx", "--steps", 2, "--json")
    assert "Training: 2 of 2" in done.stderr
    assert done.stderr.splitlines()[-1].startswith("Wrote model.onnx")
    assert json.loads(done.stdout)["validation_pairs"] == 1
    assert "exists already" in run("train", "self-learning", pairs, "-o", "model.onnx").stderr


def test_the_correlation_has_the_true_gradient():
    from aerloom.training import siamese

    images = torch.randn(2, 2, siamese.CHANNELS, siamese.SIDE_PX, siamese.SIDE_PX, requires_grad=True)
    tiles, around = siamese._tiles(images[0]), siamese._surroundings(images[1])
    plain = torch.conv2d(around.flatten(0, 1)[None], tiles, groups=len(tiles))[0] / siamese.TILE_PX**2
    slopes = torch.randn_like(plain)
    (expected,) = torch.autograd.grad(plain, images, slopes, retain_graph=True)
    (found,) = torch.autograd.grad(siamese._Correlation.apply(tiles, images[1]), images, slopes)
    assert torch.allclose(found, expected, atol=1e-5)
