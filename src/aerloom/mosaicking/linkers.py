"""The ways to try whether two photos overlap."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from aerloom.geometry.grey import to_grey
from aerloom.geometry.lens import pixels_to_frame
from aerloom.geometry.sampling import at_shape
from aerloom.geometry.windows import Window
from aerloom.matching.keypoints import Keypoints
from aerloom.matching.pair_warp import SIDE_PX, predict_warp
from aerloom.matching.picture import Picture
from aerloom.mosaicking.links import Link, link_of, try_link
from aerloom.mosaicking.methods import ATTENTION, DEFAULTS, LEARNED, Methods
from aerloom.mosaicking.shots import MOST_KEYPOINTS, Shot, matchable, more_keypoints
from aerloom.runtime.workers import Workers

THOROUGH_KEYPOINTS, THOROUGH_ZOOMS = 5000, (1.41, 1.0, 0.71, 0.5)
CELLS_PER_LINK, KEYS_PER_PARTNER = 300, 2**14  # the latter is past the number of any keypoint

Linker = Callable[[tuple[int, int]], Link | None]


@dataclass(frozen=True)
class Linkers:
    """The later ones are slower, and are told which photos they are needed for."""

    usual: Linker
    closer: Callable[[list[int]], Linker] | None = None
    last: Callable[[list[int]], Linker] | None = None


def by_keypoints(shots: list[Shot], methods: Methods, workers: Workers) -> Linkers:
    def anew(methods: Methods, zooms: tuple[float, ...], count: int, first_key: int, photos: list[int]) -> Linker:
        found = workers.map(
            "Looking closer", lambda at: more_keypoints(shots[at], methods.finder, zooms, count), photos
        )
        return partial(_matched, shots, methods, dict(zip(photos, found, strict=True)), first_key)

    is_default = (methods.features, methods.matcher) == (DEFAULTS.features, DEFAULTS.matcher)
    learned = replace(methods, features=LEARNED, matcher=ATTENTION)
    return Linkers(
        partial(_matched, shots, methods, {index: shot.keypoints for index, shot in enumerate(shots)}, 0),
        partial(anew, methods, THOROUGH_ZOOMS, THOROUGH_KEYPOINTS, MOST_KEYPOINTS),
        partial(anew, learned, (1,), MOST_KEYPOINTS, MOST_KEYPOINTS + THOROUGH_KEYPOINTS) if is_default else None,
    )


def by_network(shots: list[Shot], methods: Methods, workers: Workers) -> Linkers:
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

    return Linkers(predicted)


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
