"""What each way of evening, cutting and blending is for, and how methods are named."""

import re

import cv2
import numpy as np
import pytest
from helpers import read_map
from PIL import Image

import aerloom
from aerloom import InputError
from aerloom.geometry.cuts import between, minimum_cut
from aerloom.mosaicking.methods import SLOTS
from aerloom.mosaicking.seams.dynamic import cut_along_path
from aerloom.mosaicking.seams.superpixel import cut_between_superpixels, superpixels_of

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.fixture
def halves(flight, tmp_path):
    """Return a function that maps two overlapping halves of one photo, the second one changed.

    It returns the map's rows over the photo's, from left to right: their means and their contrasts.
    """
    scene = np.array(Image.open(flight.photos[8]))

    def make(change, **methods):
        photos = [tmp_path / "left.jpg", tmp_path / "right.jpg"]
        Image.fromarray(scene[:, :420]).save(photos[0], quality=98)
        Image.fromarray(change(scene[:, 220:]).astype(np.uint8)).save(photos[1], quality=98)
        result = aerloom.mosaic(
            photos, tmp_path / "map.tif", warp="homography", compress="none", overwrite=True, **methods
        )
        pixels, true = (
            read_map(result.path)[0][..., 1].astype(np.float32),
            scene[20:-20, 20:-20, 1].astype(np.float32),
        )
        left, top = cv2.minMaxLoc(cv2.matchTemplate(pixels, true, cv2.TM_CCOEFF_NORMED))[3]
        pixels = pixels[top : top + len(true), left : left + true.shape[1]]
        return pixels.mean(axis=0) / true.mean(axis=0), pixels.std(axis=0) / true.std(axis=0)

    return make


def across(values):
    return values[-100:].mean() / values[:100].mean()


def test_a_gain_evens_exposure_and_none_leaves_it(halves):
    means, _ = halves(lambda pixels: 0.7 * pixels, colour="none", blend="none")
    assert (means[:100].mean(), means[-100:].mean()) == pytest.approx((1, 0.7), abs=0.01)
    means, _ = halves(lambda pixels: 0.7 * pixels, colour="gain", blend="none", seam="nearest")
    assert np.abs(np.diff(means[::20])).max() < 0.06


def test_wallis_also_evens_haze(halves):
    gain, wallis = (
        halves(lambda pixels: 0.6 * pixels + 70, colour=name, blend="none") for name in ("gain", "wallis")
    )
    assert across(gain[1]) < 0.8
    assert (across(wallis[0]), across(wallis[1])) == pytest.approx((1, 1), abs=0.15)


@pytest.mark.parametrize(
    ("blend", "narrowest", "widest"),
    [("none", 0, 3), ("feather", 25, 45), ("multiband", 45, 200), ("learned", 45, 200)],
)
def test_a_blend_spreads_a_step_of_tone(halves, blend, narrowest, widest):
    means, _ = halves(lambda pixels: 0.6 * pixels, colour="none", seam="nearest", blend=blend)
    changing = np.flatnonzero((means < 0.96) & (means > 0.64))
    assert narrowest <= len(changing) <= widest
    assert abs(np.argmin(means > 0.8) - 300) < 12  # midway between the photos' middles


@pytest.fixture(params=range(4))
def contested(request):
    """A border through the middle of a costly thing, turned every way: the look, prices, both sides, the free cells."""
    columns = np.broadcast_to(np.arange(40), (40, 40))
    thing = np.zeros((40, 40), bool)
    thing[13:27, 14:25] = True
    look = np.dstack([thing + np.random.default_rng(0).normal(0, 0.02, thing.shape)] * 3).astype(np.float32)
    cells = look, 1 + 50 * thing.astype(np.float32), columns < 20, columns >= 20, np.abs(columns - 19.5) < 12
    return [np.ascontiguousarray(np.rot90(values, request.param)) for values in cells]


@pytest.mark.parametrize("cut", [cut_along_path, cut_between_superpixels, lambda _, *cells: minimum_cut(*cells)])
def test_a_seam_goes_around_what_differs(contested, cut):
    _, prices, first, _, free = contested
    to_first = cut(*contested)
    assert len(np.unique(to_first[prices > 1])) == 1
    assert (to_first == first)[~free].all()
    assert prices[between(to_first, ~to_first)].sum() < 200


def test_a_superpixel_seam_keeps_patches_of_one_colour_whole(contested):
    look, prices, first, second, free = contested
    to_first, patches = (
        cut_between_superpixels(look, np.ones_like(prices), first, second, free),
        superpixels_of(look),
    )
    assert not set(patches[to_first & free]) & set(patches[~to_first & free])
    assert np.isin(patches, patches[prices > 1]).sum() < 1.3 * (prices > 1).sum()


@pytest.mark.parametrize("slot", [slot for slot in SLOTS if slot != "segment"])
def test_an_unknown_name_lists_the_valid_ones(refusal, flight, slot):
    assert ", ".join(SLOTS[slot]) in refusal(InputError, flight.folder, **{slot: "best"})


def test_names_in_any_spelling_reach_the_record(make_map, flight):
    methods = {
        "enhance": "CLAHE",
        "features": "orb",
        "estimator": "Prosac",
        "seam": "graph_cut",
        "blend": "default",
    }
    result = make_map(flight.photos[:4], **methods)
    assert result.record["counts"]["matched"] == 4
    assert list(result.record["methods"].values()) == [
        "none",
        "clahe",
        "orb",
        "ratio",
        "prosac",
        "surface",
        "gain",
        "graph-cut",
        "multiband",
    ]


def test_methods_that_cannot_run_say_why(refusal, flight, simulate, monkeypatch):
    assert "falsify" in refusal(InputError, simulate(photos=2, width=160, sensor="thermal").folder, colour="wallis")
    monkeypatch.setattr(cv2.xfeatures2d, "SURF_create", lambda **_: cv2.resize(np.empty(0), (0, 0)))
    assert "patented" in refusal(InputError, flight.folder, features="surf")
    monkeypatch.delattr(cv2, "ximgproc")
    assert "opencv-contrib" in refusal(InputError, flight.folder, seam="superpixel")


def test_the_help_names_every_method_below_one_screen_of_everyday_options(run):
    everyday, _, rest = run("mosaic", "--help").stdout.partition("Placing the map:")
    assert len(everyday.splitlines()) <= 24 and "--gsd" in everyday
    for slot, names in list(SLOTS.items())[1:]:
        assert set(names) <= set(re.findall(r"[\w-]+", rest.partition(f"--{slot} ")[2].partition(" --")[0]))
