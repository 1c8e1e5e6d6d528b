"""The bytes of little-endian TIFF and BigTIFF directories."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import rasterio
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from pyproj import CRS

from aerloom.arrays import Array
from aerloom.errors import InputError

Tags = dict[int, Array | str]

SOFTWARE = "Aerloom"
GEO_KEYS = 34735
_TYPE_CODES = {"uint16": 3, "uint32": 4, "float64": 12, "uint64": 16}
_GEO_TAG_TYPES = {33550: "<f8", 33922: "<f8", 34264: "<f8", GEO_KEYS: "<u2", 34736: "<f8", 34737: None}


def shorts(*values: int) -> Array:
    return np.array(values, "<u2")


def longs(*values: int) -> Array:
    return np.array(values, "<u4")


@dataclass(frozen=True)
class TiffFlavour:
    big: bool

    @property
    def offset_type(self) -> str:
        return "<u8" if self.big else "<u4"

    def header(self, first_directory: int) -> bytes:
        return b"II" + (
            struct.pack("<HHHQ", 43, 8, 0, first_directory) if self.big else struct.pack("<HI", 42, first_directory)
        )

    def directories(self, all_tags: Sequence[Tags], start: int) -> bytes:
        """Chain the directories from offset `start`. Long values follow them all, so one read finds every level."""
        count, word = ("<Q", "Q") if self.big else ("<H", "I")
        inline = struct.calcsize(word)
        sizes = [struct.calcsize(count) + len(tags) * (4 + 2 * inline) + inline for tags in all_tags]
        table, values = bytearray(), bytearray()
        for number, tags in enumerate(all_tags, 1):
            table += struct.pack(count, len(tags))
            for tag, value in sorted(tags.items()):
                data = value.encode() + b"\0" if isinstance(value, str) else value.tobytes()
                kind, length = (
                    (2, len(data)) if isinstance(value, str) else (_TYPE_CODES[value.dtype.name], value.size)
                )
                table += struct.pack(f"<HH{word}", tag, kind, length)
                if len(data) <= inline:
                    table += data.ljust(inline, b"\0")
                else:
                    table += struct.pack(f"<{word}", start + sum(sizes) + len(values))
                    values += data + b"\0" * (len(data) % 2)
            table += struct.pack(f"<{word}", start + sum(sizes[:number]) if number < len(sizes) else 0)
        return bytes(table + values)


def geo_tags(crs: CRS, transform: Sequence[float]) -> Tags:
    """Return the GeoTIFF tags that GDAL writes for this georeference."""
    place = {"crs": crs.to_wkt(), "transform": rasterio.Affine(*transform), "endianness": "little"}
    with rasterio.Env(GDAL_PAM_ENABLED=False), rasterio.MemoryFile() as memory:
        memory.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8", **place).close()
        directory = ImageFileDirectory_v2(memory.read(8))
        memory.seek(directory.next)
        directory.load(memory)
    if GEO_KEYS not in directory:
        raise InputError(f"A GeoTIFF cannot name the coordinate system {crs.name}; choose another --crs.")
    present = {tag: kind for tag, kind in _GEO_TAG_TYPES.items() if tag in directory}
    return {
        tag: np.array(directory[tag], kind) if kind else directory[tag].encode("latin-1").decode()
        for tag, kind in present.items()
    }
