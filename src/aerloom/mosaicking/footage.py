"""Turns videos into key frames with tags, which are photos like any others from there on."""

from collections.abc import Iterator, Sequence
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
from aerloom.runtime.outputs import explained
from aerloom.runtime.workers import Progress, Workers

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


def key_frames_of(inputs: Sequence[Path], folder: Path, workers: Workers) -> tuple[list[Path], Footage]:
    """Return the inputs with key frames, which are written below `folder`, in the place of videos.

    A folder's videos count only if it has no photos.
    """
    videos_in = {path: find_videos(path) for path in inputs}
    videos_in = {
        path: found for path, found in videos_in.items() if found and (path.is_file() or not find_images([path]))
    }
    footage = Footage(list(dict.fromkeys(video for found in videos_in.values() for video in found)))
    for number, video in enumerate(footage.videos):
        sources = [video, *filter(None, [subtitles_beside(video)])]
        own = folder.absolute() / f"{number:04d}{workers.store.key_of(sources).hex() if workers.store else ''}"
        times_s, noted = workers.keep("Reading videos", _write_key_frames, sources, str(own), workers)
        footage.names |= {
            _frame_path(own, at): f"{video.name} at {time_s:.2f} s" for at, time_s in enumerate(times_s)
        }
        footage.warnings += noted.warnings
        footage.overlong += noted.overlong
    others = [path for path in inputs if path not in videos_in]
    if footage.videos and len(footage.names) < 2 and not others:
        raise InputError(
            f"{footage.videos[0]} shows no flight over the ground: it stands still, or shows no detail."
        )
    return [*others, *footage.names], footage


def _write_key_frames(sources: list[Path], folder: str, workers: Workers) -> tuple[list[float], Footage]:
    """Return their times, and what is amiss. The `sources` are the video and its subtitles."""
    times_s, noted = list[float](), Footage()
    with explained(Path(folder)):
        Path(folder).mkdir(parents=True, exist_ok=True)
        for frame in _chosen(frames_of(sources[0], noted, workers.progress)):
            write_key_frame(_frame_path(Path(folder), len(times_s)), frame.pixels, frame.tags)
            times_s.append(frame.time_s or 0)
    return times_s, noted


def _frame_path(folder: Path, number: int) -> Path:
    return folder / f"{number:06d}.jpg"


def _chosen(frames: Iterator[Frame]) -> Iterator[Frame]:
    chooser, frame = KeyFrameChooser(), None
    for frame in frames:
        yield from chooser.add(frame)
    yield from chooser.close(frame) if frame else ()
