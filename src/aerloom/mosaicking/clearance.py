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
from aerloom.formats.photo import Photo
from aerloom.formats.rasters import open_raster
from aerloom.geometry.sampling import resized, sample

SIDE_PX = 320
SAME_SHAPE = 0.02
_MASK_ENDING = re.compile(r"(?i)(\.(jpe?g|tiff?))?([_.-]mask)?$")


@dataclass(frozen=True)
class Clearance:
    distances: Array  # int8 pixels of this small copy to the nearest unusable one; negative inside those

    @classmethod
    def of(cls, usable: Array) -> "Clearance":
        inside, outside = (cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 3) for part in (usable, ~usable))
        return cls(np.clip(inside - outside - usable, -127, 127).astype(np.int8))

    def at(self, x: Array, y: Array) -> Array:
        """Return the margin at points of the frame, in its lengths."""
        rows, columns = self.distances.shape
        side = max(rows, columns)
        distances = self.distances.astype(np.float32)
        return sample(distances, x * side + (columns - 1) / 2, y * side + (rows - 1) / 2) / side


def small_shape(photo: Photo) -> tuple[int, int]:
    zoom = SIDE_PX / max(photo.width, photo.height)
    return max(round(photo.height * zoom), 1), max(round(photo.width * zoom), 1)


def find_masks(images: Sequence[Path], folder: Path | None) -> dict[Path, Path]:
    """Return each photo's mask: NAME_mask.png beside it or, in `folder`, that or NAME.png."""
    if folder and not folder.is_dir():
        raise InputError(f"--masks {folder} is not a folder.")
    beside = {(path.parent, _photo_stem(path)): path for path in images if re.search(r"(?i)[_.-]mask$", path.stem)}
    apart = {_photo_stem(path): path for path in find_images([folder])} if folder else {}
    others = set(images) - {*beside.values(), *apart.values()}
    found = {path: apart.get(path.stem.lower()) or beside.get((path.parent, path.stem.lower())) for path in others}
    masks = {path: mask for path, mask in found.items() if mask}
    if folder and not masks:
        raise InputError(f"No file in --masks {folder} is named after a photo, as in NAME_mask.png or NAME.png.")
    return masks


def _photo_stem(mask: Path) -> str:
    return _MASK_ENDING.sub("", mask.stem, 1).lower()


def read_mask(path: Path, photo: Photo) -> Array:
    """Return where the photo may be used, at the small size. Black and transparent mean that it may not."""
    with open_raster(path) as raster:
        height, width = raster.window.shape
        if abs(width * photo.height / (height * photo.width) - 1) > SAME_SHAPE:
            raise InputError(
                f"The mask {path} has {width} x {height} pixels, which is not the shape of its photo's "
                f"{photo.width} x {photo.height}; save it unturned and uncropped."
            )
        values, valid = raster.read(raster.window, raster.bands)
        if palette := raster.palette(raster.bands[0]):
            values = np.array([max(colour[:3]) for colour in palette.values()], np.uint8)[values]
    level = values.max(axis=2)
    unusable = (level <= level.max() / 2) | ~valid.all(axis=2)
    return resized(unusable.view(np.uint8) * np.uint8(255), small_shape(photo), cv2.INTER_AREA) == 0
