"""Reading folders of pairs. Nothing here needs torch."""

import shutil

import cv2
import numpy as np
import pytest
from scenes import ground, save_pairs

from aerloom import InputError
from aerloom.matching.picture import Picture
from aerloom.runtime.workers import one_worker
from aerloom.training.crops import View
from aerloom.training.pairs import load_sets, sensors_of
from aerloom.training.samples import split_by_scene


@pytest.fixture
def pairs(tmp_path):
    return save_pairs(tmp_path / "pairs")


def load(*folders):
    return load_sets(folders, one_worker())


def change(path, operation):
    cv2.imwrite(str(path), operation(cv2.imread(str(path))))


def test_names_match_in_any_letter_case_and_format(pairs):
    (pairs / "optical/0.png").rename(pairs / "optical/Field.PNG")
    cv2.imwrite(
        str(pairs / "thermal/FIELD.tif"), cv2.imread(str(pairs / "thermal/0.png"), 0).astype(np.uint16) * 90
    )
    (pairs / "thermal/0.png").unlink()
    (pairs / "thermal").rename(pairs / "Thermal.June")
    for stray in ("notes.txt", "optical/._1.png", "optical/Thumbs.db"):
        (pairs / stray).write_text("no image")
    sets = load(pairs)
    assert sorted(pair.name for pair in sets[0]) == ["1", "2", "3", "field"]
    assert sensors_of(sets) == ["optical", "thermal"]


def test_no_scene_is_both_learned_from_and_validated_on(pairs):
    for path in list(pairs.glob("*/*.png")):
        scene = path.parent / ("north" if path.stem < "2" else "south")
        scene.mkdir(exist_ok=True)
        path.rename(scene / path.name)
    (learned,), (held,) = split_by_scene(load(pairs))
    assert len(learned) == len(held) == 2
    assert {pair.scene for pair in learned}.isdisjoint(pair.scene for pair in held)


def test_one_scene_cannot_be_split(tmp_path):
    with pytest.raises(InputError, match="one scene"):
        split_by_scene(load(save_pairs(tmp_path, 1)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda pairs: (pairs / "thermal/2.png").unlink(), r"2\.png has no image of the same name"),
        (lambda pairs: shutil.rmtree(pairs / "thermal"), "must hold two folders"),
        (lambda pairs: shutil.copy(pairs / "thermal/2.png", pairs / "thermal/2.jpg"), "have one name"),
        (lambda pairs: (pairs / "thermal/2.png").write_text("no image"), "not a raster"),
        (lambda pairs: change(pairs / "thermal/1.png", lambda image: image[:100]), "160 x 160 pixels .* 160 x 100"),
        (
            lambda pairs: change(pairs / "thermal/1.png", lambda image: np.roll(image, 9, 1)),
            r"1\.png are not aligned",
        ),
        (lambda pairs: [change(path, np.flipud) for path in pairs.glob("thermal/*")], "Only 0 of the 4 pairs"),
        (shutil.rmtree, "no folder named"),
    ],
)
def test_bad_pairs_are_refused_with_the_cause(pairs, spoil, message):
    spoil(pairs)
    with pytest.raises(InputError, match=message):
        load(pairs)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_moved_view_shows_its_content_at_the_stated_shift(mirrored):
    picture, view = Picture.of(np.maximum(ground()[..., 1], 1)), View(200 + 190j, 1.3 * np.exp(0.7j), mirrored)
    before, after = view.of(picture, 64), view.moved(5 - 3j).of(picture, 64)
    assert np.abs(after[:-3, 5:] - before[3:, :-5]).mean() < 0.1
