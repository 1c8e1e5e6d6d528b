"""Simulates a survey flight, and writes its photos with the exact truth."""

import json
import os
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from aerloom.errors import InputError
from aerloom.geometry.camera import Camera
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.lens import Lens
from aerloom.geometry.rotations import attitude_from_angles
from aerloom.reporting.records import Record, write_record
from aerloom.runtime.outputs import require_folder, require_writable, written_together
from aerloom.runtime.workers import Progress, local_workers
from aerloom.simulation.landscape import Landscape, generate_landscape
from aerloom.simulation.photography import Sensor, photograph
from aerloom.simulation.route import PATTERNS, plan_route
from aerloom.simulation.tagging import Tags, write_photo
from aerloom.simulation.terrain import Terrain

TRUTH_FORMAT = 1
FOCAL = 0.7
USUAL_FOOTPRINT_M = 80
GROUND_ALTITUDE_M = 150
START = datetime(2026, 6, 1, 10, tzinfo=UTC)
# Standard deviations: the aircraft's wander in footprints, the gimbal's in degrees, and exposure.
WANDER, WOBBLE_DEG, TAG_ERROR_DEG, EXPOSURE_CHANGE = 0.008, (2.0, 1.0, 1.0), (2.0, 0.3, 0.3), 0.08
FOCAL_TAG_ERROR = 1.01


@dataclass(frozen=True)
class SimulatedFlight:
    folder: Path
    photos: list[Path]
    truth_path: Path
    truth: Record


def simulate_flight(
    output: str | os.PathLike[str],
    *,
    photos: int = 28,
    pattern: str = "grid",
    extent: float | None = None,
    width: int = 1600,
    tilt: float = 0.0,
    distortion: float = -0.08,
    relief: float = 8.0,
    built: float = 0.3,
    gps_noise: float = 0.5,
    altitude_noise: float = 1.0,
    latitude: float = 46.5,
    longitude: float = 7.5,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> SimulatedFlight:
    """Write geotagged JPEGs of a generated landscape, and `truth.json`, into the folder `output`.

    Args:
        photos: How many to take.
        pattern: grid, cross (two grids at right angles) or strip.
        extent: The route's longer side in metres. The flying height follows from it; by default it is 56 m.
        width: A photo's width in pixels.
        tilt: Degrees by which the camera looks forward from straight down.
        distortion: The lens's k1, which the tags do not state.
        relief: Metres from the lowest to the highest ground, at most.
        built: The share of parcels that have houses.
        gps_noise: The standard deviation of the tagged position on each axis, in metres.
        altitude_noise: The same for the tagged altitude.
        latitude: Of the landscape's centre.
        longitude: Of the landscape's centre.
        seed: The same seed gives the same flight.
    """
    _require_in_range(
        photos=(photos, 2, 100_000),
        extent=(USUAL_FOOTPRINT_M if extent is None else extent, 1, 20_000),
        width=(width, 160, 8000),
        tilt=(tilt, 0, 35),
        distortion=(distortion, -0.3, 0.3),
        built=(built, 0, 1),
        gps_noise=(gps_noise, 0, 1000),
        altitude_noise=(altitude_noise, 0, 1000),
        latitude=(latitude, -89, 89),
        longitude=(longitude, -180, 180),
        seed=(seed, 0, 2**63),
    )
    if pattern not in PATTERNS:
        raise InputError(f"--pattern must be one of {', '.join(PATTERNS)}, not {pattern}.")
    places, headings = plan_route(pattern, photos)
    span = np.ptp(places, axis=0)
    footprint_m = USUAL_FOOTPRINT_M if extent is None else extent / max(span.max(), 0.1)
    if not 30 <= footprint_m <= 600:
        raise InputError(
            f"{photos} photos over {extent:g} m need a flying height of {FOCAL * footprint_m:.0f} m; "
            "it must be 21 to 420 m."
        )
    _require_in_range(relief=(relief, 0, round(FOCAL * footprint_m)))
    folder = Path(output)
    paths = [folder / f"SIM_{number:05d}.JPG" for number in range(1, photos + 1)]
    truth_path = folder / "truth.json"
    require_folder(folder)
    require_writable([truth_path, *paths], overwrite)
    outdated = _earlier_photos(truth_path) - set(paths)

    random = np.random.default_rng(seed)
    terrain = Terrain.generate(relief, 2.5 * footprint_m, random)
    land = generate_landscape((span + 1.6 + tilt / 12) * footprint_m, footprint_m / width, terrain, built, random)
    lens = Lens.for_size(width, width * 3 // 4, FOCAL, k1=distortion, k2=0.9 * distortion**2)
    sensor, frame = Sensor.behind(lens, width, width * 3 // 4), LocalFrame(longitude, latitude)
    positions = (
        np.column_stack([places, np.full(photos, FOCAL)]) + random.normal(0, WANDER, (photos, 3))
    ) * footprint_m
    angles = np.outer(headings, [1, 0, 0]) + [0, tilt - 90, 0] + random.normal(0, WOBBLE_DEG, (photos, 3))
    cameras = [
        Camera(lens, attitude_from_angles(*turn, zero_is_nadir=False), at)
        for turn, at in zip(angles, positions, strict=True)
    ]
    measured = positions + random.normal(0, [gps_noise, gps_noise, altitude_noise], (photos, 3))
    fixes = np.column_stack([frame.to_degrees(measured[:, :2]), GROUND_ALTITUDE_M + measured[:, 2]]).tolist()
    tagged_angles = (angles + random.normal(0, TAG_ERROR_DEG, angles.shape)).tolist()
    truth = _truth(land, frame, footprint_m / width, dict(zip(paths, cameras, strict=True)))

    with written_together([truth_path, *paths]) as (truth_draft, *drafts), local_workers(workers, progress) as pool:

        def take(number: int) -> None:
            own = np.random.default_rng([seed, number])
            pixels = photograph(land, cameras[number], sensor, np.exp(own.normal(0, EXPOSURE_CHANGE)), own)
            east, north, up = fixes[number]
            tags = Tags(
                START + timedelta(seconds=2 * number),
                east,
                north,
                up,
                FOCAL * FOCAL_TAG_ERROR,
                tuple(tagged_angles[number]),
            )
            write_photo(drafts[number], pixels, tags)

        pool.map("Simulating photos", take, range(photos))
        write_record(truth_draft, truth)
    for path in outdated:
        path.unlink(missing_ok=True)
    return SimulatedFlight(folder, paths, truth_path, truth)


def _require_in_range(**options: tuple[float, float, float]) -> None:
    for name, (value, low, high) in options.items():
        if not low <= value <= high:
            raise InputError(f"--{name.replace('_', '-')} must be from {low} to {high}, not {value:g}.")


def _earlier_photos(truth_path: Path) -> set[Path]:
    """Return the photos of the flight that is being replaced, which would otherwise be mixed into this one."""
    try:
        names = {photo["name"] for photo in json.loads(truth_path.read_bytes())["photos"]}
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    return {path for path in truth_path.parent.glob("SIM_*.JPG") if path.name in names}


def _truth(land: Landscape, frame: LocalFrame, gsd_m: float, cameras: dict[Path, Camera]) -> Record:
    return {
        "format": TRUTH_FORMAT,
        "job": "simulate flight",
        "origin": asdict(frame) | {"altitude_m": GROUND_ALTITUDE_M},
        "gsd_m": gsd_m,
        "lens": asdict(next(iter(cameras.values())).lens),
        "photos": [
            {"name": path.name, "position": camera.position.tolist(), "attitude": camera.attitude.tolist()}
            for path, camera in cameras.items()
        ],
        "terrain_waves": land.terrain.waves.tolist(),
        "roofs": [roof.tolist() for roof in land.roofs],
        "target_m": land.target_m,
        "targets": [target.tolist() for target in land.targets],
    }
