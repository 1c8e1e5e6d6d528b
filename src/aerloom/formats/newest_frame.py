"""Reads a camera in a thread and keeps only its newest frame, so that slow work never falls behind."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.video import Video, VideoFrame, VideoSource, open_video

REOPEN_S = 0.5
PACED_FRAMES, FASTEST_PACE = 10, 1.3  # this many in a row, at no more than this of the stated rate, are live


class Arrival(NamedTuple):
    pixels: Array
    time_s: float  # of `time.monotonic`


class NewestFrame:
    def __init__(self, source: VideoSource, size: tuple[int, int] | None) -> None:
        """Returns once the camera has given a frame. It is opened again whenever it drops out after that."""
        self._newest: Arrival | None = None
        self._changed, self._closed = threading.Condition(), threading.Event()
        self.problem: InputError | None = None
        self.is_recording = False
        self._thread = threading.Thread(target=self._read, args=(source, size), name="aerloom camera", daemon=True)
        self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self.problem or self.is_recording)
        if self.problem and not self._newest:
            self.close()
            raise self.problem

    def take(self, wait_s: float) -> Arrival | None:
        """Return the newest frame that has not been taken, or None if none comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest, wait_s)
            newest, self._newest = self._newest, None
        return newest

    def close(self) -> None:
        self._closed.set()
        self._thread.join(6)  # a stream's read gives up sooner

    def _read(self, source: VideoSource, size: tuple[int, int] | None) -> None:
        while not self._closed.is_set():
            try:
                asked_s = time.monotonic()
                with open_video(source, size=size) as video:
                    self.is_recording = bool(video.count)
                    for frame in video.frames if video.count else _caught_up(video, time.monotonic() - asked_s):
                        with self._changed:
                            self._newest, self.problem = Arrival(frame.pixels, time.monotonic()), None
                            self._changed.notify()
                        if self._closed.is_set() or self.is_recording:
                            return
            except InputError as error:
                with self._changed:
                    self.problem = error
                    self._changed.notify()
            self._closed.wait(REOPEN_S)


def _caught_up(video: Video, opening_s: float) -> Iterator[VideoFrame]:
    """A stream piles up seconds of frames while it is being opened, which then come in a rush as if they were new."""
    times_s: deque[float] = deque(maxlen=PACED_FRAMES + 1)
    for frame in video.frames:
        times_s.append(frame.time_s)
        gaps_s = np.diff(times_s)
        is_paced = len(gaps_s) == PACED_FRAMES and np.median(gaps_s) * video.fps * FASTEST_PACE > 1
        if is_paced or frame.time_s > 2 * opening_s:
            break
    yield from video.frames
