"""Reads a photo's header, up to the limit for tags."""

import io
import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Self

from PIL.ExifTags import IFD
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from aerloom.errors import InputError
from aerloom.runtime.limits import MAX_TAG_BYTES

LEAST_BYTES_PER_READ = 256  # so that the number of tags is bounded too
_APP0, _START_OF_SCAN, _FRAMES = 0xE0, 0xDA, set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_EXIF, _XMP = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0"

type Tags = dict[int, Any]
type Segments = list[tuple[str, bytes]]


class Metered:
    """A file that refuses to be read past the limit."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._left = file, MAX_TAG_BYTES
        self.seek, self.tell, self.fileno = file.seek, file.tell, file.fileno

    def read(self, size: int = MAX_TAG_BYTES + 1) -> bytes:
        data = self._file.read(size)
        self._left -= max(len(data), LEAST_BYTES_PER_READ)
        if self._left < 0:
            raise InputError(f"its tags are over the limit of {MAX_TAG_BYTES // 10**6} MB")
        return data


def tiff_tags(file: IO[bytes]) -> tuple[Tags, Tags]:
    """Return the image's tags together with its EXIF, and its GPS tags. One that is damaged counts as absent."""
    metered: Any = Metered(file)
    head = metered.read(16)
    head = head if b"+" in head[2:4] else head[:8]  # BigTIFF's is longer

    def directory(offset: object, group: int | None) -> Tags:
        found: Tags = {}
        if isinstance(offset, int) and offset > 0:
            metered.seek(offset)
            (tags := ImageFileDirectory_v2(head, group=group)).load(metered)
            for tag in tags:
                with suppress(LookupError):
                    found[tag] = value[0] if isinstance(value := tags[tag], tuple) and len(value) == 1 else value
        return found

    main = directory(ImageFileDirectory_v2(head).next, None)
    return main | directory(main.get(IFD.Exif), IFD.Exif), directory(main.get(IFD.GPSInfo), IFD.GPSInfo)


@dataclass(frozen=True)
class JpegHeader:
    width: int
    height: int
    bands: int
    segments: Segments

    @classmethod
    def read(cls, file: IO[bytes]) -> Self:
        """Pillow's own reader refuses a photo of over 179 megapixels, unless that is changed for the whole process."""
        metered, segments, frame = Metered(file), [], b""
        while (marker := _next_marker(metered)) != _START_OF_SCAN:
            data = metered.read(max(int.from_bytes(metered.read(2)) - 2, 0))
            segments += [(f"APP{marker - _APP0}", data)] if _APP0 <= marker < _APP0 + 16 else []
            frame = data if marker in _FRAMES else frame
        bits, height, width, bands = struct.unpack_from(">BHHB", frame)
        if bits != 8 or bands not in (1, 3, 4):
            raise InputError(f"a JPEG of {bands} bands of {bits} bits cannot be decoded")
        return cls(width, height, min(bands, 3), segments)

    @property
    def tags(self) -> tuple[Tags, Tags]:
        """Those that cannot be read count as none."""
        with suppress(SyntaxError, struct.error):
            return tiff_tags(io.BytesIO(b"".join(self._after(_EXIF)).removeprefix(_EXIF)))
        return {}, {}

    @property
    def xmp(self) -> bytes:
        return b"".join(self._after(_XMP)[-1:])

    def _after(self, start: bytes) -> list[bytes]:
        return [data[len(start) :] for name, data in self.segments if name == "APP1" and data.startswith(start)]


def _next_marker(file: Metered) -> int:
    """Pass over padding, and over the markers that have no data."""
    before = b""
    while byte := file.read(1):
        if before == b"\xff" and 0xC0 <= byte[0] < 0xFF and not 0xD0 <= byte[0] <= 0xD9:
            return byte[0]
        before = byte
    raise EOFError
