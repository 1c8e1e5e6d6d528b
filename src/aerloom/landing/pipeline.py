"""The land job: a camera in, landing targets out, and a log."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aerloom.errors import InputError
from aerloom.formats.newest_frame import NewestFrame
from aerloom.formats.video import Video, VideoSource, is_live, open_video, shown_name
from aerloom.landing.flight_log import FlightLog
from aerloom.landing.lander import Lander
from aerloom.landing.optics import Optics
from aerloom.landing.pads import PadName, checked_size, pad_named
from aerloom.landing.status import STALE_S, LandingStatus
from aerloom.reporting.records import Record
from aerloom.runtime.libraries import lean_libraries
from aerloom.runtime.outputs import growing_log, report_paths, require_no_input, require_writable

POLL_S, NO_FRAME_S = 0.02, 0.5


@dataclass(frozen=True)
class Landing:
    path: Path
    record: Record

    def summary(self) -> str:
        counts = ", ".join(f"{count} {state}" for state, count in self.record["counts"].items() if count)
        return f"Wrote {self.path} and its report: {counts}."


class _Playback:
    """A recording's clock: the frame's own time, and the time spent on it, though never enough to make it stale."""

    def __init__(self) -> None:
        self.show(0.0)

    def show(self, time_s: float) -> None:
        self._time_s, self._shown_s = time_s, time.perf_counter()

    def __call__(self) -> float:
        return self._time_s + min(time.perf_counter() - self._shown_s, 0.8 * STALE_S)


def land(
    camera: VideoSource,
    output: str | os.PathLike[str] | None = None,
    *,
    pad: PadName = "h",
    pad_size: float | None = None,
    calibration: str | os.PathLike[str] | None = None,
    fov: float | None = None,
    connect: str | None = None,
    resolution: tuple[int, int] | None = None,
    duration: float | None = None,
    overwrite: bool = False,
    show: Callable[[LandingStatus], None] | None = None,
    **options: Any,
) -> Landing:
    """Guide an autopilot from a camera until Ctrl-C, or make a dry run over a recording.

    Args:
        camera: A camera's number, a stream's address, or a recording, which is never sent.
        output: The log, as CSV. Its record and report lie beside it. By default it is named after the time.
        resolution: The width and height that a camera is asked for; by default the calibration's.
        duration: Stop after this many seconds.
        show: Told the status of every frame.
        options: These and the others are as for `Lander`.
    """
    design, pad_size = (
        pad_named(pad),
        checked_size(pad_size),
    )  # so that a slip is named before the camera is waited for
    size = resolution or (None if calibration is None else Optics.of(calibration, fov).size)
    paths = report_paths(_log_path(output), "a table", [".csv"])
    require_no_input(paths, [Path(str(name)) for name in (camera, pad, calibration, options.get("memory")) if name])
    require_writable(paths, overwrite)
    with lean_libraries(), ExitStack() as stack:
        newest = stack.enter_context(closing(NewestFrame(camera, size))) if is_live(camera) else None
        video = stack.enter_context(open_video(camera)) if newest is None or newest.is_recording else None
        playback = _Playback()
        clock = playback if video else time.monotonic
        link = None if video else connect
        lander = stack.enter_context(
            Lander(design, pad_size, calibration=calibration, fov=fov, connect=link, clock=clock, **options)
        )
        if link is None:
            lander.notices.tell(f"A dry run{', as a recording always is' * bool(connect)}: nothing is sent.")
        statuses = _replayed(lander, video, playback) if video else _live(lander, newest)
        start_s, status = 0.0 if video else clock(), next(statuses)
        log = FlightLog(lander, stack.enter_context(growing_log(paths[0])), start_s)
        try:
            with suppress(KeyboardInterrupt, StopIteration):
                while duration is None or status.time_s - start_s < duration:
                    log.add(status)
                    if show:
                        show(status)
                    status = next(statuses)
        finally:
            record = log.report(shown_name(camera), *paths[1:])
    return Landing(paths[0], record)


def _log_path(output: str | os.PathLike[str] | None) -> Path:
    if output is not None:
        return Path(output)
    # A small computer without a clock starts at the same time again and again.
    stamp = time.strftime("%Y%m%d-%H%M%S")
    names = (Path(f"landing-{stamp}{f'-{number}' * bool(number)}.csv") for number in range(10**6))
    return next(path for path in names if not (path.exists() or path.with_suffix(".report.json").exists()))


def _replayed(lander: Lander, video: Video, playback: _Playback) -> Iterator[LandingStatus]:
    for pixels, time_s in video.frames:
        playback.show(time_s)
        yield lander.update(pixels, time_s)


def _live(lander: Lander, camera: NewestFrame | None) -> Iterator[LandingStatus]:
    assert camera
    camera.take(0)  # it grew old while the link was opened
    told_s, has_begun = time.monotonic(), False
    while True:
        if arrival := camera.take(POLL_S):
            told_s = arrival.time_s
            try:
                yield lander.update(*arrival)
                has_begun = True
            except InputError as error:
                if not has_begun:
                    raise
                lander.notices.stand([f"{error} Nothing is sent."])
                yield lander.idle("held")
        elif (status := lander.idle()).time_s - told_s > NO_FRAME_S:
            told_s = status.time_s
            lander.notices.stand(["No pictures come from the camera; trying again."])
            yield status
