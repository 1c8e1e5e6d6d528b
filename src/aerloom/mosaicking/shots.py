"""Decodes each photo once, small, and keeps what the later stages need of it."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mode

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.photo import Photo
from aerloom.formats.pixels import DAMAGED, cheapest_shrink, decode, decode_and_check
from aerloom.geometry.sampling import halved
from aerloom.matching.keypoints import Keypoints, find_keypoints, to_grey
from aerloom.mosaicking.sharpness import crispness_of
from aerloom.runtime.workers import Workers

SMALLEST_MATCHING_SIDE_PX = 720
THUMBNAIL_SIDE_PX = 240
# A small flight has few views of each spot, and time to spare.
KEYPOINTS_PER_FLIGHT, FEWEST_KEYPOINTS, MOST_KEYPOINTS = 60_000, 1600, 3200
THOROUGH_KEYPOINTS = 5000
THOROUGH_ZOOMS = (1.41, 1.0, 0.71, 0.5)


@dataclass(frozen=True)
class Shot:
    photo: Photo
    side_px: int  # the long side at which it is matched; errors are judged in these pixels
    keypoints: Keypoints
    thumbnail: Array
    crispness: Array
    has_spare_data: bool


def look_at_photos(photos: list[Photo], workers: Workers) -> tuple[list[Shot], dict[Path, str]]:
    """Return the shots, and the reasons why other photos could not be decoded."""
    # One side for all, so that a photo that was saved at another size still has its neighbours' scale.
    usual_side = mode(max(photo.width, photo.height) for photo in photos)
    side_px = min(-(-usual_side // cheapest_shrink(usual_side, SMALLEST_MATCHING_SIDE_PX)), 1600)
    count = min(max(KEYPOINTS_PER_FLIGHT // len(photos), FEWEST_KEYPOINTS), MOST_KEYPOINTS)
    results = workers.map("Finding keypoints", partial(_look_at, side_px=side_px, count=count), photos)
    shots = [shot for shot in results if shot]
    padding = Counter[str]()  # positive for the cameras that pad most of their files
    for shot in shots:
        padding[shot.photo.camera] += 1 if shot.has_spare_data else -1
    shots = [shot for shot in shots if not shot.has_spare_data or padding[shot.photo.camera] > 0]
    sound = {shot.photo.path for shot in shots}
    return shots, {photo.path: DAMAGED for photo in photos if photo.path not in sound}


def thorough_keypoints(shot: Shot) -> Keypoints:
    """Find more keypoints, at several scales, for photos that the usual ones did not link."""
    sides = [round(shot.side_px * zoom) for zoom in THOROUGH_ZOOMS]
    return find_keypoints(
        to_grey(decode(shot.photo, _shrink_near(shot.photo, sides[0]))), sides, THOROUGH_KEYPOINTS
    )


def _look_at(photo: Photo, side_px: int, count: int) -> Shot | None:
    try:
        pixels, has_spare_data = decode_and_check(photo, _shrink_near(photo, side_px))
    except InputError:
        return None
    grey = to_grey(pixels)
    return Shot(
        photo,
        side_px,
        find_keypoints(grey, [side_px], count),
        _thumbnail(pixels),
        crispness_of(grey),
        has_spare_data,
    )


def _shrink_near(photo: Photo, side_px: int) -> int:
    return cheapest_shrink(max(photo.width, photo.height), 0.85 * side_px)


def _thumbnail(pixels: Array) -> Array:
    while max(pixels.shape) > 1.5 * THUMBNAIL_SIDE_PX:
        pixels = halved(pixels)
    return pixels
