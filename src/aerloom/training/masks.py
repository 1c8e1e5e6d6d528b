"""Loads images with their masks, and works out the classes from the masks' colours."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.masks import photo_stem, read_colours
from aerloom.formats.rasters import open_raster
from aerloom.geometry.cuts import depths
from aerloom.geometry.sampling import at_shape, resized
from aerloom.networks.segmenter import BACKGROUND, SIDE_PX, as_colour, working_shape
from aerloom.runtime.workers import Workers
from aerloom.training.pairs import images_by_name
from aerloom.training.samples import Sample, require_room_for

MOST_CLASSES = 16
MOST_INDEX = 40  # masks with no higher value hold the classes' numbers
SAME_COLOUR = 30  # a JPEG is off by less, inside an area
FEWEST_PIXELS = 20
SUITED_DEPTH_PX, SHORTEST_SIDE_PX = 8, 256  # the first is how far a class's pixels lie from its edge, on average
SMALL_DEPTH_PX = 24  # no pixel of a small thing lies so far from its edge

Classes = dict[str, str]  # the value of each in the masks


@dataclass(frozen=True)
class Labelled(Sample):
    colour: Array
    labels: Array

    @property
    def arrays(self) -> list[Array]:
        return [self.colour, self.labels]


def load_labelled(
    images: Path, masks: Path, names: Sequence[str], workers: Workers
) -> tuple[list[Labelled], Classes]:
    """Images without a mask are left out, so that the whole flight's folder can be given."""
    files = _paired(images, masks)
    require_room_for(len(files) * 4 * int(np.prod(working_shape((3, 4)))))
    loaded = workers.map("Reading masks", lambda pair: _read(*pair), list(files.values()))
    colours = _class_colours([mask for _, mask in loaded], masks)
    if names and (len(names) != len(colours) or len({name.lower() for name in names}) != len(names)):
        raise InputError(
            f"--classes must give {len(colours)} different names, for the masks' values "
            f"{', '.join(map(_shown, colours))} in that order."
        )
    samples = [
        Labelled(name, name.split("/")[0], colour, _nearest(mask, colours))
        for name, (colour, mask) in zip(files, loaded, strict=True)
    ]
    names = [name.lower() for name in names] or [BACKGROUND, *map(str, range(1, len(colours)))]
    return samples, dict(zip(names, map(_shown, colours), strict=True))


def shrunk_to_suit(samples: list[Labelled], classes: int) -> tuple[list[Labelled], int]:
    """Return them with the long side at which the network sees all of a thing, and still the thinnest class."""
    typical = [_depths_in(samples, label).mean() for label in range(classes)]
    side_px = round(np.clip(SIDE_PX * SUITED_DEPTH_PX / min(typical), SHORTEST_SIDE_PX, SIDE_PX))

    def shrunk(sample: Labelled) -> Labelled:
        shape = working_shape(sample.labels.shape, side_px)
        return replace(
            sample,
            colour=at_shape(sample.colour, shape),
            labels=resized(sample.labels, shape, cv2.INTER_NEAREST_EXACT),
        )

    return list(map(shrunk, samples)), side_px


def small_classes(samples: list[Labelled], classes: int) -> list[int]:
    """Return those of things such as cars. Water can be of any size, and its colour may be all that tells."""
    return [label for label in range(1, classes) if (_depths_in(samples, label) < SMALL_DEPTH_PX).all()]


def _depths_in(samples: list[Labelled], label: int) -> Array:
    inside = [depths(sample.labels == label)[sample.labels == label] for sample in samples]
    return np.concatenate(inside).clip(max=SIDE_PX)


def _paired(images: Path, masks: Path) -> dict[str, list[Path]]:
    photos, drawn = images_by_name(images), images_by_name(masks)
    files: dict[str, list[Path]] = {}
    if images.resolve() == masks.resolve():
        drawn = {name: path for name, path in drawn.items() if photo_stem(name) != name}
    for name, path in drawn.items():
        if not (key := next((key for key in (photo_stem(name), name) if key in photos), None)):
            raise InputError(f"The mask {path} has no image of its name in {images}.")
        if files.setdefault(key, [photos[key], path])[1] != path:
            raise InputError(f"{files[key][1]} and {path} are masks of one image; keep one of them.")
    if not files:
        raise InputError(f"No file in {masks} is named after an image, as in NAME_mask.png.")
    return files


def _read(image: Path, mask: Path) -> tuple[Array, Array]:
    with open_raster(image) as raster:
        pixels = raster.read(raster.window, raster.bands)[0]
    shape, colours = working_shape(pixels.shape), read_colours(mask, *pixels.shape[1::-1])
    return at_shape(as_colour(pixels), shape), resized(colours, shape, cv2.INTER_NEAREST_EXACT)


def _class_colours(masks: list[Array], folder: Path) -> Array:
    """Return them from dark to bright. Only even areas count, since soft edges and JPEG make up other colours."""
    counts, is_index = Counter[tuple[int, ...]](), max(mask.max() for mask in masks) <= MOST_INDEX
    tolerance = 0 if is_index else SAME_COLOUR
    for mask in masks:
        is_even = (
            cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=2) <= tolerance // 6
        )
        packed, numbers = np.unique(mask[is_even] @ [65536, 256, 1], return_counts=True)
        counts.update(
            {
                tuple(value.to_bytes(3)): count
                for value, count in zip(packed.tolist(), numbers.tolist(), strict=True)
            }
        )
    colours: list[tuple[int, ...]] = []
    for colour, count in counts.most_common():
        if count < FEWEST_PIXELS or len(colours) > MOST_CLASSES:
            break
        if all(np.abs(np.subtract(colour, other)).max() > tolerance for other in colours):
            colours.append(colour)
    if len(colours) > MOST_CLASSES:
        raise InputError(
            f"The masks in {folder} have more than {MOST_CLASSES} colours; give each class one, "
            "and name the images' folder first."
        )
    if len(colours) < 2:
        raise InputError(f"The masks in {folder} are all of one colour, so they show no class.")
    return np.array(sorted(colours, key=lambda colour: (sum(colour), colour)))


def _nearest(mask: Array, colours: Array) -> Array:
    distances = [np.abs(mask - colour.astype(np.int16)).sum(axis=2) for colour in colours]
    return np.argmin(distances, axis=0).astype(np.uint8)


def _shown(colour: Array) -> str:
    return f"#{bytes(colour.tolist()).hex()}" if np.ptp(colour) else str(colour[0])
