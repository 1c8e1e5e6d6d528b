"""Rasters through GDAL: any file that it opens, or an array."""

import os
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.geometry.windows import Window
from aerloom.runtime.limits import MAX_BANDS

RasterLike = str | os.PathLike[str] | Array

CACHE_BYTES = 96_000_000
_WARNING_FILTERS = threading.Lock()  # all threads share them


class Raster:
    """An open raster that several threads may read. Its bands are those other than alpha."""

    def __init__(self, dataset: Any, name: str) -> None:
        self.dataset, self.name, self._lock = dataset, name, threading.Lock()
        if dataset.count > MAX_BANDS:
            with dataset:
                raise InputError(f"{name} has {dataset.count:,} bands, over the limit of {MAX_BANDS:,}.")
        meanings = zip(dataset.indexes, dataset.colorinterp, strict=True)
        self.bands: list[int] = [index for index, meaning in meanings if meaning != ColorInterp.alpha]
        self.window = Window(0, 0, dataset.width, dataset.height)
        self._masked = any(flags != [MaskFlags.all_valid] for flags in dataset.mask_flag_enums)

    def __enter__(self) -> Raster:
        return self

    def __exit__(self, *_: object) -> None:
        self.dataset.close()

    @property
    def dtype(self) -> str:
        """Complex pixels are read as their amplitude."""
        kinds = {self.dataset.dtypes[band - 1] for band in self.bands}
        return "float32" if any(kind.startswith("complex") for kind in kinds) else np.result_type(*kinds).name

    @property
    def nodata(self) -> float | None:
        """None for complex pixels too, since an amplitude cannot hold their value."""
        return None if self.dataset.dtypes[0].startswith("complex") else self.dataset.nodata

    def palette(self, band: int) -> dict[int, tuple[int, ...]] | None:
        return self.dataset.colormap(band) if self.dataset.colorinterp[band - 1] == ColorInterp.palette else None

    def read(
        self, window: Window, bands: Sequence[int], shape: tuple[int, int] | None = None, averaged: bool = False
    ) -> tuple[Array, Array]:
        """Return height x width x bands, and which of those values are valid. `shape` shrinks the window."""
        area = {"window": ((window.top, window.bottom), (window.left, window.right)), "out_shape": shape}
        area["resampling"] = Resampling.average if averaged else Resampling.nearest
        try:
            with self._lock:
                values = self.dataset.read(list(bands), **area)
                valid = (
                    self.dataset.read_masks(list(bands), **area) > 0
                    if self._masked
                    else np.ones(values.shape, bool)
                )
        except RasterioError as error:
            raise InputError(f"{self.name} is damaged or cut short.") from error
        if values.dtype.kind == "c":
            values = np.abs(values).astype(np.float32)
        if values.dtype.kind == "f":
            valid &= np.isfinite(values)
        return np.moveaxis(values, 0, 2), np.moveaxis(valid, 0, 2)


def small_cache() -> Any:
    """Return a context in which GDAL keeps few blocks; by default it fills a twentieth of the memory with them."""
    return rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES)


def open_dataset(path: Any, *arguments: Any, **options: Any) -> Any:
    """`rasterio.open`, without its warning about plain pictures."""
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(path, *arguments, **options)


def open_raster(source: RasterLike, role: str = "raster") -> Raster:
    """Arrays are height x width, or height x width x bands. NaN and a masked array's mask mark what is missing."""
    name = f"the {role} array" if isinstance(source, np.ndarray) else os.fspath(source)
    try:
        dataset = _from_array(source, name) if isinstance(source, np.ndarray) else open_dataset(source)
    except RasterioError as error:
        missing = "No such file" in str(error)
        raise InputError(
            f"There is no file named {name}." if missing else f"{name} is not a raster that GDAL can read."
        ) from error
    if not dataset.count:
        with dataset:
            raise InputError(f"{name} holds several rasters; name one, such as {''.join(dataset.subdatasets[:1])}.")
    return Raster(dataset, name)


def _from_array(array: Array, name: str) -> Any:
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "buifc":
        raise InputError(
            f"{name.capitalize()} must hold numbers, as height x width x bands, not {array.dtype} {array.shape}."
        )
    bands = np.moveaxis(np.atleast_3d(array), 2, 0)
    dtype = {"bool": "uint8", "float16": "float32"}.get(array.dtype.name, array.dtype.name)
    dataset = open_dataset("array", "w+", "MEM", bands.shape[2], bands.shape[1], len(bands), dtype=dtype)
    dataset.write(np.ma.getdata(bands).astype(dtype, copy=False))
    if np.ma.is_masked(bands):
        dataset.write_mask(~np.ma.getmaskarray(bands).any(axis=0))
    return dataset
