"""Keeps results in a folder: for the later stages, for other machines, and for the next run.

Each process appends to a file of its own, so none can spoil another's. A record has a key, a length and a checksum,
and a file is believed up to its first broken record. The `Kept` parts of a result are records that come before it.
"""

import io
import os
import pickle
import secrets
import struct
import sys
import threading
from collections import Counter, OrderedDict, deque
from dataclasses import is_dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any
from weakref import WeakValueDictionary

from xxhash import xxh3_64

from aerloom.errors import ResourceError
from aerloom.kept import Kept, Place
from aerloom.runtime.fingerprints import file_digest, fingerprint
from aerloom.runtime.outputs import explained

CACHE_BYTES = 96_000_000
HEADER = struct.Struct("<16sQQ")
NO_KEY = bytes(16)
# Beside dataclasses, all that a record may name. None of them runs what it is given.
_PLAIN = {
    ("aerloom.kept", "Kept"),
    ("builtins", "complex"),
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
}


class Store:
    def __init__(self, folder: Path, run: str | None = None) -> None:
        self.folder, self._run = folder.absolute(), run or secrets.token_hex(8)
        self.earlier: dict[bytes, Place] = {}
        self.digests: dict[Path, bytes] = {}
        self.reused = Counter[str]()  # how many pieces of each stage were earlier runs'
        self._name = f"{secrets.token_hex(8)}.results"
        self._file: IO[bytes] | None = None
        self._cached: OrderedDict[Place, Any] = OrderedDict()
        self._cached_bytes = 0
        self._writing, self._caching = threading.Lock(), threading.Lock()
        _OPEN[self._run, os.getpid()] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _joined, (str(self.folder), self._run)

    def find_earlier(self) -> None:
        for path in sorted(self.folder.glob("*.results")):
            with explained(path), path.open("rb") as file:
                length = os.fstat(file.fileno()).st_size
                while len(header := file.read(HEADER.size)) == HEADER.size:
                    key, size, checksum = HEADER.unpack(header)
                    start = file.tell()
                    if size > length - start or _checksum(key, [file.read(size)]) != checksum:
                        break
                    if key != NO_KEY:
                        self.earlier.setdefault(key, (path.name, start, size))

    def reuse(self, key: bytes, stage: str) -> Any:
        with self._caching:
            self.reused[stage] += 1
        return self.load(self.earlier[key])

    def key_of(self, *parts: object) -> bytes:
        return fingerprint(parts, self.digest_of)

    def digest_of(self, path: Path) -> bytes:
        if path not in self.digests:
            self.digests[path] = file_digest(path)
        return self.digests[path]

    def write(self, value: object, key: bytes = NO_KEY) -> Place:
        """The value's `Kept` parts let go of theirs."""
        parts: list[Any] = []
        _Writer(SimpleNamespace(write=parts.append), self).dump(value)  # which copies no array
        parts = [part.raw() if isinstance(part, pickle.PickleBuffer) else part for part in parts]
        size = sum(map(len, parts))
        record = b"".join([HEADER.pack(key, size, _checksum(key, parts)), *parts])
        with self._writing, explained(self.folder):
            self._file = self._file or (self.folder / self._name).open("ab", buffering=0)
            start, rest = self._file.tell(), memoryview(record)
            while rest:
                rest = rest[self._file.write(rest) :]
        return self._name, start + HEADER.size, size

    def put_away[Value](self, value: Value) -> Kept[Value]:
        """For what is not needed again soon."""
        return Kept(None, self, self.write(value))  # type: ignore[arg-type]

    def take(self, kept: Kept[Any]) -> None:
        place = self.write(kept.held)
        self._remember(place, kept.held)
        kept.shelf, kept.place = self, place
        kept.held = None

    def read(self, place: Place) -> Any:
        with self._caching:
            if place in self._cached:
                self._cached.move_to_end(place)
                return self._cached[place]
        self._remember(place, value := self.load(place))
        return value

    def load(self, place: Place) -> Any:
        name, start, size = place
        try:
            with (self.folder / name).open("rb") as file:
                file.seek(start)
                return _Reader(io.BytesIO(file.read(size)), self).load()
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise ResourceError(f"The work in {self.folder} was changed or removed during the run.") from error

    def flush(self) -> None:
        """Other machines see what was written only once its file is closed."""
        with self._writing, explained(self.folder):
            file, self._file = self._file, None
            if file:
                file.close()

    def _remember(self, place: Place, value: object) -> None:
        with self._caching:
            self._cached_bytes += 0 if place in self._cached else place[2]
            self._cached[place] = value
            while self._cached_bytes > CACHE_BYTES:
                self._cached_bytes -= self._cached.popitem(last=False)[0][2]


_OPEN: WeakValueDictionary[tuple[str, int], Store] = WeakValueDictionary()
_SERVED: deque[Store] = deque(maxlen=2)  # a worker's, which would otherwise be forgotten after each task
_JOINING = threading.Lock()


def _joined(folder: str, run: str) -> Store:
    """Return this process's store of a run."""
    with _JOINING:
        if (store := _OPEN.get((run, os.getpid()))) is None:
            _SERVED.append(store := Store(Path(folder), run))
        return store


def _checksum(key: bytes, parts: list[bytes]) -> int:
    digest = xxh3_64(key)
    for part in parts:
        digest.update(part)
    return digest.intdigest()


class _Writer(pickle.Pickler):
    def __init__(self, file: Any, store: Store) -> None:
        super().__init__(file, 5)
        self._store = store

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Kept) and not value.place:
            self._store.take(value)
        return (Store, ()) if isinstance(value, Store) else NotImplemented


class _Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], store: Store) -> None:
        super().__init__(file)
        self._store = store

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, "Store"):
            return lambda store=self._store: store
        if (module, name) in _PLAIN:
            return super().find_class(module, name)
        if (
            module in sys.modules
            and module.startswith("aerloom.")
            and is_dataclass(kind := vars(sys.modules[module]).get(name))
        ):
            return kind
        raise pickle.UnpicklingError(f"{module}.{name} is no kind of result")
