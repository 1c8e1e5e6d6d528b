"""Assembles compressed tiles, which may arrive in any order, into a Cloud-Optimized GeoTIFF.

GDAL's COG driver needs the whole raster first and then takes ten times as long as the compression itself.
The layout here is that driver's: directories first, then the levels from the smallest, each tile followed by
its mask. Tiles that hold nothing are left out.
"""

import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import TiffImagePlugin as Tag

from aerloom.arrays import Array
from aerloom.formats.tiff import COLOUR_MAP, SOFTWARE, Tags, TiffFlavour, longs, shorts
from aerloom.formats.tile_codecs import TIFF_CODES, TileCodec

TILE_PX = 512
CLASSIC_TIFF_BYTES = 2**32 - 2**27
_NEW_SUBFILE_TYPE, _OVERVIEW, _MASK = 254, 1, 4
_LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)


class CogWriter:
    def __init__(self, shape: tuple[int, int], tags: Tags, codec: TileCodec, spool: IO[bytes]) -> None:
        """`spool` is an empty scratch file, where the tiles wait until all their sizes are known."""
        self.codec = codec
        self.shapes = [shape]
        while max(self.shapes[-1]) > TILE_PX:
            self.shapes.append(((self.shapes[-1][0] + 1) // 2, (self.shapes[-1][1] + 1) // 2))
        self._descriptive = tags
        self._spool = spool
        self._masked = codec.nodata is None  # a mask would override the nodata value, which is per band
        # By (-level, row, column), which sorts into the file's order: the spool offset and the sizes.
        self._tiles: dict[tuple[int, int, int], tuple[int, ...]] = {}

    def add(self, level: int, column: int, row: int, pixels: bytes, mask: bytes) -> None:
        planes = (pixels, mask) if self._masked else (pixels,)
        self._tiles[-level, row, column] = self._spool.tell(), *map(len, planes)
        for data in planes:
            self._spool.writelines([struct.pack("<I", len(data)), data, data[-4:]])

    def write(self, file: IO[bytes]) -> None:
        flavour = TiffFlavour(big=self._spool.tell() > CLASSIC_TIFF_BYTES)
        layout = _LAYOUT + b"MASK_INTERLEAVED_WITH_IMAGERY=YES\n" * self._masked
        preamble = b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n" % len(layout) + layout
        start = len(flavour.header(0)) + len(preamble) + len(preamble) % 2
        tiles_start = start + len(flavour.directories(self._directories(flavour, 0), start))
        file.write((flavour.header(start) + preamble).ljust(start, b"\0"))
        file.write(flavour.directories(self._directories(flavour, tiles_start), start))
        for _, (offset, *sizes) in sorted(self._tiles.items()):
            self._spool.seek(offset)
            file.write(self._spool.read(sum(sizes) + 8 * len(sizes)))

    def _directories(self, flavour: TiffFlavour, position: int) -> list[Tags]:
        counts = [(2, -(-height // TILE_PX), -(-width // TILE_PX)) for height, width in self.shapes]
        offsets = [np.zeros(count, flavour.offset_type) for count in counts]
        lengths = [np.zeros(count, "<u4") for count in counts]
        for (negative_level, row, column), (_, *sizes) in sorted(self._tiles.items()):
            for plane, size in enumerate(sizes):
                offsets[-negative_level][plane, row, column] = position + 4
                lengths[-negative_level][plane, row, column] = size
                position += size + 8
        images, masks = (
            [
                self._tags(level, is_mask, offsets[level][is_mask], lengths[level][is_mask])
                for level in range(len(counts))
            ]
            for is_mask in (0, 1)
        )
        if COLOUR_MAP in self._descriptive:
            palette = {Tag.PHOTOMETRIC_INTERPRETATION: shorts(3), COLOUR_MAP: self._descriptive[COLOUR_MAP]}
            images = [image | palette for image in images]
        masks = masks if self._masked else []
        return [images[0] | self._descriptive | {Tag.SOFTWARE: SOFTWARE}, *masks[:1], *images[1:], *masks[1:]]

    def _tags(self, level: int, is_mask: int, offsets: Array, lengths: Array) -> Tags:
        return {
            _NEW_SUBFILE_TYPE: longs(_OVERVIEW * (level > 0) + _MASK * is_mask),
            Tag.IMAGEWIDTH: longs(self.shapes[level][1]),
            Tag.IMAGELENGTH: longs(self.shapes[level][0]),
            Tag.PLANAR_CONFIGURATION: shorts(1),
            Tag.TILEWIDTH: shorts(TILE_PX),
            Tag.TILELENGTH: shorts(TILE_PX),
            Tag.TILEOFFSETS: offsets,
            Tag.TILEBYTECOUNTS: lengths,
            **(_mask_tags() if is_mask else _pixel_tags(self.codec)),
        }


@contextmanager
def cog_file(path: Path, shape: tuple[int, int], tags: Tags, codec: TileCodec) -> Iterator[CogWriter]:
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        writer = CogWriter(shape, tags, codec, spool)
        yield writer
        with path.open("wb") as file:
            writer.write(file)


def _mask_tags() -> Tags:
    return {
        Tag.BITSPERSAMPLE: shorts(1),
        Tag.SAMPLESPERPIXEL: shorts(1),
        Tag.COMPRESSION: shorts(TIFF_CODES["deflate"]),
        Tag.PHOTOMETRIC_INTERPRETATION: shorts(4),  # transparency mask
    }


def _pixel_tags(codec: TileCodec) -> Tags:
    dtype, grey, rgb, ycbcr = np.dtype(codec.dtype), 1, 2, 6
    colours = grey if codec.bands != 3 else ycbcr if codec.name == "jpeg" else rgb
    tags: Tags = {
        Tag.BITSPERSAMPLE: shorts(*[8 * dtype.itemsize] * codec.bands),
        Tag.SAMPLESPERPIXEL: shorts(codec.bands),
        Tag.SAMPLEFORMAT: shorts(*[" uif".index(dtype.kind)] * codec.bands),
        Tag.COMPRESSION: shorts(TIFF_CODES[codec.name]),
        Tag.PHOTOMETRIC_INTERPRETATION: shorts(colours),
    }
    if codec.predictor > 1:
        tags[Tag.PREDICTOR] = shorts(codec.predictor)
    if colours == ycbcr:
        tags[Tag.YCBCRSUBSAMPLING] = shorts(2, 2)
    if colours == grey and codec.bands > 1:
        tags[Tag.EXTRASAMPLES] = shorts(*[0] * (codec.bands - 1))
    return tags
