import cv2
import numpy as np
import pytest

from aerloom.geometry.grey import to_grey
from aerloom.geometry.transforms import transformed
from aerloom.matching.features.opencv import signs_of_bits
from aerloom.matching.keypoints import Finder, find_keypoints
from aerloom.matching.matches import fit_homography, match_keypoints
from aerloom.mosaicking.methods import ENHANCERS, ESTIMATORS, FEATURES

SIDE = 600


def texture(seed):
    noise = np.random.default_rng(seed).normal(0, 1, (SIDE, SIDE)).astype(np.float32)
    return 128 + sum(60 * sigma * cv2.GaussianBlur(noise, (0, 0), sigma) for sigma in (1.5, 3, 6)) / 2


def matched_pixels(first, second, sides=(SIDE,), features="hessian"):
    found = [find_keypoints(image, sides, 1500, FEATURES[features]) for image in (first, second)]
    keys = match_keypoints(*found)
    return [keypoints.points[keys[:, side]] for side, keypoints in enumerate(found)]


@pytest.mark.parametrize(
    ("turn", "zoom", "sides"), [(0, 1, [600]), (77, 1.1, [600]), (180, 0.9, [600]), (30, 0.5, [850, 600, 425, 300])]
)
def test_matches_are_right_to_a_fraction_of_a_pixel(turn, zoom, sides):
    matrix = cv2.getRotationMatrix2D((280.3, 310.6), turn, zoom)
    moved = cv2.warpAffine(texture(0), matrix, (SIDE, SIDE), flags=cv2.INTER_CUBIC) * 0.6 + 20
    first, second = matched_pixels(texture(0), moved, sides)
    _, inliers = fit_homography(first, second, ESTIMATORS["ransac"])
    first, second = (points[inliers] * SIDE + (SIDE - 1) / 2 for points in (first, second))
    assert len(first) > 60
    assert np.median(np.hypot(*(first @ matrix[:, :2].T + matrix[:, 2] - second).T)) < 0.3


@pytest.mark.parametrize(
    "other",
    [texture(1), texture(0)[::-1].copy(), np.full((SIDE, SIDE), 90, np.float32)],
    ids=["other", "mirrored", "blank"],
)
def test_other_ground_does_not_match(other):
    matches = matched_pixels(texture(0), other)
    assert all(fit_homography(*matches, estimator) is None for estimator in ESTIMATORS.values())


@pytest.mark.parametrize(
    ("features", "zoom"), [("harris", 1), *((name, 0.55) for name in ("sift", "orb", "brisk", "kaze", "akaze"))]
)
def test_features_survive_a_turn_and_those_with_a_pyramid_a_zoom(features, zoom):
    matrix, picture = cv2.getRotationMatrix2D((200, 200), 60, zoom), 2 * texture(0)[:400, :400] - 128
    moved = cv2.warpAffine(picture, matrix, (400, 400), borderValue=128)
    first, second = (points * 400 + 199.5 for points in matched_pixels(picture, moved, [400], features))
    right = np.hypot(*(first @ matrix[:, :2].T + matrix[:, 2] - second).T) < 2
    assert right.sum() > 40
    assert right[:20].mean() > 0.8  # the clearest come first
    assert not len(matched_pixels(picture, np.zeros((99, 99), np.float32), [99], features)[0])


def test_harris_corners_spread_to_where_the_contrast_is_low():
    picture = 128 + (texture(0) - 128) * np.where(np.arange(SIDE) < SIDE / 2, 2, 0.3).astype(np.float32)
    assert 0.35 < np.mean(find_keypoints(picture, [SIDE], 300, FEATURES["harris"]).points[:, 0] > 0) < 0.65


@pytest.mark.parametrize("length", [32, 61, 64])
def test_binary_descriptors_keep_their_hamming_distances(length):
    bits = np.random.default_rng(0).integers(0, 256, (20, length), np.uint8)
    vectors = signs_of_bits(bits) / 127
    hamming = np.unpackbits(bits[1:] ^ bits[0], axis=1).sum(axis=1)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=0.005)
    assert np.corrcoef(1 - vectors[1:] @ vectors[0], hamming)[0, 1] == pytest.approx(1)


def as_photo(grey):
    return np.dstack([np.rint(grey).clip(0, 255).astype(np.uint8)] * 3)


def test_denoising_removes_noise_and_spares_a_clean_photo():
    noisy = as_photo(texture(0) + np.random.default_rng(0).normal(0, 15, (SIDE, SIDE)))
    assert (ENHANCERS["denoise"](noisy) - texture(0)).std() < 8
    assert (ENHANCERS["denoise"](as_photo(texture(0))) - texture(0)).std() < 1


@pytest.mark.parametrize("name", ["clahe", "wallis"])
def test_local_contrast_finds_keypoints_in_a_deep_shadow(name):
    photo = as_photo(texture(0) * np.where(np.arange(SIDE) < SIDE / 2, 1, 0.04))
    plain, enhanced = (
        Finder(FEATURES["hessian"], enhance).find(photo, to_grey(photo), [SIDE], 1500)
        for enhance in (None, ENHANCERS[name])
    )
    assert np.mean(plain.points[:, 0] > 0.1) < 0.1
    assert np.mean(enhanced.points[:, 0] > 0.1) > 0.3


def test_dehazing_evens_out_a_veil_that_thickens_across_the_photo():
    clear = 3 * (texture(0) - 128) + 80
    through = np.linspace(0.9, 0.2, SIDE)
    hazy = as_photo(clear.clip(0, 255) * through + 230 * (1 - through))
    before, after = (
        grey[:, -100:].std() / grey[:, :100].std() for grey in (to_grey(hazy), ENHANCERS["dehaze"](hazy))
    )
    assert before < 0.4
    assert after > 0.7


def spoilt_matches(true, false, tilt=0.0):
    """The true ones come first."""
    random, homography = np.random.default_rng(0), np.array([[0.9, 0.2, 0.1], [-0.2, 0.9, 0], [tilt, 0, 1]])
    first = random.uniform(-0.5, 0.5, (true + false, 2))
    second = transformed(homography, first) + random.normal(0, 0.001, first.shape)
    second[true:] = random.uniform(-0.5, 0.5, (false, 2))
    return first.astype(np.float32), second.astype(np.float32)


@pytest.mark.parametrize(
    ("name", "true", "false", "tilt"),
    [("ransac", 60, 340, 0), ("magsac", 120, 200, 0.9), ("prosac", 30, 970, 0.9)],
    ids=["few true ones", "a steep view", "very few, but the clearest"],
)
def test_estimators_find_the_true_matches(name, true, false, tilt):
    _, inliers = fit_homography(*spoilt_matches(true, false, tilt), ESTIMATORS[name])
    assert inliers[:true].mean() > 0.95
    assert inliers[true:].sum() < 5


@pytest.mark.parametrize("name", ESTIMATORS)
def test_matches_along_one_line_give_no_homography(name):
    points = np.outer(np.linspace(-0.4, 0.4, 50), [1, 0.5]).astype(np.float32)
    assert fit_homography(points, points + np.float32(0.1), ESTIMATORS[name]) is None
