"""The mosaic's networks learn from a flight, export, and make maps. These need the extra `train`."""

import numpy as np
import pytest
from helpers import EXACT_GPS
from PIL import Image

import aerloom
from aerloom import InputError
from aerloom.geometry.sampling import resized
from aerloom.networks.segmenter import Segmenter

pytest.importorskip("torch")
pytestmark = pytest.mark.training


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    folder = tmp_path_factory.mktemp("road")
    options = {"photos": 8, "width": 480, "moving_cars": 12, **EXACT_GPS}
    return aerloom.simulate_flight(folder / "photos", vehicle_masks=folder / "masks", **options), folder / "masks"


@pytest.mark.parametrize(
    ("kind", "options", "slots"),
    [
        ("features", {}, {"features": "learned"}),
        ("matcher", {}, {"matcher": "attention"}),
        ("stitch", {"weights": "none"}, {"warp": "learned", "blend": "learned"}),
    ],
)
def test_the_loss_falls_and_the_export_agrees_and_makes_a_map(road, tmp_path, kind, options, slots):
    result = aerloom.train(kind, road[0].folder, tmp_path / "model.onnx", steps=50, workers=1, **options)
    assert result.record["kept"]["loss"] < 0.9 * result.record["validation"][0]["loss"]
    assert result.record["export_difference"] < 1e-3
    record = aerloom.mosaic(road[0].photos[:3], tmp_path / "map.tif", weights=result.path).record
    assert record["methods"].items() >= slots.items()
    assert record["counts"]["matched"] == 3


def test_stitch_starts_from_the_shipped_weights(road, tmp_path):
    def first_loss(name, **options):
        return aerloom.train("stitch", road[0].folder, tmp_path / name, steps=1, workers=1, **options).record[
            "validation"
        ][0]["loss"]

    assert first_loss("fitted.onnx") < 0.8 * first_loss("fresh.onnx", weights="None")


def test_a_segmenter_learns_the_cars(road, tmp_path):
    flight, masks = road
    result = aerloom.train(
        "segment", [flight.folder, masks], tmp_path / "cars.onnx", steps=120, classes="road,car", workers=1
    )
    segmenter = Segmenter.load(result.path)
    assert segmenter.classes == ("road", "car") and result.path.stat().st_size < 2_000_000
    truth = np.array([Image.open(path) for path in sorted(masks.iterdir())]) > 0
    found = (
        np.array([resized(segmenter.labels(np.array(Image.open(path))), truth.shape[1:]) for path in flight.photos])
        > 0
    )
    assert (found & truth).sum() > 0.5 * (found | truth).sum()


def test_what_cannot_be_learned_from_is_refused(road, tmp_path):
    flight, _ = road
    with pytest.raises(InputError, match="IMAGES MASKS"):
        aerloom.train("segment", flight.folder, tmp_path / "model.onnx")
    with pytest.raises(InputError, match="--classes is not an option of a stitch model"):
        aerloom.train("stitch", flight.folder, tmp_path / "model.onnx", classes="a,b")
    pair = aerloom.simulate_flight(tmp_path / "pair", photos=2, width=480, pattern="strip").folder
    with pytest.raises(InputError, match="4 or more photos"):
        aerloom.train("features", pair, tmp_path / "model.onnx")
