import cv2
import numpy as np
import pytest

from aerloom.matching.keypoints import find_keypoints
from aerloom.matching.matches import fit_homography, match_keypoints

SIDE = 600


def texture(seed):
    noise = np.random.default_rng(seed).normal(0, 1, (SIDE, SIDE)).astype(np.float32)
    return 128 + sum(60 * sigma * cv2.GaussianBlur(noise, (0, 0), sigma) for sigma in (1.5, 3, 6)) / 2


def matched_pixels(first, second, sides=(SIDE,)):
    found = [find_keypoints(image, sides, 1500) for image in (first, second)]
    keys = match_keypoints(*found)
    return [keypoints.points[keys[:, side]] for side, keypoints in enumerate(found)]


@pytest.mark.parametrize(
    ("turn", "zoom", "sides"), [(0, 1, [600]), (77, 1.1, [600]), (180, 0.9, [600]), (30, 0.5, [850, 600, 425, 300])]
)
def test_matches_are_right_to_a_fraction_of_a_pixel(turn, zoom, sides):
    matrix = cv2.getRotationMatrix2D((280.3, 310.6), turn, zoom)
    moved = cv2.warpAffine(texture(0), matrix, (SIDE, SIDE), flags=cv2.INTER_CUBIC) * 0.6 + 20
    first, second = matched_pixels(texture(0), moved, sides)
    _, inliers = fit_homography(first, second)
    first, second = (points[inliers] * SIDE + (SIDE - 1) / 2 for points in (first, second))
    assert len(first) > 60
    assert np.median(np.hypot(*(first @ matrix[:, :2].T + matrix[:, 2] - second).T)) < 0.3


@pytest.mark.parametrize(
    "other",
    [texture(1), texture(0)[::-1].copy(), np.full((SIDE, SIDE), 90, np.float32)],
    ids=["other", "mirrored", "blank"],
)
def test_other_ground_does_not_match(other):
    assert fit_homography(*matched_pixels(texture(0), other)) is None
