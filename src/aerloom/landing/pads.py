"""The pads that a name stands for."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.video import read_picture
from aerloom.landing import artwork
from aerloom.landing.look import Look
from aerloom.runtime.limits import PAD_SIZES_M
from aerloom.tracking.toning import Toner

LOOK_PX, KEPT_PADS = 1280, 16
CIRCLE = 0.5 * np.column_stack([np.cos(np.arange(64) * np.pi / 32), np.sin(np.arange(64) * np.pi / 32)])
SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
FAMILIES = {  # the first of each kind is its default; the smallest dictionary with an id corrects the most errors
    "aruco": {
        **{
            side: [f"{side.upper()}_{count}" for count in (50, 100, 250, 1000)]
            for side in ("4x4", "5x5", "6x6", "7x7")
        },
        "original": ["ARUCO_ORIGINAL"],
    },
    "apriltag": {family: [f"APRILTAG_{family}"] for family in ("36h11", "25h9", "16h5")},
}


@dataclass(frozen=True, eq=False)
class Pad:
    name: str
    kind: str  # letter, marker or picture
    draw: Callable[[int], Array]
    outline: Array
    dictionary: cv2.aruco.Dictionary | None = None
    number: int = 0

    @cached_property
    def look(self) -> Look:
        drawing = cv2.resize(self.draw(2 * LOOK_PX), (LOOK_PX, LOOK_PX), interpolation=cv2.INTER_AREA)
        # Markers that were printed elsewhere have no inner mark.
        return Look(drawing, self.outline, 0 if self.kind == "picture" else 1.15 * artwork.INNER_DISC)


PadName = str | os.PathLike[str] | Pad


def pad_named(name: PadName) -> Pad:
    if isinstance(name, Pad):
        return name
    text = os.fspath(name)
    if re.fullmatch(r"h|(aruco|apriltag)(:.*)?", word := text.strip().lower()):
        return _drawn_pad(word)
    if not os.path.isfile(text):  # noqa: PTH113 - Path.is_file raises on long names
        raise InputError(f"A pad is h, aruco:ID, apriltag:ID or a picture, and there is no file named {text}.")
    return _picture_pad(Path(text).absolute(), Path(text).stat().st_mtime_ns)


@lru_cache(KEPT_PADS)
def _picture_pad(path: Path, changed_ns: int) -> Pad:
    picture = cv2.cvtColor(Toner()(read_picture(path)), cv2.COLOR_RGB2GRAY)
    if min(picture.shape) < max(32, max(picture.shape) / 4):
        raise InputError(f"{path} is too small or too narrow for a pad; it needs 32 pixels, and at most 4 to 1.")
    outline = SQUARE * picture.shape[::-1] / max(picture.shape)
    return Pad(path.name, "picture", partial(artwork.picture_pad, picture), outline)


def checked_size(pad_size: float | None) -> float:
    if pad_size is None:
        raise InputError("--pad-size is missing: the ring's outer diameter, or the marker's side, in metres.")
    if not PAD_SIZES_M[0] <= pad_size <= PAD_SIZES_M[1]:
        raise InputError(
            f"--pad-size is in metres, from {PAD_SIZES_M[0]} to {PAD_SIZES_M[1]}, unlike {pad_size:g}."
        )
    return pad_size


@lru_cache(KEPT_PADS)
def _drawn_pad(name: str) -> Pad:
    if name == "h":
        return Pad(name, "letter", artwork.letter_pad, CIRCLE)
    kind, *parts = (part.strip() for part in name.split(":"))
    families = FAMILIES[kind]
    family = parts[0] if len(parts) == 2 else next(iter(families))
    if len(parts) not in (1, 2) or family not in families or not re.fullmatch(r"[0-9]{1,9}", parts[-1]):
        raise InputError(f"Name the marker {kind}:ID or {kind}:FAMILY:ID, with a family of {', '.join(families)}.")
    for dictionary in (
        cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{n}")) for n in families[family]
    ):
        if (number := int(parts[-1])) < len(dictionary.bytesList):
            cells = dictionary.generateImageMarker(number, dictionary.markerSize + 2)
            return Pad(name, "marker", partial(artwork.marker_pad, cells), SQUARE, dictionary, number)
    raise InputError(f"The ids of {kind}:{family} run from 0 to {len(dictionary.bytesList) - 1}, unlike {number}.")
