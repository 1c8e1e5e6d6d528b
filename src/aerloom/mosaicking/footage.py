"""Turns videos into key frames with tags, which are photos like any others from there on."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from aerloom.errors import AlignmentError, InputError
from aerloom.formats.folders import find_images, find_videos
from aerloom.formats.subtitles import read_subtitles, subtitles_beside
from aerloom.formats.tagging import Tags, write_key_frame
from aerloom.formats.video import open_video
from aerloom.mosaicking.key_frames import Frame, KeyFrameChooser
from aerloom.mosaicking.survey import Survey
from aerloom.runtime.workers import Progress, lean_libraries

LOOKS_PER_S = 10
LENGTH_TOLERANCE_S = 2.5
CONFIRMING_M, CONFIRMING_WIDTH = 5.0, 0.15  # the GPS's residual, and the flight's width over its length


@dataclass
class Footage:
    videos: list[Path] = field(default_factory=list)
    names: dict[Path, str] = field(default_factory=dict)  # of the key frames' files
    warnings: list[str] = field(default_factory=list)
    overlong: list[str] = field(default_factory=list)  # subtitles that may be those of an uncut video

    def require_timing(self, survey: Survey) -> None:
        """If a video's start was cut off, its fixes come too early. Only a flight with turns shows that."""
        matched = survey.ground.placements
        places = np.array([placement.camera.position[:2] for placement in matched])
        misses = np.hypot(*(places - survey.telemetry.positions[[placement.index for placement in matched]]).T)
        if self.overlong and np.isfinite(misses).any():
            length, width = np.linalg.svd(places - places.mean(axis=0), compute_uv=False)
            if width < CONFIRMING_WIDTH * length or np.nanmedian(misses) > CONFIRMING_M:
                raise AlignmentError(
                    f"{self.overlong[0]}, and the flight does not confirm that they start together; "
                    "use the uncut video, or cut or remove the subtitles."
                )


def frames_of(video: Path, footage: Footage, progress: Progress | None = None) -> Iterator[Frame]:
    """Yield several frames a second with their subtitles' tags. What is amiss is noted in `footage`."""
    with open_video(video, looks_per_s=LOOKS_PER_S) as source:
        path, length_s = subtitles_beside(video), source.count and source.count / source.fps
        subtitles = read_subtitles(path) if path else None
        if path and not (subtitles and subtitles.has_fixes):
            footage.warnings.append(f"{path.name} holds no GPS positions.")
        elif path and subtitles and length_s and abs(subtitles.end_s - length_s) > LENGTH_TOLERANCE_S:
            lengths = f"{path.name} lasts {subtitles.end_s:.0f} s and {video.name} {length_s:.0f} s"
            footage.warnings.append(f"{lengths}; they were taken to start together.")
            footage.overlong += [lengths] * (subtitles.end_s > length_s)
        seen = False
        try:
            for pixels, time_s in source.frames:
                seen = True
                yield Frame(pixels, subtitles.at(time_s, *pixels.shape[1::-1]) if subtitles else Tags(), time_s)
                if progress:
                    progress(f"Reading {video.name}", round(time_s * source.fps), source.count or 0)
        except InputError as error:
            if not seen:
                raise
            footage.warnings.append(f"{error} The map ends there.")


@contextmanager
def key_frames_of(
    inputs: Sequence[Path], beside: Path, progress: Progress | None
) -> Iterator[tuple[list[Path], Footage]]:
    """Yield the inputs with key frames in the place of videos. A folder's videos count only if it has no photos."""
    videos_in = {path: find_videos(path) for path in inputs}
    videos_in = {
        path: found for path, found in videos_in.items() if found and (path.is_file() or not find_images([path]))
    }
    footage = Footage(list(dict.fromkeys(video for found in videos_in.values() for video in found)))
    if not footage.videos:
        yield list(inputs), footage
        return
    with tempfile.TemporaryDirectory(dir=beside, prefix=".aerloom-") as folder, lean_libraries():
        for video in footage.videos:
            for frame in _chosen(frames_of(video, footage, progress)):
                path = Path(folder, f"{len(footage.names):06d}.jpg").absolute()
                write_key_frame(path, frame.pixels, frame.tags)
                footage.names[path] = f"{video.name} at {frame.time_s:.2f} s"
        others = [path for path in inputs if path not in videos_in]
        if len(footage.names) < 2 and not others:
            raise InputError(
                f"{footage.videos[0]} shows no flight over the ground: it stands still, or shows no detail."
            )
        yield [*others, *footage.names], footage


def _chosen(frames: Iterator[Frame]) -> Iterator[Frame]:
    chooser, frame = KeyFrameChooser(), None
    for frame in frames:
        yield from chooser.add(frame)
    yield from chooser.close(frame) if frame else ()
