"""Matches two sets of keypoints, and checks that the matches show one piece of ground."""

from collections.abc import Callable

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.matching.keypoints import Keypoints

DISTANCE_RATIO = 0.85
CACHED_VALUES, FEWEST_ROWS = 80_000, 64  # the first is what stays in a core's own cache
FEWEST_INLIERS = 12
# In lengths of the image's side, and wide, for relief and an unknown lens.
HOMOGRAPHY_TOLERANCE = 0.015
NARROWEST_SPREAD = 0.005
MOST_ZOOM, MOST_SKEW = 4.5, 2.5

Estimator = Callable[[Array, Array, float], Array | None]  # takes the matches, the clearest first, and a tolerance
KeyMatcher = Callable[[Keypoints, Keypoints], Array]  # as `match_keypoints`
Matcher = Callable[[Array], tuple[Array, Array]]  # knows one grey image; gives (n, 2) pixels of it and of another


def keypoint_matcher(find: Callable[[Array], Keypoints], ratio: float, first: Array) -> Matcher:
    ours = find(first)

    def match(second: Array) -> tuple[Array, Array]:
        theirs = find(second)
        keys = match_keypoints(ours, theirs, ratio)
        return ours.points[keys[:, 0]], theirs.points[keys[:, 1]]

    return match


def match_keypoints(first: Keypoints, second: Keypoints, ratio: float = DISTANCE_RATIO) -> Array:
    """Return (n, 2) indexes of keypoints that resemble each other clearly more than any other, the clearest first."""
    ours, theirs, likeness = likest(first, second, 2)
    highest, runner_up = likeness.T
    clear = np.flatnonzero((1 - highest < ratio**2 * (1 - runner_up)) & (highest > runner_up))
    clear = clear[np.argsort(-highest[clear], kind="stable")]
    clear = clear[np.unique(theirs[clear, 0], return_index=True)[1]]
    clear = clear[np.argsort((1 - highest[clear]) / np.maximum(1 - runner_up[clear], 1e-6), kind="stable")]
    return np.column_stack([ours[clear], theirs[clear, 0]])


def likest(first: Keypoints, second: Keypoints, count: int) -> tuple[Array, Array, Array]:
    """Return (n,) keypoints of the first, the (n, count) most like each in the second, and their cosines."""
    found = [(np.empty(0, np.intp), np.empty((0, count), np.intp), np.empty((0, count), np.float32))]
    for dark in (False, True):
        ours, theirs = np.flatnonzero(first.dark == dark), np.flatnonzero(second.dark == dark)
        if len(theirs) < count:
            continue
        bests, products = _highest_products(first.descriptors[ours], second.descriptors[theirs], count)
        found.append((ours, theirs[bests], products * np.float32(127**-2)))
    ours, theirs, likeness = map(np.concatenate, zip(*found, strict=True))
    return ours, theirs, likeness


def _highest_products(ours: Array, theirs: Array, count: int) -> tuple[Array, Array]:
    """Sums of whole numbers are exact, so every processor finds the same."""
    ours, theirs = ours.astype(np.float32), theirs.T.astype(np.float32, order="C")
    bests, values = np.empty((count, len(ours)), np.intp), np.empty((count, len(ours)), np.float32)
    rows = max(CACHED_VALUES // theirs.shape[1], FEWEST_ROWS)
    starts = np.arange(rows) * theirs.shape[1]
    for top in range(0, len(ours), rows):
        products = ours[top : top + rows] @ theirs
        flat = products.ravel()
        for best, value in zip(bests[:, top : top + rows], values[:, top : top + rows], strict=True):
            places = products.argmax(axis=1, out=best) + starts[: len(best)]
            value[:], flat[places] = flat[places], -np.inf
    return bests.T, values.T


def fit_homography(first: Array, second: Array, estimator: Estimator) -> tuple[Array, Array] | None:
    """Return the homography that most of the matched (n, 2) points obey, and which do; None if too few."""
    if len(first) < FEWEST_INLIERS or (rough := estimator(first, second, HOMOGRAPHY_TOLERANCE)) is None:
        return None
    inliers = _obeying(rough, first, second)
    if inliers.sum() < FEWEST_INLIERS * 2 // 3:
        return None
    if (homography := cv2.findHomography(first[inliers], second[inliers], maxIters=100)[0]) is None:
        return None
    inliers = _obeying(homography, first, second)
    if inliers.sum() < FEWEST_INLIERS or not _is_plausible(homography, first[inliers]):
        return None
    return homography, inliers


def _obeying(homography: Array, first: Array, second: Array) -> Array:
    return np.hypot(*(cv2.perspectiveTransform(first[None], homography)[0] - second).T) < HOMOGRAPHY_TOLERANCE


def _is_plausible(homography: Array, points: Array) -> bool:
    centre = points.mean(axis=0)
    x, y, depth = homography @ [*centre, 1]
    slopes = (homography[:2, :2] - np.outer([x, y], homography[2, :2]) / depth) / depth
    most, least = np.linalg.svd(slopes, compute_uv=False)
    narrowest = np.linalg.svd(points - centre, compute_uv=False)[1] / np.sqrt(len(points))
    believable = most < MOST_ZOOM and least > 1 / MOST_ZOOM and most < MOST_SKEW * least
    return bool(believable and np.linalg.det(slopes) > 0 and narrowest > NARROWEST_SPREAD)
