"""Loads folders of aligned pairs and checks them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.folders import files_below
from aerloom.formats.rasters import open_raster
from aerloom.matching import orientation
from aerloom.matching.correlation import Tiling, correlating
from aerloom.matching.greying import choose_bands, read_grey
from aerloom.matching.picture import Picture
from aerloom.runtime.workers import Workers
from aerloom.training.samples import Sample, require_room_for

SUFFIXES = {".bmp", ".jp2", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
CHECKED_SIDE_PX, CHECKED_REACH_PX = 200, 24
# In the checked pixels, and in standard deviations of chance.
ALIGNED_PX, SEEN, CLEARLY_BETTER = 3.0, 3.0, 6.0


@dataclass(frozen=True)
class TrainingPair(Sample):
    sensors: tuple[str, ...]
    pictures: tuple[Picture, ...]

    @property
    def arrays(self) -> list[Array]:
        return [picture.levels[0] for picture in self.pictures]


Sets = list[list[TrainingPair]]


def load_sets(folders: Sequence[Path], workers: Workers) -> Sets:
    listings = [_listed(folder) for folder in folders]
    require_room_for(sum(_pixels(*paths) for _, pairs in listings for paths in pairs.values()))
    return [_loaded(folder, *listing, workers) for folder, listing in zip(folders, listings, strict=True)]


def load_pictures(folder: Path, workers: Workers) -> list[Picture]:
    """Return images that have no partner."""
    return workers.map(f"Reading {folder.name}", _read, list(images_by_name(folder).values()))


def sensors_of(sets: Sets) -> list[str]:
    return sorted({sensor for pairs in sets for pair in pairs for sensor in pair.sensors})


def _listed(folder: Path) -> tuple[tuple[str, ...], dict[str, list[Path]]]:
    """Return the sensors' names, and the two files of each pair."""
    inner = sorted({path.relative_to(folder).parts[0] for path in _found(folder) if path.parent != folder})
    if len(inner) != 2:
        raise InputError(
            f"{folder} must hold two folders of images, named after their sensors, such as optical and sar; "
            f"it holds {', '.join(inner[:6]) or 'none'}."
        )
    first, second = (images_by_name(folder / name) for name in inner)
    if lonely := sorted(first.keys() ^ second.keys()):
        path, other = (first[lonely[0]], inner[1]) if lonely[0] in first else (second[lonely[0]], inner[0])
        raise InputError(
            f"{path} has no image of the same name in {folder / other}{_and_others(lonely, 'lack one too')}."
        )
    sensors = tuple(name.partition(".")[0].strip().lower().replace("_", "-") for name in inner)
    return sensors, {name: [first[name], second[name]] for name in first}


def _found(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"There is no folder named {folder}.")
    return sorted(files_below(folder, SUFFIXES))


def images_by_name(folder: Path) -> dict[str, Path]:
    """Name each by its path below the folder, in any letter case and format."""
    images: dict[str, Path] = {}
    for path in _found(folder):
        name = path.relative_to(folder).with_suffix("").as_posix().lower()
        if images.setdefault(name, path) != path:
            raise InputError(f"{images[name]} and {path} have one name; keep one of them.")
    if not images:
        raise InputError(f"There are no images in {folder}.")
    return images


def _pixels(first: Path, second: Path) -> int:
    with open_raster(first) as ours, open_raster(second) as theirs:
        (height, width), (other_height, other_width) = ours.window.shape, theirs.window.shape
    if (height, width) != (other_height, other_width):
        raise InputError(
            f"{first} is {width} x {height} pixels and {second} is {other_width} x {other_height}. A pair must "
            "lie on one grid, which `aerloom register` gives."
        )
    return 2 * height * width


def _read(path: Path) -> Picture:
    with open_raster(path) as raster:
        return Picture.of(*read_grey(raster, choose_bands(raster, None)))


def _loaded(
    folder: Path, sensors: tuple[str, ...], files: dict[str, list[Path]], workers: Workers
) -> list[TrainingPair]:
    def load(name: str) -> tuple[TrainingPair, float, float]:
        pictures = tuple(map(_read, files[name]))
        return TrainingPair(name, name.split("/")[0], sensors, pictures), *_agreement(*pictures)

    loaded = workers.map(f"Reading {folder.name}", load, list(files))
    advice = "Align each pair first, with `aerloom register`."
    if shifted := [pair.name for pair, here, elsewhere in loaded if elsewhere > here + CLEARLY_BETTER]:
        first, second = files[shifted[0]]
        raise InputError(
            f"{first} and {second} are not aligned: they fit clearly better when shifted"
            f"{_and_others(shifted, 'do too')}. {advice}"
        )
    # One pair may look too unlike to tell. Most of them cannot.
    if (seen := sum(here > max(SEEN, elsewhere) for _, here, elsewhere in loaded)) < len(loaded) / 2:
        raise InputError(f"Only {seen} of the {len(loaded)} pairs in {folder} can be seen to be aligned. {advice}")
    return [pair for pair, *_ in loaded]


def _agreement(first: Picture, second: Picture) -> tuple[float, float]:
    """Return how well the two fit as they lie, and at the best other shift."""
    step, reach = max(first.extent / CHECKED_SIDE_PX, 1), CHECKED_REACH_PX
    ours, theirs = first.shrunk(step), second.shrunk(step)
    side = max(ours.shape)
    margins = [(reach, reach + side - length) for length in ours.shape]
    ours, theirs = (np.pad(image, margins, constant_values=np.nan) for image in (ours, theirs))
    surface = correlating(orientation.describe)(ours, theirs, Tiling(np.array([[reach, reach]]), side, reach))[0]
    surface -= np.median(surface)
    surface /= 1.48 * np.median(np.abs(surface)) + 1e-9
    near = np.hypot(*(np.indices(surface.shape) - reach)) <= ALIGNED_PX
    return float(surface[near].max()), float(surface[~near].max())


def _and_others(names: Sequence[str], verb: str) -> str:
    return f", and {len(names) - 1} more {verb}" * (len(names) > 1)
