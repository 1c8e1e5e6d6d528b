"""Assembles compressed tiles into a Cloud-Optimized GeoTIFF.

GDAL's COG driver needs the whole raster first and then takes ten times as long as the compression itself.
The layout here is that driver's: directories first, then the levels from the smallest, each tile followed by
its mask. Tiles that hold nothing are left out.
"""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import TiffImagePlugin as Tag

from aerloom.formats.tiff import COLOUR_MAP, SOFTWARE, Tags, TiffFlavour, longs, shorts
from aerloom.formats.tile_codecs import TIFF_CODES, TileCodec
from aerloom.kept import Kept

TILE_PX = 512
CLASSIC_TIFF_BYTES = 2**32 - 2**27
_NEW_SUBFILE_TYPE, _OVERVIEW, _MASK = 254, 1, 4
_LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)


TilePlace = tuple[int, int, int]  # the level, column and row


@dataclass(frozen=True)
class StoredTile:
    sizes: tuple[int, ...]
    planes: Kept[tuple[bytes, bytes]]  # the compressed pixels and mask


def level_shapes(shape: tuple[int, int]) -> list[tuple[int, int]]:
    shapes = [shape]
    while max(shapes[-1]) > TILE_PX:
        shapes.append(((shapes[-1][0] + 1) // 2, (shapes[-1][1] + 1) // 2))
    return shapes


def write_cog(
    path: Path, shape: tuple[int, int], tags: Tags, codec: TileCodec, tiles: dict[TilePlace, StoredTile]
) -> None:
    planes = 2 if codec.nodata is None else 1  # a mask would override the nodata value, which is per band
    places = sorted(tiles, key=lambda place: (-place[0], place[2], place[1]))
    sizes = {place: tiles[place].sizes[:planes] for place in places}
    flavour = TiffFlavour(big=sum(sum(own) + 8 * planes for own in sizes.values()) > CLASSIC_TIFF_BYTES)
    layout = _LAYOUT + b"MASK_INTERLEAVED_WITH_IMAGERY=YES\n" * (planes - 1)
    preamble = b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n" % len(layout) + layout
    start = len(flavour.header(0)) + len(preamble) + len(preamble) % 2

    def directories(tiles_start: int) -> bytes:
        return flavour.directories(_directories(shape, tags, codec, sizes, flavour.offset_type, tiles_start), start)

    with path.open("wb", buffering=2**20) as file:
        file.write((flavour.header(start) + preamble).ljust(start, b"\0"))
        file.write(directories(start + len(directories(0))))
        for place in places:
            for data in tiles[place].planes.get()[:planes]:
                file.writelines([struct.pack("<I", len(data)), data, data[-4:]])


def _directories(
    shape: tuple[int, int],
    descriptive: Tags,
    codec: TileCodec,
    sizes: dict[TilePlace, tuple[int, ...]],
    offset_type: str,
    position: int,
) -> list[Tags]:
    shapes = level_shapes(shape)
    counts = [(2, -(-height // TILE_PX), -(-width // TILE_PX)) for height, width in shapes]
    offsets = [np.zeros(count, offset_type) for count in counts]
    lengths = [np.zeros(count, "<u4") for count in counts]
    for (level, column, row), own in sizes.items():
        for plane, size in enumerate(own):
            offsets[level][plane, row, column] = position + 4
            lengths[level][plane, row, column] = size
            position += size + 8

    def tags(level: int, is_mask: int) -> Tags:
        return {
            _NEW_SUBFILE_TYPE: longs(_OVERVIEW * (level > 0) + _MASK * is_mask),
            Tag.IMAGEWIDTH: longs(shapes[level][1]),
            Tag.IMAGELENGTH: longs(shapes[level][0]),
            Tag.PLANAR_CONFIGURATION: shorts(1),
            Tag.TILEWIDTH: shorts(TILE_PX),
            Tag.TILELENGTH: shorts(TILE_PX),
            Tag.TILEOFFSETS: offsets[level][is_mask],
            Tag.TILEBYTECOUNTS: lengths[level][is_mask],
            **(_mask_tags() if is_mask else _pixel_tags(codec)),
        }

    images, masks = ([tags(level, is_mask) for level in range(len(shapes))] for is_mask in (0, 1))
    if COLOUR_MAP in descriptive:
        palette = {Tag.PHOTOMETRIC_INTERPRETATION: shorts(3), COLOUR_MAP: descriptive[COLOUR_MAP]}
        images = [image | palette for image in images]
    masks = masks if codec.nodata is None else []
    return [images[0] | descriptive | {Tag.SOFTWARE: SOFTWARE}, *masks[:1], *images[1:], *masks[1:]]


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
