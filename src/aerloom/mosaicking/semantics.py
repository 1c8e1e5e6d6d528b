"""What a segmenter's classes mean for a mosaic, and where they lie in a photo."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.photo import Photo
from aerloom.geometry.sampling import nearest, resized
from aerloom.mosaicking.clearance import small_pixels, small_shape
from aerloom.networks.segmenter import Segmenter

ROLES = REMOVE, IGNORE, PROTECT, KEEP = "remove", "ignore", "protect", "keep"
SURROUNDINGS = "surroundings"  # of what is removed: its shadow, and the cells in which photos are mixed
MARGINS_PX = {REMOVE: 2, SURROUNDINGS: 6, IGNORE: 3, PROTECT: 2, KEEP: 0}  # of the small copy
BITS = {region: 1 << number for number, region in enumerate(MARGINS_PX)}


@dataclass(frozen=True)
class Regions:
    bits: Array  # uint8 at the small size, with a bit for each role

    def of(self, *roles: str) -> Array:
        return self.bits & sum(BITS[role] for role in roles) > 0

    def at(self, x: Array, y: Array, *roles: str) -> Array:
        """Say which points of the frame have one of the roles."""
        return nearest(self.of(*roles), *small_pixels(x, y, self.bits.shape))


@dataclass(frozen=True)
class Semantics:
    segmenter: Segmenter
    numbers: dict[str, list[int]]  # of the classes in each role that has any

    @classmethod
    def load(cls, path: Path, named: Mapping[str, Sequence[str]]) -> Semantics:
        segmenter = Segmenter.load(path)
        numbers = {
            role: [_number(segmenter, role, name) for name in names] for role, names in named.items() if names
        }
        for role, other in ((REMOVE, PROTECT), (REMOVE, KEEP)):
            if both := set(numbers.get(role, ())) & set(numbers.get(other, ())):
                raise InputError(f"--{role} and --{other} both name {segmenter.classes[min(both)]}; choose one.")
        return cls(segmenter, numbers or {REMOVE: list(range(1, len(segmenter.classes)))})

    def regions_in(self, pixels: Array, photo: Photo) -> Regions:
        labels, bits = self.segmenter.labels(pixels), np.zeros(small_shape(photo), np.uint8)
        for role, numbers in self.numbers.items():
            shares = resized(np.isin(labels, numbers).astype(np.float32), bits.shape, cv2.INTER_AREA)
            for region in (role, SURROUNDINGS) if role == REMOVE else (role,):
                disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * MARGINS_PX[region] + 1,) * 2)
                bits[cv2.dilate((shares > 0.5).view(np.uint8), disc) > 0] |= BITS[region]
        return Regions(bits)


def require_few_removed(regions: Iterable[Regions]) -> None:
    """Masks with black cars on white would otherwise remove all but the cars."""
    if (share := np.mean([own.of(REMOVE).mean() for own in regions])) > 0.5:
        raise InputError(
            f"The segmenter's first class is taken for the background, and the others cover {share:.0%} of the "
            "photos; say what is meant with --remove, --ignore, --protect or --keep."
        )


def _number(segmenter: Segmenter, role: str, name: str) -> int:
    numbers = {key: number for number, own in enumerate(segmenter.classes) for key in (str(number), own)}
    if name.lower() not in numbers:
        raise InputError(
            f"--{role} {name} is no class of {segmenter.network.path}, which has {', '.join(segmenter.classes)}."
        )
    return numbers[name.lower()]
