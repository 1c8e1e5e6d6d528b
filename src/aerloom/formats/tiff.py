"""The bytes of little-endian TIFF and BigTIFF directories."""

import io
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import rasterio
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.rasters import Raster, open_dataset
from aerloom.geometry.grid import MapGrid

Tags = dict[int, Array | str]

SOFTWARE = "Aerloom"
GEO_KEYS = 34735
_TYPE_CODES = {"uint16": 3, "uint32": 4, "float64": 12, "uint64": 16}
COLOUR_MAP = 320
_DESCRIPTIVE_TAG_TYPES = {
    **dict.fromkeys([33550, 33922, 34264, 34736, 50844], "<f8"),  # the georeference's numbers, and RPCs
    **dict.fromkeys([GEO_KEYS, COLOUR_MAP], "<u2"),
    # Text: the CRS's names, GDAL's metadata and nodata, and the name, description, date, artist and copyright.
    **dict.fromkeys([34737, 42112, 42113, 269, 270, 306, 315, 33432]),
}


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


def map_tags(grid: MapGrid, bands: int = 1, names: Sequence[str] = (), unit: str = "", **notes: str) -> Tags:
    def describe(example: Any) -> None:
        example.update_tags(**notes)
        example.descriptions, example.units = names or [None] * bands, [unit] * bands

    place = {"crs": grid.crs.to_wkt(), "transform": rasterio.Affine(*grid.transform)} if grid.crs else {}
    tags = _written_tags({"count": bands, "dtype": "uint8", **place}, describe)
    if grid.crs and GEO_KEYS not in tags:
        raise InputError(f"A GeoTIFF cannot name the coordinate system {grid.crs.name}; choose another --crs.")
    return tags


def descriptive_tags(place: dict[str, Any], like: Raster | None = None) -> Tags:
    """Return the tags that GDAL writes for a georeference, and for the nodata, names and tags of `like`."""
    kind = (
        {"count": len(like.bands), "dtype": like.dtype, "nodata": like.nodata}
        if like
        else {"count": 1, "dtype": "uint8"}
    )
    return _written_tags(kind | place, lambda example: _copy_descriptions(like, example) if like else None)


def _written_tags(profile: dict[str, Any], describe: Callable[[Any], object]) -> Tags:
    with rasterio.Env(GDAL_PAM_ENABLED=False), rasterio.MemoryFile() as memory:
        options = {"driver": "GTiff", "width": 1, "height": 1, "endianness": "little", "photometric": "minisblack"}
        with open_dataset(memory.name, "w", **options, **profile) as example:
            describe(example)
        file = io.BytesIO(memory.read())
    directory = ImageFileDirectory_v2(file.read(8))
    file.seek(directory.next)
    directory.load(file)
    present = {tag: kind for tag, kind in _DESCRIPTIVE_TAG_TYPES.items() if tag in directory}
    return {
        tag: np.array(directory[tag], kind) if kind else directory[tag].encode("latin-1").decode(errors="replace")
        for tag, kind in present.items()
    }


def _copy_descriptions(raster: Raster, target: Any) -> None:
    source, kept = raster.dataset, [band - 1 for band in raster.bands]
    target.update_tags(**_still_true(source.tags()))
    for name in ("descriptions", "units", "scales", "offsets", "colorinterp"):
        setattr(target, name, [getattr(source, name)[band] for band in kept])
    for number, band in enumerate(raster.bands, 1):
        target.update_tags(number, **_still_true(source.tags(band)))
        if palette := raster.palette(band):
            target.write_colormap(number, palette)


def _still_true(tags: dict[str, str]) -> dict[str, str]:
    """Leave out what describes the old pixels' grid, values or position."""
    outdated = ("STATISTICS_", "AREA_OR_POINT", "EXIF_GPS", "TIFFTAG_XRES", "TIFFTAG_YRES", "TIFFTAG_RESOLUTION")
    return {
        name: text for name, text in tags.items() if not name.startswith(outdated) and name not in ("bidx", "ns")
    }
