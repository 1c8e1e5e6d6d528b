"""Names a piece of work by everything that it is given, so that an earlier result is found only if it still holds."""

import pickle
from collections.abc import Callable
from concurrent.futures import Executor
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from xxhash import xxh3_128, xxh3_128_digest

from aerloom.errors import InputError
from aerloom.kept import Kept

READ_BYTES = 2**20


def file_digest(path: Path) -> bytes:
    digest = xxh3_128()
    try:
        with path.open("rb", buffering=0) as file:
            while part := file.read(READ_BYTES):
                digest.update(part)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from error
    return digest.digest()


@cache
def program_digest() -> bytes:
    """Differs between any two versions of Aerloom, released or not."""
    root = Path(__file__).parents[1]
    paths = sorted(path for path in root.rglob("*") if path.suffix in (".py", ".onnx"))
    return xxh3_128_digest(b"".join(xxh3_128_digest(path.read_bytes()) for path in paths))


def fingerprint(value: object, digest_of: Callable[[Path], bytes]) -> bytes:
    """A path counts by its file's name and content, and an object with an `identity` by that alone."""
    return _Fingerprinter(digest_of).of((program_digest(), np.__version__, cv2.__version__, value))


class _Fingerprinter(pickle.Pickler):
    def __init__(self, digest_of: Callable[[Path], bytes]) -> None:
        self._digest, self._digest_of = xxh3_128(), digest_of
        super().__init__(self, 5)
        self.fast = True  # or it would matter whether two equal things are one object

    def write(self, data: Any) -> None:
        self._digest.update(data)

    def of(self, value: object) -> bytes:
        self.dump(value)
        return self._digest.digest()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            return NotImplemented
        if isinstance(value, Kept):
            return tuple, (value.place or [value.held],)
        if isinstance(value, np.ndarray):
            return tuple, (value.dtype.str, value.shape, xxh3_128_digest(value.tobytes()))
        if isinstance(value, Path):
            return tuple, (value.name, self._digest_of(value))
        if isinstance(value, Executor):
            return tuple, ()
        if hasattr(value, "identity"):
            return type(value), (value.identity,)
        if fields := getattr(value, "__dataclass_fields__", None):  # without what it has cached
            return type(value), tuple([getattr(value, name) for name in fields])
        return NotImplemented
