"""Frames from a video file, a folder of pictures, a camera or a stream."""

import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.runtime.inputs import read_input

VideoSource = str | int | os.PathLike[str]

FRAME_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
USUAL_FPS = 30.0
STREAM_TIMEOUT_MS = 5000
MISSING_S = 0.3  # by how much a whole file may end before its stated length


class VideoFrame(NamedTuple):
    pixels: Array  # RGB or grey
    time_s: float  # from the first frame


@dataclass(frozen=True)
class Video:
    """Iterating `frames` raises InputError where the video breaks off."""

    name: str
    fps: float
    count: int | None
    files: list[Path]
    frames: Iterator[VideoFrame]


def is_live(source: VideoSource) -> bool:
    text = str(source)
    return bool(re.match(r"/dev/|(?!file:)[a-zA-Z][\w+]+://", text)) or (
        text.isdecimal() and not Path(text).exists()
    )


def shown_name(source: VideoSource) -> str:
    """Return a name for messages. A stream's address may hold a password or a key, so only its host shows."""
    text = str(source)
    if address := re.match(r"([\w+]+://)(?:.*@)?([^/?#]*)", text):
        return address[1] + address[2]
    return f"camera {text}" if is_live(source) else text


@contextmanager
def open_video(
    source: VideoSource, fps: float | None = None, size: tuple[int, int] | None = None, looks_per_s: float = np.inf
) -> Iterator[Video]:
    """`fps` is the rate of a folder's frames, and `size` the width and height that a camera is asked for.

    Of a recording, only about `looks_per_s` frames a second are given.
    """
    if fps is not None and not 0 < fps < np.inf:
        raise InputError(f"--fps must be above 0, not {fps}.")
    name = shown_name(source)
    if not is_live(source) and Path(name).is_dir():
        files, fps = picture_files(Path(name)), fps or USUAL_FPS
        pictures = (VideoFrame(read_picture(path), number / fps) for number, path in enumerate(files))
        yield Video(name, fps, len(files), files, pictures)
        return
    capture = _capture(source, size)
    try:
        rate, count = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        rate = rate if 0 < rate < 1000 else USUAL_FPS
        if is_live(source):
            # An address with a known end serves a recording.
            is_recording = "://" in name and count > 0
            frames = (
                _file_frames(capture, name, count, rate, looks_per_s)
                if is_recording
                else _live_frames(capture, name)
            )
            yield Video(name, rate, count if is_recording else None, [], frames)
        else:
            yield Video(
                name,
                rate,
                count if count > 0 else None,
                [Path(name)],
                _file_frames(capture, name, count, rate, looks_per_s),
            )
    finally:
        capture.release()


def read_picture(path: Path) -> Array:
    """Return RGB or grey, with as many bits as the file has."""
    data = np.frombuffer(read_input(path), np.uint8)
    pixels = cv2.imdecode(data, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) if len(data) else None
    if pixels is None:
        raise InputError(f"{path} is damaged, or no picture.")
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def picture_files(folder: Path) -> list[Path]:
    """Return the pictures in the order of the numbers in their names, so that 9 comes before 10."""
    for inner in (folder, folder / "img"):  # the tracking benchmarks keep their frames in `img`
        if files := [path for path in inner.glob("[!.]*") if path.suffix.lower() in FRAME_SUFFIXES]:
            return sorted(
                files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(30), path.name.lower())
            )
    raise InputError(f"There are no pictures in the folder {folder}.")


def _capture(source: VideoSource, size: tuple[int, int] | None) -> cv2.VideoCapture:
    text, name = str(source), shown_name(source)
    if not is_live(source):
        if not os.path.isfile(text):  # noqa: PTH113 - Path.is_file raises on long names
            raise InputError(f"There is no file or folder named {name}.")
        capture, problem = (
            cv2.VideoCapture(str(Path(text).absolute()), cv2.CAP_FFMPEG),
            "it is damaged, or no video",
        )
    elif "://" in text:
        waits = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            3 * STREAM_TIMEOUT_MS,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            STREAM_TIMEOUT_MS,
        ]
        # Each further decoding thread would hold back a frame.
        capture = cv2.VideoCapture(text, cv2.CAP_FFMPEG, [*waits, cv2.CAP_PROP_N_THREADS, 1])
        problem = "no stream answers there"
    else:
        capture = cv2.VideoCapture(int(text)) if text.isdecimal() else cv2.VideoCapture(text)
        for setting, value in zip((cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT), size or (), strict=False):
            capture.set(setting, value)
        problem = "it is not connected, or another program is using it"
    if not capture.isOpened():
        raise InputError(f"Cannot open {name}: {problem}.")
    return capture


def _picture(capture: cv2.VideoCapture) -> Array | None:
    pixels = capture.retrieve()[1]
    return None if pixels is None else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)


def _file_frames(
    capture: cv2.VideoCapture, name: str, stated: int, fps: float, looks_per_s: float
) -> Iterator[VideoFrame]:
    count, time_s, every = 0, -1 / fps, max(math.ceil(fps / looks_per_s - 0.1), 1)
    while capture.grab():
        stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        count, time_s = count + 1, stamp_s if stamp_s > time_s else time_s + 1 / fps  # raw streams have no stamps
        if (count - 1) % every == 0 and (pixels := _picture(capture)) is not None:
            yield VideoFrame(pixels, time_s)
    if not count:
        raise InputError(f"{name} has no frame that can be read.")
    # Some containers only state a duration, from which the count is a guess.
    if count < stated - 1 and time_s < stated / fps - MISSING_S:
        raise InputError(f"{name} breaks off after {count} of its {stated} frames.")


def _live_frames(capture: cv2.VideoCapture, name: str) -> Iterator[VideoFrame]:
    start_s = None
    while capture.grab() and (pixels := _picture(capture)) is not None:
        start_s = start_s or time.monotonic()
        yield VideoFrame(pixels, time.monotonic() - start_s)
    raise InputError(f"The pictures from {name} have stopped.")


class VideoFile:
    """Writes RGB frames as MPEG-4, the codec that every OpenCV wheel can encode."""

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in (".mp4", ".mov", ".avi", ".mkv"):
            raise InputError(f"The name of a video must end in .mp4, .mov, .avi or .mkv, unlike {path}.")
        self._path, self._fps, self._size = path, round(fps, 2), (0, 0)
        self._writer = cv2.VideoWriter()

    def write(self, pixels: Array) -> None:
        if not self._writer.isOpened():
            self._size = pixels.shape[1], pixels.shape[0]
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            if not self._writer.open(str(self._path.absolute()), cv2.CAP_FFMPEG, codec, self._fps, self._size):
                raise InputError(f"Cannot write the video {self._path}.")
        self._writer.write(cv2.cvtColor(cv2.resize(pixels, self._size), cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        self._writer.release()
