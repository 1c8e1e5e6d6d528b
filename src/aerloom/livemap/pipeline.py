"""The live job: feeds a source into a live map until it ends, and then finishes the map."""

import math
import os
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from aerloom.errors import InputError
from aerloom.formats.folders import find_images
from aerloom.formats.newest_frame import NewestFrame
from aerloom.formats.tagging import Tags
from aerloom.formats.video import VideoSource, is_live, open_video, shown_name
from aerloom.livemap.session import LiveMosaic
from aerloom.mosaicking.footage import LOOKS_PER_S, Footage, frames_of
from aerloom.mosaicking.record import Mosaic
from aerloom.runtime.workers import Progress

POLL_S, STALLED_S = 0.1, 2.0

Steps = Generator[bool]  # again and again, whether a source has just brought something


def live(
    source: VideoSource,
    output: str | os.PathLike[str],
    *,
    connect: str | None = None,
    fov: float | None = None,
    port: int | None = None,
    idle: float | None = None,
    announce: Callable[[str], None] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Mosaic:
    """Show a map growing on a local page, and finish it at the source's end or on Ctrl-C.

    Args:
        source: A folder that is filling, a video, a camera's number or a stream's address.
        output: As for `mosaic`.
        connect: A MAVLink link with the aircraft's position, for a camera or a stream.
        fov: The camera's angle of view across its long side, in degrees, where that is known.
        port: Of the page. By default 8765, or any that is free.
        idle: Finish after so many seconds without a new photo or frame. By default, only Ctrl-C does.
        announce: Called with what the user should know: the page's address, and trouble with the source.
        options: Those of `LiveMosaic`.
    """
    if connect and not is_live(source):
        raise InputError("--connect is for a camera or a stream; photos and videos bring their own positions.")
    if idle is not None and not idle > 0:
        raise InputError(f"--idle must be a positive number of seconds, not {idle:g}.")
    lens, footage, say = Tags.of({} if fov is None else {"fov": fov}), Footage(), announce or (lambda _: None)
    with LiveMosaic(output, **options) as growing:
        say(f"The map grows at {growing.serve(port)} until Ctrl-C finishes it.")
        path = Path(str(source))
        is_folder = not is_live(source) and path.is_dir()
        if is_live(source):
            steps = _from_stream(growing, source, connect, lens)
        else:
            steps = _from_folder(growing, path) if is_folder else _from_video(growing, path, footage, lens)
        busy_s, said, count = time.monotonic(), "", 0
        with closing(steps), suppress(KeyboardInterrupt):
            for is_busy in steps:
                busy_s = time.monotonic() if is_busy else busy_s
                if growing.notice not in ("", said):
                    say(growing.notice)
                if progress and len(growing.key_frames) > count:
                    progress("Key frames", len(growing.key_frames), 0)
                said, count = growing.notice, len(growing.key_frames)
                if time.monotonic() - busy_s > (idle or math.inf):
                    break
        return growing.finish(progress, path if is_folder else None, footage)


def _from_video(growing: LiveMosaic, video: Path, footage: Footage, lens: Tags) -> Steps:
    for pixels, tags, time_s in frames_of(video, footage):
        growing.add(pixels, replace(tags, focal=lens.focal or tags.focal), time_s)
        yield True


def _from_folder(growing: LiveMosaic, folder: Path) -> Steps:
    """A file is taken once it has stopped changing, and again if it was cut short and changes after all."""
    seen: dict[Path, tuple[int, int]] = {}
    tried: dict[Path, tuple[int, int]] = {}
    placed: set[Path] = set()
    while True:
        for path in [path for path in find_images([folder]) if path not in placed]:
            with suppress(OSError):  # it was renamed in the meantime
                status = path.stat()
                before, seen[path] = seen.get(path), (status.st_size, status.st_mtime_ns)
                if before == seen[path] != tried.get(path):
                    tried[path] = seen[path]
                    placed.update(frame.path for frame in growing.add(path) if frame.reason is None)
                yield before != tried.get(path) or path in placed
        time.sleep(POLL_S)
        yield False


def _from_stream(growing: LiveMosaic, source: VideoSource, connect: str | None, lens: Tags) -> Steps:
    with ExitStack() as stack:
        downlink = None
        if connect:
            from aerloom.livemap.downlink import Downlink  # it needs the extra mavlink

            downlink = Downlink(connect)
            stack.callback(downlink.link.close)
        camera = stack.enter_context(closing(NewestFrame(source, None)))
        if camera.is_recording:
            with open_video(source, looks_per_s=LOOKS_PER_S) as video, suppress(InputError):
                for pixels, time_s in video.frames:
                    growing.add(pixels, lens, time_s)
                    yield True
            return
        looked_s = time.monotonic()
        while True:
            time.sleep(max(looked_s + 1 / LOOKS_PER_S - time.monotonic(), 0))
            arrival = camera.take(POLL_S)
            telemetry = downlink.telemetry(time.monotonic()) if downlink else {}
            if arrival:
                looked_s = arrival.time_s
                growing.add(arrival.pixels, replace(Tags.of(telemetry), focal=lens.focal), arrival.time_s)
            if time.monotonic() - looked_s > STALLED_S:
                growing.trouble = f"No picture comes from {shown_name(source)}; waiting for it."
            else:
                growing.trouble = f"No position comes over {connect}." if downlink and not telemetry else ""
            yield arrival is not None
