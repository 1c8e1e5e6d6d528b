"""A mosaic's options as they were given."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pyproj import CRS

from aerloom.mosaicking.methods import Methods
from aerloom.mosaicking.networks import Networks
from aerloom.mosaicking.reflectance import Reflectances
from aerloom.mosaicking.semantics import ROLES
from aerloom.runtime.cluster import Scheduler

PathLike = str | os.PathLike[str]
Words = str | Sequence[str]


@dataclass(frozen=True)
class Options:
    """See `mosaic`."""

    gsd: float | None = None
    crs: str | int | CRS | None = None
    compress: str | None = None
    gcp: PathLike | None = None
    checkpoints: Words = ()
    geo: PathLike | Iterable[PathLike] | None = None
    basemap: PathLike | None = None
    surface: str | None = None
    dsm: PathLike | None = None
    sensor: str | None = None
    band_names: Words = ()
    index: Words = ()
    panel: PathLike | None = None
    panel_reflectance: Reflectances | None = None
    boundary: PathLike | None = None
    masks: PathLike | None = None
    geojson: bool = False
    overwrite: bool = False
    enhance: str | None = None
    features: str | None = None
    estimator: str | None = None
    warp: str | None = None
    colour: str | None = None
    seam: str | None = None
    blend: str | None = None
    matcher: str | None = None
    weights: PathLike | Iterable[PathLike] = ()
    segment: PathLike | None = None
    remove: Words = ()
    ignore: Words = ()
    protect: Words = ()
    keep: Words = ()
    work: PathLike | None = None
    keep_work: bool = False
    scheduler: Scheduler = None

    @cached_property
    def networks(self) -> Networks:
        return Networks.of(as_paths(self.weights), {role: words_of(getattr(self, role)) for role in ROLES})

    @cached_property
    def methods(self) -> Methods:
        return Methods.named_in(self, self.networks)


def as_paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def words_of(given: Words) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    return [word.strip() for text in texts for word in re.split("[,;]", text) if word.strip()]
