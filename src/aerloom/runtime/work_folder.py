"""The folder in which a long run keeps its work, so that it can go on after any interruption."""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from aerloom.errors import AerloomError, InputError, ResourceError
from aerloom.runtime.buckets import address_of, is_remote
from aerloom.runtime.inputs import WORK_MARK
from aerloom.runtime.outputs import explained, require_writable, written_together
from aerloom.runtime.store import Store

LOCK = "aerloom.lock"
SCRATCH, RESULTS, FRAMES, FETCHED, DELIVERED = "scratch", "results", "frames", "fetched", "delivered.json"
WORTH_KEEPING_S = 60  # of work before a refusal, which another option may put right


@dataclass(frozen=True)
class WorkFolder:
    folder: Path
    home: Path  # the same, unless the user chose that one; this one lies on the output's disk
    store: Store

    @property
    def scratch(self) -> Path:
        """Each run finds it empty."""
        return self.home / SCRATCH

    def require_writable(self, paths: Sequence[Path], overwrite: bool) -> None:
        """What an interrupted run had begun to deliver may be replaced."""
        noted = self._delivered()
        require_writable([path for path in paths if _stamp(path, path) not in noted], overwrite)

    @contextmanager
    def delivering(self, paths: Sequence[Path]) -> Iterator[list[Path]]:
        """As `written_together`."""
        with written_together(paths, self.scratch) as drafts:
            yield drafts
            with written_together([self.home / DELIVERED], self.scratch) as (note,):
                note.write_text(json.dumps([*self._delivered(), *map(_stamp, paths, drafts, strict=True)]))

    def _delivered(self) -> list[str]:
        try:
            return json.loads((self.home / DELIVERED).read_bytes())
        except OSError, ValueError:
            return []


@contextmanager
def work_folder(output: Path, chosen: Path | None, keep: bool) -> Iterator[WorkFolder]:
    """No other run can have this output or this folder meanwhile. The folder goes when it is of no more use."""
    beside = Path(output.name if is_remote(output) else output).with_suffix(".aerloom-work").absolute()
    if chosen and is_remote(chosen):
        raise InputError(f"--work must be a folder on a disk, unlike {address_of(chosen)}.")
    folder = chosen.absolute() if chosen else beside
    home = folder if is_remote(output) or folder.resolve() == beside.resolve() else beside
    if not is_remote(output):
        require_writable([output], overwrite=True)
    started, kept = time.monotonic(), set[Path]()
    with ExitStack() as stack:
        for own in dict.fromkeys([home, folder]):
            stack.enter_context(_held(own, output, kept))
        with explained(folder):
            shutil.rmtree(home / SCRATCH, ignore_errors=True)
            (home / SCRATCH).mkdir()
            stack.callback(shutil.rmtree, home / SCRATCH, ignore_errors=True)
            (folder / RESULTS).mkdir(exist_ok=True)
        stack.callback((store := Store(folder / RESULTS)).flush)
        store.find_earlier()
        kept.update([folder, home])
        note = f"The work so far is kept in {folder}; the next run goes on from it."
        try:
            yield WorkFolder(folder, home, store)
        except BaseException as error:
            is_refusal = isinstance(error, AerloomError) and not isinstance(error, ResourceError)
            is_worth = not is_refusal or time.monotonic() - started > WORTH_KEEPING_S
            has_work = any(next(folder.glob(f"{part}/*"), None) for part in (RESULTS, FETCHED))
            if not (has_work and (is_worth or keep or store.earlier)):
                kept.clear()
            elif is_worth and isinstance(error, AerloomError):
                raise type(error)(f"{error} {note}") from error
            elif is_worth:
                error.add_note(note)
            raise
        kept.intersection_update([folder] * keep)
        if home in kept:
            (home / DELIVERED).unlink(missing_ok=True)


@contextmanager
def _held(folder: Path, output: Path, kept: set[Path]) -> Iterator[None]:
    """Lock a folder, and remove it afterwards unless it is among the `kept` by then, as one with work is at first."""
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if (names := {path.name for path in folder.iterdir()} - {LOCK}) and WORK_MARK not in names:
            raise InputError(f"{folder} holds other files; give --work an empty folder, or one of an earlier run.")
        try:
            (lock := FileLock(folder / LOCK)).acquire(blocking=False)
            kept.update([folder] * bool(names))
        except Timeout as error:
            raise InputError(
                f"Another run is working in {folder}; wait for it, or choose another name than {address_of(output)}."
            ) from error
    try:
        with explained(folder):
            (folder / WORK_MARK).touch()
        yield
    finally:
        if folder not in kept:
            for part in (RESULTS, FRAMES, FETCHED):
                shutil.rmtree(folder / part, ignore_errors=True)
            for name in (DELIVERED, WORK_MARK, LOCK):
                with suppress(OSError):  # Windows removes the lock's file only as it lets go
                    (folder / name).unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()  # unless it is kept


def _stamp(path: Path, file: Path) -> str:
    """Tell a file apart in a way that moving it does not change. An object in a bucket goes by its name alone."""
    if is_remote(path) or not file.is_file():
        return str(path)
    return f"{path.absolute()} {(status := file.stat()).st_size} {status.st_mtime_ns}"
