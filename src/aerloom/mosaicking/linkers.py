"""The ways to try whether two photos overlap."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from aerloom.geometry.grey import to_grey
from aerloom.geometry.lens import Lens, pixels_to_frame
from aerloom.geometry.sampling import at_shape
from aerloom.geometry.windows import Window
from aerloom.kept import Kept
from aerloom.matching.keypoints import Keypoints
from aerloom.matching.pair_warp import SIDE_PX, predict_warp
from aerloom.matching.picture import Picture
from aerloom.mosaicking.links import Link, link_of, try_link
from aerloom.mosaicking.methods import ATTENTION, DEFAULTS, LEARNED, Methods
from aerloom.mosaicking.neighbours import Pair
from aerloom.mosaicking.shots import MOST_KEYPOINTS, Shot, matchable, more_keypoints
from aerloom.runtime.workers import Workers

THOROUGH_KEYPOINTS, THOROUGH_ZOOMS = 5000, (1.41, 1.0, 0.71, 0.5)
CELLS_PER_LINK, KEYS_PER_PARTNER = 300, 2**14  # the latter is past the number of any keypoint

Linker = Callable[[str, list[Pair]], list[Link | None]]  # takes the stage's name
_End = tuple[Kept[Keypoints], Lens]


@dataclass(frozen=True)
class Linkers:
    """The later ones are slower."""

    usual: Linker
    closer: Linker | None = None
    last: Linker | None = None


def by_keypoints(shots: list[Shot], methods: Methods, workers: Workers) -> Linkers:
    def matched(
        methods: Methods, keypoints: Mapping[int, Kept[Keypoints]], first_key: int, stage: str, pairs: list[Pair]
    ) -> list[Link | None]:
        # The work does not know the photos' numbers, which change when others are added.
        ends = [[(keypoints[at], shots[at].photo.lens) for at in pair] for pair in pairs]
        links = workers.share(stage, partial(_matched, methods.only("matcher", "estimator"), first_key), ends)
        return [link and replace(link, photos=pair) for link, pair in zip(links, pairs, strict=True)]

    def anew(
        methods: Methods, zooms: tuple[float, ...], count: int, first_key: int, stage: str, pairs: list[Pair]
    ) -> list[Link | None]:
        photos = sorted(set().union(*pairs))
        find = partial(_found_anew, methods.only("enhance", "features"), zooms, count)
        found = workers.share("Looking closer", find, [shots[at] for at in photos])
        return matched(methods, dict(zip(photos, found, strict=True)), first_key, stage, pairs)

    is_default = (methods.features, methods.matcher) == (DEFAULTS.features, DEFAULTS.matcher)
    learned = replace(methods, features=LEARNED, matcher=ATTENTION)
    return Linkers(
        partial(matched, methods, {index: shot.look.keypoints for index, shot in enumerate(shots)}, 0),
        partial(anew, methods, THOROUGH_ZOOMS, THOROUGH_KEYPOINTS, MOST_KEYPOINTS),
        partial(anew, learned, (1,), MOST_KEYPOINTS, MOST_KEYPOINTS + THOROUGH_KEYPOINTS) if is_default else None,
    )


def by_network(shots: list[Shot], methods: Methods, workers: Workers) -> Linkers:
    pictures = workers.share("Shrinking photos", _shrunk, shots)

    def predicted(stage: str, pairs: list[Pair]) -> list[Link | None]:
        jobs = [(pair, [pictures[at] for at in pair], [shots[at].photo.lens for at in pair]) for pair in pairs]
        return workers.share(stage, partial(_predicted, methods.only("warp", "estimator")), jobs)

    return Linkers(predicted)


def small_picture(shot: Shot, side_px: int = SIDE_PX) -> Picture:
    """Return the photo in grey, with what may not be matched unknown."""
    width, height = shot.photo.width, shot.photo.height
    rows, columns = (max(round(side * side_px / max(width, height)), 1) for side in (height, width))
    grey = at_shape(to_grey(shot.near_size(side_px)), (rows, columns))
    points = pixels_to_frame(Window(0, 0, columns, rows).centres(1), columns, rows)
    return Picture.of_values(np.where(matchable(points, shot.clearance, shot.regions), grey, np.nan))


def _found_anew(methods: Methods, zooms: tuple[float, ...], count: int, shot: Shot) -> Kept[Keypoints]:
    return Kept(more_keypoints(shot, methods.finder, zooms, count))


def _matched(methods: Methods, first_key: int, ends: list[_End]) -> Link | None:
    keypoints, lenses = [found.get() for found, _ in ends], [lens for _, lens in ends]
    return try_link((0, 1), keypoints, lenses, methods.estimate, first_key, methods.match)


def _predicted(methods: Methods, job: tuple[Pair, list[Kept[Picture]], list[Lens]]) -> Link | None:
    pair, kept, lenses = job
    pictures = [picture.get() for picture in kept]
    warp = predict_warp(pictures[0], pictures[1], methods.networks.weights.get("stitch"))
    if not (warp and warp.is_sure):
        return None
    cells = np.random.default_rng(0).permutation(warp.points)[:CELLS_PER_LINK]
    points = [pixels_to_frame(cells[:, side], *picture.window.shape[::-1]) for side, picture in enumerate(pictures)]
    keys = np.arange(len(cells))[:, None] + KEYS_PER_PARTNER * (1 + np.array(pair[::-1]))
    return link_of(pair, keys, np.stack(points, axis=1).astype(np.float32), lenses, methods.estimate)


def _shrunk(shot: Shot) -> Kept[Picture]:
    return Kept(small_picture(shot))
