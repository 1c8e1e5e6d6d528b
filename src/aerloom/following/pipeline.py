"""The track job: a video in, a row per frame out."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import aerloom
from aerloom.errors import InputError
from aerloom.following.preview import annotated
from aerloom.formats.boxes import HEADER, box_row
from aerloom.formats.video import VideoFile, VideoSource, open_video
from aerloom.landing.pad_tracker import PadTracker
from aerloom.reporting.records import Record
from aerloom.runtime.libraries import lean_libraries
from aerloom.runtime.outputs import growing_log, require_no_input, require_writable
from aerloom.runtime.workers import Progress
from aerloom.tracking.tracker import Tracker

FORMAT = 1
STATES = ("tracking", "uncertain", "absent")


@dataclass(frozen=True)
class Track:
    path: Path
    record: Record

    def summary(self) -> str:
        counts = ", ".join(f"{count} {state}" for state, count in self.record["counts"].items())
        return f"Wrote {self.record['frames']} frames to {self.path}: {counts}."


def track(
    video: VideoSource,
    output: str | os.PathLike[str],
    *,
    box: Sequence[float] | None = None,
    pad: str | os.PathLike[str] | None = None,
    core: str = "kcf",
    weights: str | os.PathLike[str] | None = None,
    preview: str | os.PathLike[str] | None = None,
    fps: float | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Track:
    """Follow a target through a video, and write its box, a confidence and a state for each frame as CSV.

    Args:
        video: A file, a folder of frames, a camera's number or a stream's address.
        box: The target in the first frame; `core` and `weights` are also as for `Tracker`.
        pad: Instead of a box, a landing pad to find and follow, as for `find_pad`.
        preview: A video to write, with the boxes drawn in.
        fps: The rate of a folder's frames.

    Raises:
        InputError: An input cannot be used, or the video breaks off. The rows so far are kept, as they are on Ctrl-C.
    """
    if (box is None) == (pad is None):
        raise InputError("Say what to track in one way: --box X,Y,W,H or --pad PAD.")
    if pad is not None and (core != "kcf" or weights is not None):
        raise InputError("--core and --weights are for --box; a pad is followed by its own edges.")
    started, counts = time.perf_counter(), Counter[str]()
    paths = [Path(path) for path in (output, preview) if path is not None]
    with lean_libraries(), open_video(video, fps) as source, ExitStack() as outputs:
        require_no_input(paths, source.files)
        require_writable(paths, overwrite)
        film = outputs.enter_context(closing(VideoFile(paths[1], source.fps))) if preview else None
        first = next(source.frames)
        tracker: Tracker | PadTracker
        if pad is None:
            tracker = Tracker(first.pixels, () if box is None else box, core=core, weights=weights)
        else:
            (tracker := PadTracker(pad, fps=source.fps)).update(first.pixels)
        write_line = outputs.enter_context(growing_log(paths[0]))
        write_line(HEADER)
        try:
            for number, (pixels, time_s) in enumerate(chain([first], source.frames)):
                found = tracker.update(pixels) if number else tracker.box
                write_line(box_row(number, time_s, found, tracker.confidence, tracker.state))
                counts[tracker.state] += 1
                if film:
                    film.write(annotated(tracker.picture, found, tracker.state, tracker.confidence))
                if progress:
                    progress("Tracking", number + 1, source.count or 0)
        except InputError as error:
            raise InputError(f"{error} The {counts.total()} rows so far are in {paths[0]}.") from error
        except KeyboardInterrupt:
            if source.count:  # a camera has no other end
                raise
    record = {
        "format": FORMAT,
        "job": "track",
        "aerloom": aerloom.__version__,
        "seconds": round(time.perf_counter() - started, 2),
        "video": source.name,
        "frames": counts.total(),
        "counts": {state: counts[state] for state in STATES},
    }
    return Track(paths[0], record)
