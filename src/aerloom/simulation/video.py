"""Simulates the video of a survey flight, with a DJI drone's subtitles and the exact truth."""

import os
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from aerloom.arrays import Array
from aerloom.formats.video import VideoFile
from aerloom.geometry.camera import Camera
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.lens import Lens
from aerloom.geometry.rotations import attitude_from_angles
from aerloom.reporting.records import write_record
from aerloom.runtime.outputs import require_folder, require_writable, written_together
from aerloom.runtime.workers import Progress, local_workers
from aerloom.simulation.flight import (
    FOCAL,
    START,
    USUAL_FOOTPRINT_M,
    SimulatedFlight,
)
from aerloom.simulation.landscape import generate_landscape
from aerloom.simulation.photography import Sensor, photograph
from aerloom.simulation.ranges import require_in_range
from aerloom.simulation.terrain import Terrain
from aerloom.simulation.truth import GROUND_ALTITUDE_M, truth_of

ORIGIN = LocalFrame(7.5, 46.5)
STRIP_GAP, TURN_S, HOVER_S = 0.45, 1.5, 1.0  # the first in footprints
RELIEF_M, BUILT, DISTORTION = 8, 0.3, -0.08
WOBBLE_DEG, WANDER_M = 0.7, 0.4


def simulate_video(
    output: str | os.PathLike[str],
    *,
    strips: int = 3,
    length: float = 120,
    speed: float = 12,
    width: int = 1920,
    fps: float = 30,
    gps_noise: float = 0.5,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> SimulatedFlight:
    """Write `flight.mp4`, `flight.srt` and `truth.json` into the folder `output`.

    Args:
        strips: The drone hovers, flies so many, and turns on the spot after each.
        length: Of a strip, in metres.
        speed: In metres a second.
        width: A frame's, in pixels; frames are 16:9.
        gps_noise: The standard deviation of the subtitles' position, which wanders slowly, in metres.
    """
    require_in_range(
        strips=(strips, 1, 50),
        length=(length, 10, 2000),
        speed=(speed, 1, 60),
        width=(width, 320, 3840),
        fps=(fps, 1, 120),
        gps_noise=(gps_noise, 0, 100),
        seed=(seed, 0, 2**63),
    )
    folder, random, height = Path(output), np.random.default_rng(seed), width * 9 // 32 * 2
    paths = [folder / name for name in ("truth.json", "flight.mp4", "flight.srt")]
    require_folder(folder)
    require_writable(paths, overwrite)
    route = _route(strips, length, speed, fps)

    def wandering(size: float) -> Array:
        smooth = gaussian_filter1d(random.normal(size=(len(route), 3)), fps, axis=0)
        return smooth * size / smooth.std()

    positions = np.column_stack([route[:, :2], np.full(len(route), FOCAL * USUAL_FOOTPRINT_M)]) + wandering(
        WANDER_M
    )
    angles = np.outer(route[:, 2], [1, 0, 0]) + [0, -90, 0] + wandering(WOBBLE_DEG)
    lens = Lens.for_size(width, height, FOCAL, k1=DISTORTION, k2=0.9 * DISTORTION**2)
    cameras = [
        Camera(lens, attitude_from_angles(*turn, zero_is_nadir=False), at)
        for turn, at in zip(angles, positions, strict=True)
    ]
    terrain, gsd_m = Terrain.generate(RELIEF_M, 2.5 * USUAL_FOOTPRINT_M, random), USUAL_FOOTPRINT_M / width
    land = generate_landscape(np.ptp(route[:, :2], axis=0) + 1.6 * USUAL_FOOTPRINT_M, gsd_m, terrain, BUILT, random)
    truth = truth_of(
        land, ORIGIN, gsd_m, {Path(f"frame {number}"): camera for number, camera in enumerate(cameras)}, []
    )
    sensor = Sensor.behind(lens, width, height)
    with (
        written_together(paths) as (truth_draft, video_draft, subtitles_draft),
        local_workers(workers, progress) as pool,
    ):

        def take(number: int) -> Array:
            return photograph(land, cameras[number], sensor, 1, np.random.default_rng([seed, number]))

        with closing(VideoFile(video_draft, fps)) as video:
            for pixels in pool.counted("Simulating frames", pool.stream(take, range(len(cameras))), len(cameras)):
                video.write(pixels)
        subtitles_draft.write_text(_subtitles(positions + wandering(gps_noise), fps), "ascii")
        write_record(truth_draft, truth | {"fps": fps})
    return SimulatedFlight(folder, paths[1:2], paths[0], truth)


def _route(strips: int, length_m: float, speed: float, fps: float) -> Array:
    """Return east, north and the heading at each frame."""
    stops, gap_m = [(-HOVER_S, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0)], STRIP_GAP * USUAL_FOOTPRINT_M
    for strip in range(strips):
        time_s, east, north, heading = stops[-1]
        time_s, north = time_s + length_m / speed, length_m - north
        stops.append((time_s, east, north, heading))
        if strip < strips - 1:
            stops += [
                (time_s + TURN_S, east, north, 180 - heading),
                (time_s + TURN_S + gap_m / speed, east + gap_m, north, 180 - heading),
            ]
    table = np.array(stops)
    times_s = np.arange(table[0, 0], table[-1, 0], 1 / fps)
    route = np.column_stack([np.interp(times_s, table[:, 0], column) for column in table[:, 1:].T])
    return route - np.append(route[:, :2].max(axis=0) / 2, 0)


def _subtitles(positions: Array, fps: float) -> str:
    cues = []
    for number, ((longitude, latitude), up) in enumerate(
        zip(ORIGIN.to_degrees(positions[:, :2]), positions[:, 2], strict=True)
    ):
        start, end = (
            f"{START.replace(hour=0) + timedelta(seconds=at / fps):%H:%M:%S,%f}"[:-3] for at in (number, number + 1)
        )
        cues.append(
            f"{number + 1}\n{start} --> {end}\n{START + timedelta(seconds=number / fps):%Y-%m-%d %H:%M:%S}\n"
            f"[focal_len: 24.00] [latitude: {latitude:.6f}] [longitude: {longitude:.6f}] "
            f"[rel_alt: {up:.3f} abs_alt: {GROUND_ALTITUDE_M + up:.3f}]\n"
        )
    return "\n".join(cues)
