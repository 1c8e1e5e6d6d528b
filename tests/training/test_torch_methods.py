"""The methods of `register` that need the extra `train`."""

import shutil

import numpy as np
import pytest
from scenes import error_px, ground, other_sensor, turned, warped

import aerloom
from aerloom import AlignmentError, InputError

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.training


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    """The default backbone, as a folder."""
    from aerloom.training.backbone import DEFAULT, FILE, _downloaded

    folder = tmp_path_factory.mktemp("backbone")
    try:
        shutil.copy(_downloaded(DEFAULT), folder / FILE)
    except InputError as error:
        pytest.skip(str(error))
    return folder


def test_self_learning_from_the_shipped_weights():
    matrix = turned(110, 1.15, (14, -9))
    result = aerloom.register(ground(), warped(other_sensor(ground()), matrix), method="self-learning")
    assert error_px(result, matrix) < 0.3


def test_self_learning_from_nothing(monkeypatch):
    monkeypatch.setattr("aerloom.training.self_learning.FRESH_STEPS", 100)
    monkeypatch.setattr("aerloom.registration.learned.load_model", None)
    matrix, later = turned(110, 1.15, (14, -9)), np.sqrt(ground()[..., 1].astype(np.float32))
    result = aerloom.register(ground(), warped(later, matrix), method="self-learning", weights="none")
    assert error_px(result, matrix) < 0.3


@pytest.mark.parametrize("method", ["pretrained", "style"])
def test_the_backbones_methods_align_and_refuse(backbone, method):
    matrix, later = turned(65, 1.1, (5, 9)), np.sqrt(ground()[..., 1].astype(np.float32))
    assert (
        error_px(aerloom.register(ground(), warped(later, matrix), method=method, weights=backbone), matrix) < 0.3
    )
    with pytest.raises(AlignmentError):
        aerloom.register(ground()[:200, :200], ground(2)[:200, :200], method=method, weights=backbone)


def test_style_repaints_texture_and_leaves_flat_ground_flat(backbone):
    from aerloom.training.backbone import load_backbone
    from aerloom.training.style import restyled

    content = ground()[:160, :160, 1].astype(np.float32)
    content[:, 80:] = content.mean()
    speckle = np.random.default_rng(0).gamma(2, 50, (160, 160)).astype(np.float32)
    painting = restyled(load_backbone(backbone), content, speckle)
    assert painting[:, 110:].std() < 0.1
    assert np.corrcoef(painting[:, :70].ravel(), content[:, :70].ravel())[0, 1] < 0.995


def test_bad_backbones(tmp_path, monkeypatch):
    from safetensors.torch import save_file

    def refusal(weights):
        with pytest.raises(InputError) as caught:
            aerloom.register(ground(), ground(), method="pretrained", weights=weights)
        return str(caught.value)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "cannot be downloaded" in refusal("nobody/nothing")
    assert "no file named" in refusal(tmp_path)
    torch.save({"conv1.weight": torch.zeros(1)}, tmp_path / "model.safetensors")
    assert "not a ResNet" in refusal(tmp_path)
    save_file({"conv1.weight": torch.zeros(1)}, tmp_path / "model.safetensors")
    assert "not a ResNet" in refusal(tmp_path)
