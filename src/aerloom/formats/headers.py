"""Reads a photo's header with Pillow, up to the limit for tags."""

import io
import re
import struct
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from aerloom.errors import InputError
from aerloom.runtime.limits import MAX_TAG_BYTES

LEAST_BYTES_PER_READ = 256  # so that the number of tags is bounded too


class Metered:
    """A file that counts what is read, since any number of tags may point at the same bytes."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._left = file, MAX_TAG_BYTES
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int = MAX_TAG_BYTES + 1) -> bytes:
        data = self._file.read(size)
        self._left -= max(len(data), LEAST_BYTES_PER_READ)
        if self._left < 0:
            raise InputError(f"its tags are over the limit of {MAX_TAG_BYTES // 10**6} MB")
        return data


def tiff_tags(file: IO[bytes]) -> Image.Exif:
    metered: Any = Metered(file)
    (tags := Image.Exif()).load_from_fp(metered)
    return tags


class JpegHeader(JpegImageFile):
    def __init__(self, file: IO[bytes]) -> None:
        metered: Any = Metered(file)
        super().__init__(metered)

    def getexif(self) -> Image.Exif:
        """Pillow calls this itself as it opens the file. Tags that cannot be read count as none."""
        return self._tags

    @cached_property
    def _tags(self) -> Image.Exif:
        with suppress(SyntaxError, struct.error):
            return tiff_tags(io.BytesIO(re.sub(rb"\A(Exif\0\0)+", b"", self.info.get("exif", b""))))
        return Image.Exif()
