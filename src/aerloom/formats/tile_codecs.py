"""Compresses single TIFF tiles."""

import zlib
from dataclasses import dataclass

import numpy as np
import simplejpeg
from rasterio import Affine, MemoryFile

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.runtime.names import one_of

JPEG_QUALITY = 90
TIFF_CODES = {"jpeg": 7, "deflate": 8, "lzw": 5, "zstd": 50000, "none": 1}


@dataclass(frozen=True)
class TileCodec:
    name: str
    bands: int
    dtype: str
    nodata: float | None = None  # without one, a mask marks the gaps
    nearest: bool = False  # the pixels are classes, which must never be mixed

    @classmethod
    def choose(
        cls, name: str | None, bands: int, dtype: str, nodata: float | None = None, nearest: bool = False
    ) -> TileCodec:
        """Without a name: JPEG for 8-bit colour, and no loss for anything that may be a measurement."""
        name = one_of("compress", name or ("jpeg" if (bands, dtype) == (3, "uint8") else "deflate"), TIFF_CODES)
        if name == "jpeg" and (dtype != "uint8" or bands not in (1, 3)):
            raise InputError(f"JPEG cannot hold {bands}-band {dtype} pixels; leave out --compress.")
        if name == "jpeg" and nearest:
            raise InputError("JPEG would change the values of classes; leave out --compress.")
        return cls(name, bands, dtype, None if name == "jpeg" else nodata, nearest)

    @property
    def predictor(self) -> int:
        return 1 if self.name in ("jpeg", "none") else 3 if np.dtype(self.dtype).kind == "f" else 2

    @property
    def least_bytes_per_pixel(self) -> float:
        """What even smooth ground needs; for refusing a map that surely cannot fit on the disk."""
        return self.bands * {"jpeg": 0.02, "none": np.dtype(self.dtype).itemsize}.get(self.name, 0.2)

    def encode(self, pixels: Array) -> bytes:
        if self.name == "jpeg":
            space, subsampling = ("RGB", "420") if self.bands == 3 else ("GRAY", "Gray")
            return simplejpeg.encode_jpeg(pixels, JPEG_QUALITY, space, subsampling, fastdct=False)
        # GDAL has the lossless codecs and predictors: let it write a file of one tile, and take that tile.
        side = len(pixels)
        layout = {"width": side, "height": side, "tiled": True, "blockxsize": side, "blockysize": side}
        codec = {"compress": self.name, "predictor": self.predictor, "zlevel": 1, "zstd_level": 1}
        kind = {"count": self.bands, "dtype": self.dtype, "transform": Affine.scale(2), "endianness": "little"}
        with MemoryFile() as memory:
            with memory.open(driver="GTiff", **layout, **codec, **kind) as file:
                file.write(np.moveaxis(pixels, 2, 0))
            with memory.open() as file:
                start, size = (
                    int(file.get_tag_item(f"BLOCK_{what}_0_0", "TIFF", 1)) for what in ("OFFSET", "SIZE")
                )
            return bytes(memory.getbuffer()[start : start + size])


def encode_mask(valid: Array) -> bytes:
    return zlib.compress(np.packbits(valid).tobytes(), 1)
