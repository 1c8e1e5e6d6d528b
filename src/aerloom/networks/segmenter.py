"""Runs a network that gives each pixel a class. docs/learned-mosaic.md states what it must take and give."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.geometry.grey import to_bytes, to_grey
from aerloom.geometry.sampling import at_shape
from aerloom.networks.running import Network

SIDE_PX, MULTIPLE_PX = 800, 32
MOST_CLASSES = 256
CLASSES_KEY, SIDE_KEY, LONGEST_SIDE_PX = "classes", "side_px", 4096
BACKGROUND = "background"


def as_colour(pixels: Array) -> Array:
    """Return 8-bit RGB. Other photos are stretched as grey."""
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        return pixels
    return cv2.cvtColor(to_bytes(to_grey(pixels)), cv2.COLOR_GRAY2RGB)


def working_shape(shape: tuple[int, ...], side_px: int = SIDE_PX) -> tuple[int, ...]:
    return tuple(max(round(side * side_px / max(shape[:2]) / MULTIPLE_PX), 1) * MULTIPLE_PX for side in shape[:2])


@dataclass(frozen=True)
class Segmenter:
    network: Network
    classes: tuple[str, ...]

    @classmethod
    def load(cls, path: Path) -> Segmenter:
        network = Network(path)
        shapes = list(network.inputs.values())
        if len(shapes) != 1 or len(shapes[0]) != 4 or (isinstance(shapes[0][1], int) and shapes[0][1] != 3):
            raise InputError(
                f"{path} is no segmenter: it must take one float32 image of 1 x 3 x height x width, and takes "
                f"{'; '.join(' x '.join(map(str, shape)) for shape in shapes) or 'nothing'}."
            )
        side = network.notes.get(SIDE_KEY, str(SIDE_PX)).strip()
        if not (side.isdecimal() and MULTIPLE_PX <= int(side) <= LONGEST_SIDE_PX):
            raise InputError(f"{path} must state a {SIDE_KEY} from {MULTIPLE_PX} to {LONGEST_SIDE_PX}, not {side}.")
        count = len(_scores(network, np.zeros((SIDE_PX // 4, SIDE_PX, 3), np.uint8)))
        stated = [name.strip().lower() for name in network.notes.get(CLASSES_KEY, "").split(",")]
        return cls(network, tuple(stated if len(stated) == count else [BACKGROUND, *map(str, range(1, count))]))

    def labels(self, pixels: Array) -> Array:
        """Return the number of each pixel's class, at the size at which the network works."""
        return _scores(self.network, as_colour(pixels)).argmax(axis=0).astype(np.uint8)


def _scores(network: Network, colour: Array) -> Array:
    side_px = int(network.notes.get(SIDE_KEY, SIDE_PX))
    ((name, (_, _, *fixed)),) = network.inputs.items()
    shape = tuple(
        a if isinstance(a, int) else b for a, b in zip(fixed, working_shape(colour.shape, side_px), strict=True)
    )
    image = np.moveaxis(at_shape(colour, shape), 2, 0)[None] / np.float32(255)
    scores = network.run(None, {name: image})[0]
    # Classes that come last would be read as rows, which the picture's proportions give away.
    is_image = np.ndim(scores) == 4 and abs(scores.shape[2] * shape[1] / (scores.shape[3] * shape[0]) - 1) < 0.2
    if not (is_image and 2 <= scores.shape[1] <= MOST_CLASSES):
        raise InputError(
            f"{network.path} is no segmenter: it must give scores of 1 x classes x height x width, for 2 to "
            f"{MOST_CLASSES} classes with the background first, and gives {' x '.join(map(str, np.shape(scores)))}."
        )
    return scores[0]
