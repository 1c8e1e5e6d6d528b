"""Videos of a descent onto a pad, with its true box, under the conditions that trouble trackers."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.video import VideoFile, picture_files
from aerloom.geometry.lens import focal_of
from aerloom.geometry.rotations import body_to_ned
from aerloom.landing import artwork
from aerloom.landing.mount import Mount
from aerloom.landing.pads import SQUARE, Pad, PadName, pad_named
from aerloom.reporting.records import Record, write_record
from aerloom.runtime.outputs import require_folder, require_writable, written_together
from aerloom.runtime.workers import Progress, local_workers
from aerloom.simulation.airfield import (
    Airfield,
    Patch,
    Viewpoint,
    cloth,
    ground_of,
    printed,
    printed_pad,
    projected,
)
from aerloom.simulation.ranges import require_in_range

FORMAT = 1
CONDITIONS = ("occlusion", "scale", "fast-motion", "out-of-view", "clutter", "rotation", "lighting")
WIDTH, HEIGHT, FOV_DEG, FPS, PAD_M = 1280, 720, 70.0, 30, 0.6
EXPOSURE_S = 1 / 200
FILES = ("video.mp4", "groundtruth.txt", "truth.json")


@dataclass(frozen=True)
class Shot:
    pixels: Array
    box: Array  # NaN while less than half of the pad can be seen
    position: Array  # of the pad's middle, in metres forward, right and down from the camera


class Descent:
    def __init__(
        self, condition: str, pad: Pad, photo: Path | None, frames: int, seed: int | Sequence[int]
    ) -> None:
        self._condition, self._pad, self._frames = condition, pad, frames
        self._random = random = np.random.default_rng(seed)
        self._field = Airfield(ground_of(photo, random, True), WIDTH, HEIGHT, focal_of(FOV_DEG) * WIDTH, random)
        self._sheet = printed_pad(pad, PAD_M, True)._replace(angle=random.uniform(0, 2 * np.pi))
        self._heights_m = (12.0, 0.2) if condition == "scale" else (random.uniform(6, 10), random.uniform(1.2, 2))
        self._aside, self._heading = random.uniform(-0.18, 0.18, 2), random.uniform(0, 2 * np.pi)
        self._phases, self._rates = random.uniform(0, 2 * np.pi, (2, 3)), random.uniform(0.6, 1.4, (2, 3))
        self._decoys = _decoys(random) if condition == "clutter" else []
        self._cover, self._clouds = cloth(random, True), random.uniform(0, 1, (6, 40))

    def __iter__(self) -> Iterator[Shot]:
        for number in range(self._frames):
            time_s, progress = number / FPS, number / self._frames
            camera = self._camera(time_s)
            things = [*self._decoys, self._sheet, *self._covers(progress)]
            smear = self._field.shift_px(camera, self._camera(time_s + EXPOSURE_S))
            pixels = self._field.photograph(camera, things, smear, self._light(progress))
            position = Mount().to_body @ camera.attitude.T @ -camera.position
            yield Shot(pixels, self._box(self._field.to_frame(camera), self._covers(progress)), position)

    def _camera(self, time_s: float) -> Viewpoint:
        progress, (first_m, last_m) = time_s * FPS / self._frames, self._heights_m
        height = first_m * (last_m / first_m) ** progress
        # Fast motion swings the pad by up to a twentieth of the frame from one picture to the next.
        reach, rate = (0.17, 7.0) if self._condition == "fast-motion" else (0.04, 2.0)
        roll, pitch, sway = reach * np.sin(rate * self._rates * time_s + self._phases).mean(axis=0) * 1.5
        aside = self._aside * (1 - progress) + [sway / 2, 0]
        if self._condition == "out-of-view":
            aside = aside + 1.5 * np.array([math.cos(self._heading), math.sin(self._heading)]) * _bump(
                progress, 0.3, 0.65
            )
        spin = 2.2 * time_s if self._condition == "rotation" else 0.2 * math.sin(time_s)
        attitude = body_to_ned(np.array([roll, pitch, self._heading + spin])) @ Mount().to_body
        return Viewpoint(np.array([*(aside * height), -height]), attitude)

    def _covers(self, progress: float) -> list[Patch]:
        """A cloth is drawn over all of the pad, and later lies on a third of it."""
        if self._condition != "occlusion":
            return []
        along = np.interp(progress, [0.15, 0.3, 0.4, 0.5, 0.6, 0.8, 0.9], [-2, 0, 0, 1.2, 0.62, 0.62, 2])
        return [self._cover._replace(place=(float(along), 0.0))]

    def _light(self, progress: float) -> float | Array:
        """Dusk, then glare, under the drifting shadows of clouds and trees."""
        if self._condition != "lighting":
            return 1.0
        gain = np.interp(progress, [0, 0.15, 0.3, 0.4, 0.42, 0.6, 0.62, 1], [1, 1, 0.2, 0.2, 1.9, 1.9, 0.7, 1])
        clouds = cv2.resize(
            cv2.getRectSubPix(self._clouds.astype(np.float32), (9, 5), (5 + 28 * progress, 2.5)), (64, 36)
        )
        return gain * np.interp(clouds, [0.42, 0.48], [0.45, 1])

    def _box(self, to_frame: Array, covers: list[Patch]) -> Array:
        to_ground = self._sheet._replace(side_m=PAD_M).to_ground
        outline = projected(to_frame @ to_ground, self._pad.outline) + 0.5
        low, high = outline.min(axis=0), outline.max(axis=0)
        inside = np.array([low, high]).clip(0, [WIDTH, HEIGHT])
        share = np.ptp(inside, axis=0).prod() / np.minimum(high - low, [WIDTH, HEIGHT]).prod()
        for cover in covers:
            pad, sheet = (
                projected(*each).astype(np.float32)
                for each in ((to_ground, self._pad.outline), (cover.to_ground, SQUARE))
            )
            share *= 1 - cv2.intersectConvexConvex(100 * pad, 100 * sheet)[0] / cv2.contourArea(100 * pad)
        return np.append(inside[0], inside[1] - inside[0]) if share >= 0.5 else np.full(4, np.nan)


@dataclass(frozen=True)
class Descents:
    folders: list[Path]
    record: Record


def simulate_descent(
    output: str | os.PathLike[str],
    *,
    condition: str | None = None,
    count: int | None = None,
    frames: int = 240,
    pad: PadName = "h",
    backgrounds: str | os.PathLike[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Descents:
    """Write a folder for each descent, with `video.mp4`, the true boxes in `groundtruth.txt`, and `truth.json`.

    Args:
        condition: One of `CONDITIONS`. By default they take turns.
        count: How many descents; by default one per condition.
        backgrounds: An aerial photo, or a folder of them, for the ground. By default it is generated.
    """
    conditions = CONDITIONS if condition is None else (condition.lower().replace("_", "-").replace(" ", "-"),)
    if conditions[0] not in CONDITIONS:
        raise InputError(f"There is no condition named {condition}; choose from {', '.join(CONDITIONS)}.")
    count = len(conditions) if count is None else count
    require_in_range(count=(count, 1, 10_000), frames=(frames, 10, 100_000), seed=(seed, 0, 2**63))
    design, photos = pad_named(pad), background_photos(backgrounds, seed)
    folders = [Path(output) / f"{number:02d}-{conditions[number % len(conditions)]}" for number in range(count)]
    for folder in folders:
        require_folder(folder)
        require_writable([folder / name for name in FILES], overwrite)

    def write(number: int) -> None:
        name = conditions[number % len(conditions)]
        _write(
            folders[number],
            name,
            design,
            Descent(name, design, photos[number % len(photos)], frames, (seed, number)),
        )

    with local_workers(workers, progress) as pool:
        pool.map("Rendering descents", write, range(count))
    return Descents(folders, {"format": FORMAT, "job": "simulate descent", "descents": list(map(str, folders))})


def background_photos(backgrounds: str | os.PathLike[str] | None, seed: int) -> Sequence[Path | None]:
    if backgrounds is None:
        return [None]
    photos = picture_files(Path(backgrounds)) if Path(backgrounds).is_dir() else [Path(backgrounds)]
    return [photos[index] for index in np.random.default_rng(seed).permutation(len(photos))]


def _write(folder: Path, condition: str, pad: Pad, descent: Descent) -> None:
    boxes, positions = [], []
    with written_together([folder / name for name in FILES]) as (video, table, truth):
        with closing(VideoFile(video, FPS)) as film:
            for shot in descent:
                film.write(shot.pixels)
                boxes.append(shot.box)
                positions.append(shot.position.round(4).tolist())
        np.savetxt(table, boxes, "%.2f", ",")
        facts = {"condition": condition, "pad": pad.name, "pad_size_m": PAD_M, "fov_deg": FOV_DEG, "fps": FPS}
        write_record(truth, {"format": FORMAT, "job": "simulate descent", **facts, "positions_m": positions})


def _bump(progress: float, start: float, end: float) -> float:
    return math.sin(math.pi * min(max((progress - start) / (end - start), 0), 1)) ** 2


def _decoys(random: np.random.Generator) -> list[Patch]:
    """Rings around other signs or nothing, and an H without a ring."""
    decoys, side = [], 512
    for number, sign in enumerate(["X", "A", "O", "+", "", "T", "H", "8"]):
        drawing = np.full((side, side), 255, np.uint8)
        if sign != "H":
            cv2.circle(drawing, (side // 2, side // 2), round(0.465 * side / artwork.SHEET), [0], 29)
        (width, height), _ = cv2.getTextSize(sign, cv2.FONT_HERSHEY_SIMPLEX, 9, 2)
        cv2.putText(
            drawing, sign, ((side - width) // 2, side // 2 + height * 3 // 8), cv2.FONT_HERSHEY_SIMPLEX, 9, [0], 2
        )
        bearing, distance = number * np.pi / 4 + random.uniform(-0.1, 0.1), random.uniform(1.15, 2.0)
        place = distance * math.cos(bearing), distance * math.sin(bearing)
        decoys.append(printed(drawing, PAD_M, True)._replace(place=place, angle=random.uniform(0, 2 * np.pi)))
    return decoys
