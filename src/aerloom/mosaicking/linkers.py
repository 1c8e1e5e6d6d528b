"""The ways to try whether two photos overlap."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from aerloom.geometry.lens import pixels_to_frame
from aerloom.geometry.sampling import at_shape
from aerloom.geometry.windows import Window
from aerloom.matching.keypoints import Keypoints, to_grey
from aerloom.matching.pair_warp import SIDE_PX, predict_warp
from aerloom.matching.picture import Picture
from aerloom.mosaicking.links import Link, link_of, try_link
from aerloom.mosaicking.methods import Methods
from aerloom.mosaicking.shots import MOST_KEYPOINTS, Shot, matchable, thorough_keypoints
from aerloom.runtime.workers import Workers

CELLS_PER_LINK, KEYS_PER_PARTNER = 300, 2**14  # the latter is past the number of any keypoint

Linker = Callable[[tuple[int, int]], Link | None]


def by_keypoints(shots: list[Shot], methods: Methods) -> Linker:
    return partial(_matched, shots, methods, {index: shot.keypoints for index, shot in enumerate(shots)}, 0)


def by_more_keypoints(shots: list[Shot], methods: Methods, workers: Workers, photos: list[int]) -> Linker:
    found = workers.map("Looking closer", lambda index: thorough_keypoints(shots[index], methods.finder), photos)
    return partial(_matched, shots, methods, dict(zip(photos, found, strict=True)), MOST_KEYPOINTS)


def by_network(shots: list[Shot], methods: Methods, workers: Workers) -> Linker:
    pictures = workers.map("Shrinking photos", small_picture, shots)

    def predicted(pair: tuple[int, int]) -> Link | None:
        warp = predict_warp(pictures[pair[0]], pictures[pair[1]], methods.networks.weights.get("stitch"))
        if not (warp and warp.is_sure):
            return None
        cells = np.random.default_rng(0).permutation(warp.points)[:CELLS_PER_LINK]
        points = np.stack(
            [pixels_to_frame(cells[:, side], *pictures[at].window.shape[::-1]) for side, at in enumerate(pair)],
            axis=1,
        )
        keys = np.arange(len(cells))[:, None] + KEYS_PER_PARTNER * (1 + np.array(pair[::-1]))
        return link_of(
            pair, keys, points.astype(np.float32), [shots[at].photo.lens for at in pair], methods.estimate
        )

    return predicted


def small_picture(shot: Shot, side_px: int = SIDE_PX) -> Picture:
    """Return the photo in grey, with what may not be matched unknown."""
    width, height = shot.photo.width, shot.photo.height
    rows, columns = (max(round(side * side_px / max(width, height)), 1) for side in (height, width))
    grey = at_shape(to_grey(shot.near_size(side_px)), (rows, columns))
    points = pixels_to_frame(Window(0, 0, columns, rows).centres(1), columns, rows)
    return Picture.of_values(np.where(matchable(points, shot.clearance, shot.regions), grey, np.nan))


def _matched(
    shots: list[Shot], methods: Methods, keypoints: Mapping[int, Keypoints], first_key: int, pair: tuple[int, int]
) -> Link | None:
    lenses = [shots[at].photo.lens for at in pair]
    return try_link(pair, [keypoints[at] for at in pair], lenses, methods.estimate, first_key, methods.match)
