"""Rasters through GDAL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def open_raster(path: Path) -> Iterator[tuple[Any, list[int]]]:
    """Open a raster for its pixels alone. Yields the rasterio dataset and its bands other than alpha."""
    import rasterio
    from rasterio.enums import ColorInterp

    with rasterio.open(path) as raster:
        meanings = zip(raster.indexes, raster.colorinterp, strict=True)
        yield raster, [index for index, meaning in meanings if meaning != ColorInterp.alpha]
