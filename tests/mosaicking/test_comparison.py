import csv
from collections import Counter

import pytest
from helpers import rewrite, water

import aerloom
from aerloom import AlignmentError, InputError
from aerloom.mosaicking import linked, views
from aerloom.mosaicking.comparison.choices import combinations_of
from aerloom.mosaicking.comparison.table import COLUMNS
from aerloom.mosaicking.methods import DEFAULTS, SLOTS
from aerloom.mosaicking.networks import Networks


@pytest.mark.slow
def test_a_comparison_measures_each_combination_and_shares_their_stages(flight, browser, tmp_path, monkeypatch):
    calls = Counter()

    def count(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, **options: calls.update([name]) or real(*args, **options))

    count(linked, "look_at_photos")
    count(views, "_project")
    result = aerloom.compare(
        flight.photos[:3],
        tmp_path / "<b>table.html",
        warp="surface,homography,spherical",
        seam=["dynamic", "nearest"],
    )
    assert calls == {"look_at_photos": 1, "_project": 2 * 3}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["<b>table.csv", "<b>table.html"]

    rows = result.record["rows"]
    assert [(row["warp"], row["seam"]) for row in rows[:3]] == [
        ("surface", "dynamic"),
        ("surface", "nearest"),
        ("homography", "dynamic"),
    ]
    assert all(row[column] > 0 for row in rows[:4] for column in COLUMNS)
    surface, nearest, homography, _, spherical, _ = rows
    assert surface["held_out_median_px"] < 0.5 * homography["held_out_median_px"]
    assert surface["ssim"] > homography["ssim"] and surface["psnr_db"] > homography["psnr_db"]
    assert surface["seam_rmse"] < nearest["seam_rmse"]
    assert "turned on the spot" in spherical["error"] and spherical["ssim"] is None

    with result.table_path.open() as file:
        table = list(csv.DictReader(file))
    assert float(table[0]["psnr_db"]) == surface["psnr_db"]
    assert table[4]["error"].startswith("Failed: ")
    page = browser.new_page()
    page.goto(result.path.as_uri())
    assert page.inner_text("h1") == "<b>table.html"
    assert page.locator("#figures tr").count() == 7
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) == 4 * 5 and min(widths) > 50


def test_without_names_every_method_is_tried_alone():
    nothing = dict.fromkeys(SLOTS, ())
    first, *others = combinations_of(nothing, [], Networks())
    assert first == DEFAULTS
    assert len(set(others)) == sum(len(names) - 1 for names in SLOTS.values())
    assert [methods.blend for methods in combinations_of(nothing | {"blend": "None, all"}, [], Networks())] == [
        "none",
        "multiband",
        "feather",
        "learned",
    ]
    with pytest.raises(InputError, match="over the limit"):
        combinations_of(dict.fromkeys(SLOTS, "all"), [], Networks())


def test_a_comparison_that_cannot_be_made_leaves_nothing(photos, tmp_path):
    for output, options, words in (
        ("a.tif", {}, r"\.html"),
        ("a.html", {"seam": "nearest,best"}, "one of graph-cut"),
    ):
        with pytest.raises(InputError, match=words):
            aerloom.compare(photos, tmp_path / output, **options)
    rewrite(photos[0], pixels=water)
    with pytest.raises(AlignmentError, match="No two"):
        aerloom.compare(photos[:2], tmp_path / "a.html", warp="surface,apap")
    assert [path.name for path in tmp_path.iterdir()] == ["photos"]
