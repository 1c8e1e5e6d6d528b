"""The part of a photo that may be used: what its mask leaves, and what all bands of its capture see."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.folders import find_images
from aerloom.formats.masks import photo_stem, read_colours
from aerloom.formats.photo import Photo
from aerloom.geometry.cuts import signed_depths
from aerloom.geometry.sampling import resized, sample

SIDE_PX = 320


@dataclass(frozen=True)
class Clearance:
    distances: Array  # int8 pixels of this small copy to the nearest unusable one; negative inside those

    @classmethod
    def of(cls, usable: Array) -> Clearance:
        return cls(np.clip(signed_depths(usable) - usable, -127, 127).astype(np.int8))

    def at(self, x: Array, y: Array) -> Array:
        """Return the margin at points of the frame, in its lengths."""
        shape = self.distances.shape
        return sample(self.distances.astype(np.float32), *small_pixels(x, y, shape)) / max(shape)


def small_pixels(x: Array, y: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    return x * max(shape) + (shape[1] - 1) / 2, y * max(shape) + (shape[0] - 1) / 2


def small_shape(photo: Photo) -> tuple[int, int]:
    zoom = SIDE_PX / max(photo.width, photo.height)
    return max(round(photo.height * zoom), 1), max(round(photo.width * zoom), 1)


def find_masks(images: Sequence[Path], folder: Path | None) -> dict[Path, Path]:
    """Return each photo's mask: NAME_mask.png beside it or, in `folder`, that or NAME.png."""
    if folder and not folder.is_dir():
        raise InputError(f"--masks {folder} is not a folder.")
    beside = {
        (path.parent, photo_stem(path.stem)): path for path in images if re.search(r"(?i)[_.-]mask$", path.stem)
    }
    apart = {photo_stem(path.stem): path for path in find_images([folder])} if folder else {}
    others = set(images) - {*beside.values(), *apart.values()}
    found = {path: apart.get(path.stem.lower()) or beside.get((path.parent, path.stem.lower())) for path in others}
    masks = {path: mask for path, mask in found.items() if mask}
    if folder and not masks:
        raise InputError(f"No file in --masks {folder} is named after a photo, as in NAME_mask.png or NAME.png.")
    return masks


def read_mask(path: Path, photo: Photo) -> Array:
    """Return where the photo may be used, at the small size. Black and transparent mean that it may not."""
    level = read_colours(path, photo.width, photo.height).max(axis=2)
    unusable = level <= level.max() / 2
    return resized(unusable.view(np.uint8) * np.uint8(255), small_shape(photo), cv2.INTER_AREA) == 0
