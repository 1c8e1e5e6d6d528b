"""Vegetation and water indices, from a map's named bands."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.bands import find_band
from aerloom.mosaicking.captures import Batch
from aerloom.mosaicking.reflectance import REFLECTANCE
from aerloom.runtime.names import one_of

Formula = Callable[..., Array]  # its parameters are named after the bands that it takes

FORMULAS: dict[str, Formula] = {
    "ndvi": lambda nir, red: (nir - red) / (nir + red),
    "gndvi": lambda nir, green: (nir - green) / (nir + green),
    "ndre": lambda nir, rededge: (nir - rededge) / (nir + rededge),
    "ndwi": lambda nir, green: (green - nir) / (green + nir),
    "lci": lambda nir, rededge, red: (nir - rededge) / (nir + red),
    "savi": lambda nir, red: 1.5 * (nir - red) / (nir + red + 0.5),
    "osavi": lambda nir, red: (nir - red) / (nir + red + 0.16),
    "msavi": lambda nir, red: nir + 0.5 - np.sqrt((nir + 0.5) ** 2 - 2 * (nir - red)),
    "evi": lambda nir, red, blue: 2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1),
    "vari": lambda red, green, blue: (green - red) / (green + red - blue),
    "gli": lambda red, green, blue: (2 * green - red - blue) / (2 * green + red + blue),
    "ngrdi": lambda red, green: (green - red) / (green + red),
}
NEED_REFLECTANCE = ("savi", "osavi", "msavi", "evi")  # the others are ratios, which any common factor leaves alone
COLOURS = ("red", "green", "blue")


@dataclass(frozen=True)
class Index:
    name: str
    batch: Batch
    bands: list[int]  # from 0, in the order of the formula's parameters

    def __call__(self, pixels: Array) -> Array:
        """Take (rows, columns, `bands`), and return values with NaN where they have no meaning."""
        with np.errstate(all="ignore"):
            values = FORMULAS[self.name](*np.moveaxis(np.maximum(pixels, 0, dtype=np.float32), 2, 0))
        return np.where(np.isfinite(values), values, np.float32(np.nan))


def choose_indices(names: Sequence[str], batches: list[Batch]) -> list[Index]:
    """Each comes from the last map that has its bands: the multispectral one before the visible one."""
    indices = []
    for name in dict.fromkeys(one_of("index", name, FORMULAS) for name in names):
        wanted = list(inspect.signature(FORMULAS[name]).parameters)
        offers = [Index(name, batch, bands) for batch in batches if (bands := _find(wanted, batch))]
        if not offers:
            have = ", ".join(name for batch in batches for name in _names(batch)[:12]) or "no names"
            raise InputError(
                f"--index {name} needs the bands {', '.join(wanted)}, and the photos' have {have}; "
                "name them with --band-names."
            )
        if name in NEED_REFLECTANCE and not (
            offers[-1].batch.is_calibrated and offers[-1].batch.unit in (REFLECTANCE, "")
        ):
            raise InputError(f"--index {name} needs true reflectance, which these photos do not give; add --panel.")
        indices.append(offers[-1])
    return indices


def _names(batch: Batch) -> tuple[str, ...]:
    return batch.band_names or (COLOURS if batch.bands == 3 else ())


def _find(wanted: list[str], batch: Batch) -> list[int]:
    found = [number for band in wanted if (number := find_band(band, _names(batch))) is not None]
    return found if len(found) == len(wanted) else []
