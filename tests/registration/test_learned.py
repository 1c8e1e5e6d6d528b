"""Running the shipped networks, which needs no torch."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
from helpers import SHARED
from scenes import UTM, error_px, ground, other_sensor, save, save_pairs, turned, warped

import aerloom
from aerloom import AlignmentError, InputError
from aerloom.networks import running
from aerloom.networks.kinds import MOSAIC_KINDS, REGISTRATION_KINDS

SHIPPED = Path(running.__file__).parent
PAIRS = SHARED / "data/pairs"
needs_data = pytest.mark.skipif(not PAIRS.exists(), reason="needs the shared pairs")


@pytest.mark.parametrize("kind", [*REGISTRATION_KINDS, *MOSAIC_KINDS])
def test_each_shipped_model_is_small_and_has_its_card(kind):
    assert (SHIPPED / f"{kind}.onnx").stat().st_size <= 2_000_000
    assert f"--steps {running.load_model(kind).card['steps']}" in (SHIPPED / f"{kind}.md").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize("method", ["siamese", "translate"])
def test_the_networks_align_and_refuse(method):
    matrix = turned(25, 1.05, (5, 9))
    result = aerloom.register(ground(), warped(other_sensor(ground()), matrix), method=method)
    assert (result.method, error_px(result, matrix) < 0.4) == (method, True)
    with pytest.raises(AlignmentError):
        aerloom.register(ground()[:200, :200], ground(2)[:200, :200], method=method)


@needs_data
@pytest.mark.slow
def test_auto_turns_to_the_network_where_the_plain_method_refuses():
    paths = [PAIRS / f"srif-sar/sar046_{role}.jpg" for role in ("reference", "moving")]
    with pytest.raises(AlignmentError):
        aerloom.register(*paths, method="orientation")
    there, back = aerloom.register(*paths), aerloom.register(*paths[::-1])
    assert there.method == back.method == "siamese"
    assert back.to_reference(there.to_reference([128, 128])) == pytest.approx([128, 128], abs=2)


@pytest.mark.slow
def test_an_easy_pair_loads_no_runtime_and_a_network_no_torch(tmp_path):
    save(tmp_path / "a.tif", ground())
    code = """
import sys, aerloom
for method in ("auto", "siamese", "translate"):
    aerloom.register("a.tif", "a.tif", method=method)
    print(*{"onnxruntime", "torch"} & set(sys.modules), end=",")
"""
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
        == ",onnxruntime,onnxruntime,"
    )


@needs_data
def test_a_translation_is_more_like_the_real_image_than_its_source_is():
    gains = []
    for pair in map(json.loads, (PAIRS / "pairs.jsonl").read_text().splitlines()):
        if pair["set"] == "roadscene":
            visible, thermal = (cv2.imread(str(PAIRS / pair[role]), 0) for role in ("reference", "moving"))
            points = np.array(pair["checkpoints"])
            real = cv2.warpPerspective(
                thermal, cv2.findHomography(points[:, 2:], points[:, :2])[0], visible.shape[::-1]
            )
            made = aerloom.translate(visible, to="thermal")
            after, before = (np.corrcoef(real[real > 0], image[real > 0])[0, 1] for image in (made, visible))
            gains.append(after - before)
    assert np.median(gains) > 0.15


def test_a_translation_keeps_the_place_and_the_gaps_and_has_no_joins(tmp_path, monkeypatch):
    pixels = ground()[..., 1].astype(np.float32)
    pixels[100:140, 200:260] = np.nan
    whole = aerloom.translate(save(tmp_path / "in.tif", pixels, **UTM), tmp_path / "out.tif", to="Thermal")
    with rasterio.open(tmp_path / "out.tif") as file:
        assert (file.crs, file.transform) == (UTM["crs"], UTM["transform"])
        assert np.array_equal(file.dataset_mask() > 0, np.isfinite(pixels))
        assert np.array_equal(file.read(1, masked=True).filled(0), whole)
    monkeypatch.setattr("aerloom.networks.translator.BLOCK_PX", 128)
    aerloom.translate(tmp_path / "in.tif", tmp_path / "out.png", to="thermal")
    assert np.abs(cv2.imread(str(tmp_path / "out.png"), 0) - whole.astype(int)).max() <= 2


def test_bad_models_and_names(tmp_path):
    def refusal(**options):
        with pytest.raises(InputError) as caught:
            aerloom.register(ground(), ground(), **options)
        return str(caught.value)

    model, content = tmp_path / "model.onnx", (SHIPPED / "siamese.onnx").read_bytes()
    assert "no such file" in refusal(weights=model)
    for spoiled, message in (
        (content[:5000], "damaged"),
        (content.replace(b'"kind"', b'"sort"'), "not made by `aerloom train`"),
        (content.replace(b'"format": 1', b'"format": 2'), "newer Aerloom"),
    ):
        model.write_bytes(spoiled)
        assert message in refusal(weights=model)
    assert "is a translate model, not the siamese" in refusal(method="siamese", weights=SHIPPED / "translate.onnx")
    assert "takes no weights" in refusal(method="mind", weights=SHIPPED / "siamese.onnx")
    with pytest.raises(InputError, match="optical, sar, thermal, not lidar"):
        aerloom.translate(ground(), to="lidar")
    with pytest.raises(InputError, match="--kcg is not an option of a siamese"):
        aerloom.train("siamese", tmp_path, model, kcg=True)


def test_a_missing_extra_names_its_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r'pip install "\.\[train\]"'):
        aerloom.train("siamese", save_pairs(tmp_path), tmp_path / "model.onnx")
    for method in ("self-learning", "pretrained", "style"):
        with pytest.raises(InputError, match=rf"{method} needs the extra train"):
            aerloom.register(ground(), ground(), method=method)
