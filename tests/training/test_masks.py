"""Reading masks as labelling tools save them. Nothing here needs torch."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import ground

from aerloom import InputError
from aerloom.runtime.workers import one_worker
from aerloom.training.masks import load_labelled, small_classes

LABELS = np.zeros((400, 400), np.uint8)
LABELS[40:120, 80:200], LABELS[250:, 300:] = 1, 2
COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 200, 200]], np.uint8)


def with_palette():
    picture = Image.fromarray(LABELS)
    picture.putpalette(COLOURS.ravel().tolist())
    return picture


SAVED = {
    "a.png": lambda: Image.fromarray(LABELS),
    "A_MASK.PNG": with_palette,
    "a.jpg.png": lambda: Image.fromarray(cv2.GaussianBlur(COLOURS[LABELS], (3, 3), 0)),
    "a_mask.jpg": lambda: Image.fromarray(LABELS * 127),
    "a.tif": lambda: Image.fromarray(LABELS.astype(np.uint16)).resize((200, 200), Image.NEAREST),
    "a-mask.png": lambda: Image.fromarray(
        np.dstack([np.where(LABELS[..., None], COLOURS[LABELS], 255), 255 * LABELS.clip(0, 1)])
    ),
}


@pytest.fixture
def load(tmp_path):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for name in ("a.jpg", "unlabelled.jpg"):
        Image.fromarray(ground()).save(tmp_path / "images" / name)

    def run(name, mask, classes=(), folder="masks"):
        mask.save(tmp_path / folder / name)
        return load_labelled(tmp_path / "images", tmp_path / folder, classes, one_worker())

    return run


def test_a_class_is_of_small_things_only_if_none_of_them_is_broad(load):
    labels = np.zeros_like(LABELS)
    labels[40:50, 80:110], labels[100:110, 80:110], labels[250:, 200:] = 1, 2, 2
    samples, classes = load("a.png", Image.fromarray(labels))
    assert small_classes(samples, len(classes)) == [1]


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_classes(load, name):
    (sample,), classes = load(name, SAVED[name]())
    assert list(classes) == ["background", "1", "2"]
    assert np.mean(sample.labels[::2, ::2] == LABELS) > 0.995


def test_masks_may_lie_beside_their_images_and_classes_may_be_named(load):
    (sample,), classes = load("a_mask.png", with_palette(), ["Ground", "car", "water"], "images")
    assert classes == {"ground": "0", "car": "#800000", "water": "#00c8c8"}
    assert sample.name == "a"


@pytest.mark.parametrize(
    ("name", "values", "classes", "words"),
    [
        ("b.png", LABELS, (), "has no image of its name"),
        ("a.png", LABELS[:300], (), "not the shape of its photo"),
        ("a.png", 0 * LABELS, (), "all of one colour"),
        ("a.png", LABELS, ["ground", "car"], "3 different names, for the masks' values 0, 1, 2"),
        ("a.png", ground(), (), "images' folder first"),
    ],
)
def test_bad_masks_are_refused_with_the_cause(load, name, values, classes, words):
    with pytest.raises(InputError, match=words):
        load(name, Image.fromarray(values), classes)
