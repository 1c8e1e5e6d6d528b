"""A map that takes frames one at a time."""

import os
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from aerloom.arrays import Array
from aerloom.errors import AerloomError, InputError
from aerloom.formats.boundary import read_boundary
from aerloom.formats.photo import read_photo
from aerloom.formats.pixels import cheapest_shrink
from aerloom.formats.tagging import Tags
from aerloom.geometry.windows import Canvas, Window
from aerloom.kept import Kept
from aerloom.livemap.keys import Key
from aerloom.livemap.picture import LivePicture
from aerloom.livemap.placer import STARTING_KEYS, Placer
from aerloom.livemap.refining import LEARNING_KEYS
from aerloom.livemap.server import PageServer
from aerloom.livemap.state import map_state
from aerloom.livemap.store import Store
from aerloom.matching.features.hessian import HESSIAN
from aerloom.matching.keypoints import Finder
from aerloom.mosaicking.captures import Capture
from aerloom.mosaicking.footage import Footage
from aerloom.mosaicking.key_frames import Frame, KeyFrameChooser
from aerloom.mosaicking.options import Options
from aerloom.mosaicking.pipeline import make_mosaic
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.record import STATUSES, Mosaic
from aerloom.mosaicking.request import check_alone, map_paths
from aerloom.mosaicking.shots import look_at
from aerloom.reporting.records import Record
from aerloom.runtime.libraries import lean_libraries
from aerloom.runtime.limits import MAX_FRAME_SIDE_PX, MIN_PHOTO_SIDE_PX
from aerloom.runtime.outputs import require_writable
from aerloom.runtime.workers import Progress, one_worker

SMALLEST_SIDE_PX, LARGEST_SIDE_PX, KEYPOINTS = 480, 720, 900
LARGEST_SNAPSHOT_PIXELS = 200_000_000


@dataclass(frozen=True)
class KeyFrame:
    """What became of a key frame in the live map. The final adjustment looks at every one again."""

    path: Path
    status: str  # matched, position or skipped
    reason: str | None
    time_s: float | None  # as it was given


class LiveMosaic:
    """Builds a map from frames as they come. `finish` then writes the same outputs as `mosaic`.

    Args:
        output: As for `mosaic`. The key frames and their poses are kept in a folder beside it, `NAME.frames`.
        resume: Whether to go on with the key frames that are in that folder.
        options: Those of `mosaic`, for the final map.
    """

    def __init__(
        self,
        output: str | os.PathLike[str],
        *,
        resume: bool = False,
        overwrite: bool = False,
        workers: int | None = None,
        **options: Any,
    ) -> None:
        self._output, self._options, self._workers = (
            Path(output),
            Options(overwrite=overwrite, **options),
            workers,
        )
        require_writable(map_paths(self._output), overwrite)
        check_alone(self._output, self._options)
        self._boundary = read_boundary(Path(self._options.boundary)) if self._options.boundary else []
        self._store, self._chooser, self._placer = (
            Store(self._output, overwrite, resume),
            KeyFrameChooser(),
            Placer(one_worker()),
        )
        self._lock, self._closing = threading.RLock(), ExitStack()
        self._picture: LivePicture | None = None
        self._last: Frame | None = None
        self.key_frames: list[KeyFrame] = []
        self.trouble = ""
        """What the page should say about the source."""
        for path in self._store.earlier:
            self.add(path)

    def __enter__(self) -> LiveMosaic:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def folder(self) -> Path:
        return self._store.folder

    @property
    def placements(self) -> dict[Path, Placement]:
        """Each placed key frame's camera and ground as they stand, in the live map's own frame."""
        return {key.shot.photo.path: key.placement for key in self._placer.keys}

    @property
    def notice(self) -> str:
        reason = self.key_frames[-1].reason if self.key_frames else None
        return self.trouble or (f"The last frame was left out: {reason}." if reason else "")

    def add(
        self,
        frame: Array | str | os.PathLike[str],
        telemetry: Mapping[str, float] | Tags | None = None,
        time_s: float | None = None,
    ) -> list[KeyFrame]:
        """Take the next frame, and return the key frames that this has added: mostly none.

        Args:
            frame: 8-bit RGB or grey. Or a photo's file, which is always a key frame and has its own tags.
            telemetry: Any of latitude, longitude, altitude, height (above take-off), and the camera's yaw,
                pitch (-90 is down), roll and fov (across the long side); in degrees and metres.
            time_s: On any clock. With it, a stream that shows nothing steady gives one key frame a second.
        """
        with lean_libraries():
            if isinstance(frame, str | os.PathLike):
                return [self._take(Path(frame))]
            tags = telemetry if isinstance(telemetry, Tags) else Tags.of(telemetry or {})
            self._last = Frame(_checked(frame), tags, time_s)
            return [self._take(self._store.save(chosen), chosen.time_s) for chosen in self._chooser.add(self._last)]

    def picture(self) -> Array:
        """Return the map so far as RGBA, at a reduced size and in any turn."""
        with self._lock:
            if not self._picture:
                return np.zeros((0, 0, 4), np.uint8)
            whole = self._picture.window
            pixels = self._picture.pixels(whole)
            return pixels[whole.where(pixels[..., 3] > 0).within(whole)]

    def serve(self, port: int | None = None) -> str:
        """Show the map on a page until `close`, and return the page's address."""
        server = PageServer(self._output.name, self._state, self._tile, port)
        self._closing.callback(server.close)
        return server.url

    def finish(
        self, progress: Progress | None = None, photos: Path | None = None, footage: Footage | None = None
    ) -> Mosaic:
        """Adjust all key frames together, and write the map with its record and report.

        `photos` is a folder to take them from instead, and `footage` what is known of the video that they are from.
        """
        for chosen in self._chooser.close(self._last) if self._last else ():
            self.add(self._store.save(chosen))
        if not (self.key_frames or photos):
            raise InputError("No frame has arrived that shows ground, so there is no map.")
        self.trouble = "Finishing the map."
        try:
            inputs = [photos] if photos else [frame.path for frame in self.key_frames]
            result = make_mosaic(
                inputs,
                self._output,
                self._options,
                footage or Footage(),
                self._workers,
                progress,
                time.perf_counter(),
            )
        except AerloomError as error:
            if self._picture and np.prod(self._picture.window.shape) < LARGEST_SNAPSHOT_PIXELS:
                Image.fromarray(self.picture()).save(self.folder / "so_far.png", compress_level=1)
            raise type(error)(f"{error} What there is so far is kept in {self.folder}.") from error
        self._store.note({"finished": True})
        self.trouble = "The map is finished."
        return result

    def close(self) -> None:
        self._closing.close()

    def _take(self, path: Path, time_s: float | None = None) -> KeyFrame:
        key = self._place(path)
        if isinstance(key, str):
            taken, moved = KeyFrame(path, "skipped", key, time_s), []
        else:
            taken, moved = (
                KeyFrame(path, "matched" if key.is_matched else "position", None, time_s),
                [key, *self._refine()],
            )
        # A file that was still being copied comes again.
        self.key_frames = [
            *(frame for frame in self.key_frames if frame.reason is None or frame.path != path),
            taken,
        ]
        self._store.note(*([self._entry(key) for key in moved] or [{"photo": str(path), "status": "skipped"}]))
        return taken

    def _place(self, path: Path) -> Key | str:
        try:
            photo = read_photo(path)
        except InputError as error:
            return str(error)
        keys, side = self._placer.keys, max(photo.width, photo.height)
        if keys and (photo.band_names, photo.dtype) != (keys[0].shot.photo.band_names, keys[0].shot.photo.dtype):
            return "is another sensor's or band's, which only the final map shows"
        side_px = (
            keys[0].shot.side_px if keys else min(side // cheapest_shrink(side, SMALLEST_SIDE_PX), LARGEST_SIDE_PX)
        )
        shot = look_at(Capture(photo, (photo,)), Finder(HESSIAN), side_px, KEYPOINTS, thumbnail_px=side_px)
        if isinstance(shot, str):
            return shot
        with self._lock:
            key = self._placer.place(shot)
            if len(keys) <= STARTING_KEYS:
                self._repaint()
            elif isinstance(key, Key) and self._picture:
                self._picture.paint(key, is_final=False)
        return key

    def _refine(self) -> list[Key]:
        keys = self._placer.keys
        with self._lock:
            final = self._placer.refine()
            if len(keys) in (LEARNING_KEYS // 4, LEARNING_KEYS // 2, LEARNING_KEYS):
                self._repaint()
            for key in final:
                if self._picture:
                    self._picture.paint(key, is_final=True)
                key.shot = replace(key.shot, look=replace(key.shot.look, thumbnail=Kept(np.empty(0))))
        return final

    def _repaint(self) -> None:
        keys, version = self._placer.keys, self._picture.version if self._picture else 0
        self._picture = None
        if keys:
            self._picture = LivePicture(keys[-1].placement.footprint_m / keys[-1].shot.side_px, version)
            for key in keys:
                self._picture.paint(key, is_final=False)

    def _entry(self, key: Key) -> Record:
        frame, camera = self._placer.reckoning.frame, key.camera
        return {
            "photo": str(key.shot.photo.path),
            "status": "matched" if key.is_matched else "position",
            "position": camera.position.round(4).tolist(),
            "attitude": camera.attitude.round(6).tolist(),
            "degrees": frame and frame.to_degrees(camera.position[None, :2])[0].round(8).tolist(),
        }

    def _state(self) -> Record:
        with self._lock:
            counts, placer = Counter(frame.status for frame in self.key_frames), self._placer
            drawn = (
                map_state(placer.keys, self._picture, placer.reckoning.frame, self._boundary)
                if self._picture
                else {}
            )
        return {"counts": {status: counts[status] for status in STATUSES}, "notice": self.notice, **drawn}

    def _tile(self, column: int, row: int) -> Array:
        with self._lock:
            return (self._picture or LivePicture(1, 0)).pixels(Window.of_block(column, row, Canvas.BLOCK))


def _checked(frame: Array) -> Array:
    pixels = np.atleast_3d(frame)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise InputError(
            f"A frame must be 8-bit RGB or grey, not {pixels.dtype} {np.shape(frame)}; pass others as files."
        )
    if not MIN_PHOTO_SIDE_PX <= min(pixels.shape[:2]) <= max(pixels.shape[:2]) <= MAX_FRAME_SIDE_PX:
        raise InputError(
            f"A frame's sides must be {MIN_PHOTO_SIDE_PX} to {MAX_FRAME_SIDE_PX:,} pixels, not {pixels.shape[:2]}."
        )
    return pixels[..., :3]
