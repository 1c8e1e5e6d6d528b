"""Keeps a live map's key frames and poses on disk as they come, so that a crash or a power cut loses none."""

import json
import os
from pathlib import Path

from aerloom.errors import InputError
from aerloom.formats.tagging import write_key_frame
from aerloom.mosaicking.key_frames import Frame
from aerloom.reporting.records import Record
from aerloom.runtime.outputs import explained, require_folder, written_together

FORMAT = 1
FINISHED = json.dumps({"finished": True})


class Store:
    def __init__(self, output: Path, overwrite: bool, resume: bool) -> None:
        self.folder = output.with_suffix(".frames")
        self._log = self.folder / "poses.jsonl"
        self._is_open, self._count = False, 0
        self._is_outdated = self._log.exists() and not resume
        if self._is_outdated and not (
            overwrite and self._log.read_text("ascii", "replace").endswith(f"{FINISHED}\n")
        ):
            raise InputError(
                f"{self.folder} holds an earlier flight; add --resume to go on with it, or finish it with "
                "`aerloom mosaic` and then move that folder away."
            )

    @property
    def earlier(self) -> list[Path]:
        """The key frames of the flight that is being resumed."""
        return [] if self._is_outdated else self._frames()

    def save(self, frame: Frame) -> Path:
        self._open()
        self._count += 1
        path = self.folder / f"frame_{self._count:06d}.jpg"
        with written_together([path]) as (draft,):
            write_key_frame(draft, frame.pixels, frame.tags)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        return path

    def note(self, *entries: Record) -> None:
        self._open()
        with explained(self._log), self._log.open("a", encoding="ascii") as file:
            file.writelines(f"{json.dumps(entry)}\n" for entry in entries)
            file.flush()
            os.fsync(file.fileno())

    def _frames(self) -> list[Path]:
        return sorted(self.folder.glob("frame_[0-9][0-9][0-9][0-9][0-9][0-9].jpg"))

    def _open(self) -> None:
        """An earlier flight is replaced only once this one has something to keep."""
        if self._is_open:
            return
        require_folder(self.folder)
        self._is_open = True
        for path in [*self._frames(), self._log] if self._is_outdated else ():
            path.unlink()
        self._count = max((int(path.stem[-6:]) for path in self._frames()), default=0)
        self.note({"format": FORMAT, "job": "live"})
