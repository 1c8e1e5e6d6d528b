"""Rasters through GDAL."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rasterio
from rasterio.enums import ColorInterp
from rasterio.errors import NotGeoreferencedWarning

_WARNING_FILTERS = threading.Lock()  # all threads share them


@contextmanager
def open_raster(path: Path) -> Iterator[tuple[Any, list[int]]]:
    """Open a raster for its pixels alone. Yields the rasterio dataset and its bands other than alpha."""
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        raster = rasterio.open(path)
    with raster:
        meanings = zip(raster.indexes, raster.colorinterp, strict=True)
        yield raster, [index for index, meaning in meanings if meaning != ColorInterp.alpha]
