"""Simulates a survey flight, and writes its photos with the exact truth."""

import os
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import Image

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.tagging import Tags, write_photo
from aerloom.geometry.camera import Camera
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.lens import Lens
from aerloom.geometry.rotations import attitude_from_angles
from aerloom.reporting.records import Record, write_record
from aerloom.runtime.names import one_of
from aerloom.runtime.outputs import require_folder, require_writable, written_together
from aerloom.runtime.workers import Progress, local_workers
from aerloom.simulation.control import control_list
from aerloom.simulation.landscape import generate_landscape
from aerloom.simulation.payloads import PAYLOADS, Payload
from aerloom.simulation.photography import vehicles_in
from aerloom.simulation.ranges import require_in_range
from aerloom.simulation.route import PANORAMA, PATTERNS, plan_route
from aerloom.simulation.terrain import Terrain
from aerloom.simulation.traffic import plan_traffic
from aerloom.simulation.truth import GROUND_ALTITUDE_M, earlier_photos, truth_of, truth_of_car

FOCAL = 0.7
USUAL_FOOTPRINT_M = 80
START = datetime(2026, 6, 1, 10, tzinfo=UTC)
# Standard deviations: the aircraft's wander in footprints, the gimbal's in degrees, and its tags'.
WANDER, WOBBLE_DEG, TAG_ERROR_DEG = 0.008, (2.0, 1.0, 1.0), (2.0, 0.3, 0.3)
FOCAL_TAG_ERROR = 1.01
MOST_TILT_DEG = 35
INTERVAL_S = 2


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
    tilt: float | None = None,
    distortion: float = -0.08,
    relief: float = 8.0,
    built: float = 0.3,
    building_height: float | None = None,
    sensor: str = "visible",
    control_points: int = 0,
    moving_cars: int = 0,
    vehicle_masks: str | os.PathLike[str] | None = None,
    gps_noise: float = 0.5,
    altitude_noise: float = 1.0,
    latitude: float = 46.5,
    longitude: float = 7.5,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> SimulatedFlight:
    """Write geotagged photos of a generated landscape, and `truth.json`, into the folder `output`.

    Args:
        photos: How many to take.
        pattern: grid, cross (two grids at right angles), strip, or panorama (one turn on the spot).
        extent: The route's longer side in metres. The flying height follows from it; by default it is 56 m.
        width: A photo's width in pixels.
        tilt: Degrees by which the camera looks forward from straight down. By default 0, and 35 in a panorama.
        distortion: The lens's k1, which the tags do not state.
        relief: Metres from the lowest to the highest ground, at most.
        built: The share of parcels that have houses.
        building_height: Of every house, in metres. By default they are 4 to 7 m high.
        sensor: visible, thermal (which drifts), multispectral (under changing light) or visible+thermal.
        control_points: How many targets to list in `gcp_list.txt`, beside as many checkpoints.
        moving_cars: How many drive along the roads.
        vehicle_masks: Another folder, for a mask of each photo in which the cars are white.
        gps_noise: The standard deviation of the tagged position on each axis, in metres.
        altitude_noise: The same for the tagged altitude.
        latitude: Of the landscape's centre.
        longitude: Of the landscape's centre.
        seed: The same seed gives the same flight.
    """
    pattern, sensor = one_of("pattern", pattern, PATTERNS), one_of("sensor", sensor, PAYLOADS)
    tilt = MOST_TILT_DEG * (pattern == PANORAMA) if tilt is None else tilt
    require_in_range(
        photos=(photos, 2, 100_000),
        extent=(USUAL_FOOTPRINT_M if extent is None else extent, 1, 20_000),
        width=(width, 160, 8000),
        tilt=(tilt, 0, MOST_TILT_DEG),
        distortion=(distortion, -0.3, 0.3),
        built=(built, 0, 1),
        building_height=(7 if building_height is None else building_height, 1, 20),
        control_points=(control_points, 0, 1000),
        moving_cars=(moving_cars, 0, 200),
        gps_noise=(gps_noise, 0, 1000),
        altitude_noise=(altitude_noise, 0, 1000),
        latitude=(latitude, -89, 89),
        longitude=(longitude, -180, 180),
        seed=(seed, 0, 2**63),
    )
    places, headings = plan_route(pattern, photos)
    span = np.ptp(places, axis=0)
    footprint_m = USUAL_FOOTPRINT_M if extent is None else _footprint_m(extent, span, photos)
    require_in_range(relief=(relief, 0, round(FOCAL * footprint_m)))
    folder = Path(output)
    lens = Lens.for_size(width, width * 3 // 4, FOCAL, k1=distortion, k2=0.9 * distortion**2)
    payload, frame = Payload(sensor, lens, width, photos, seed), LocalFrame(longitude, latitude)
    paths = [
        folder / f"SIM_{number:05d}{channel.ending}"
        for number in range(1, photos + 1)
        for channel in payload.channels
    ]
    truth_path, lists = folder / "truth.json", [folder / "gcp_list.txt"] * bool(control_points)
    masks = _mask_paths(vehicle_masks, folder, paths[:: len(payload.channels)])
    require_folder(folder)
    require_writable([truth_path, *paths, *masks, *lists], overwrite)
    outdated = earlier_photos(truth_path) - set(paths)

    random = np.random.default_rng(seed)
    terrain = Terrain.generate(relief, 2.5 * footprint_m, random)
    land = generate_landscape(
        (span + 1.6 + tilt / 12) * footprint_m, footprint_m / width, terrain, built, random, building_height
    )
    positions = (
        np.column_stack([places, np.full(photos, FOCAL)])
        + random.normal(0, WANDER * (pattern != PANORAMA), (photos, 3))
    ) * footprint_m
    angles = np.outer(headings, [1, 0, 0]) + [0, tilt - 90, 0] + random.normal(0, WOBBLE_DEG, (photos, 3))
    cameras = [
        Camera(lens, attitude_from_angles(*turn, zero_is_nadir=False), at)
        for turn, at in zip(angles, positions, strict=True)
    ]
    measured = positions + random.normal(0, [gps_noise, gps_noise, altitude_noise], (photos, 3))
    fixes = np.column_stack([frame.to_degrees(measured[:, :2]), GROUND_ALTITUDE_M + measured[:, 2]]).tolist()
    tagged_angles = (angles + random.normal(0, TAG_ERROR_DEG, angles.shape)).tolist()
    by_path = dict(zip(paths[:: len(payload.channels)], cameras, strict=True))
    truth = truth_of(land, frame, footprint_m / width, by_path, [channel.band for channel in payload.channels])
    truth["files"] = [path.name for path in paths]
    times_s = INTERVAL_S * np.arange(photos)
    cars = plan_traffic(land, moving_cars, positions[:, :2], times_s, np.random.default_rng(seed))
    truth["cars"] = [truth_of_car(car, land, times_s) for car in cars]

    with (
        written_together([truth_path, *paths, *masks, *lists]) as (truth_draft, *drafts),
        local_workers(workers, progress) as pool,
    ):

        def take(number: int) -> None:
            east, north, up = fixes[number]
            taken = START + timedelta(seconds=INTERVAL_S * number)
            tags = Tags(taken, east, north, up, FOCAL * FOCAL_TAG_ERROR, tuple(tagged_angles[number]))
            traffic = [part for car in cars for part in car.structures(land, times_s[number])]
            scene = replace(land, structures=land.structures + traffic) if cars else land
            for file, (pixels, own) in enumerate(payload.shoot(scene, cameras[number], tags, number)):
                write_photo(drafts[number * len(payload.channels) + file], pixels, own)
            if masks:
                mask = vehicles_in(scene, cameras[number], payload.channels[0].sensor)
                Image.fromarray(mask).save(drafts[len(paths) + number], "PNG")

        if control_points:
            size, targets = np.array([width, width * 3 // 4]), np.reshape(land.targets, (-1, 3))
            lines = control_list(targets, by_path, size, frame, GROUND_ALTITUDE_M, control_points, random)
            drafts[-1].write_text("".join(f"{line}\n" for line in lines), "ascii")
        pool.map("Simulating photos", take, range(photos))
        write_record(truth_draft, truth)
    for path in outdated:
        path.unlink(missing_ok=True)
    return SimulatedFlight(folder, paths, truth_path, truth)


def _footprint_m(extent_m: float, span: Array, photos: int) -> float:
    footprint_m = extent_m / max(span.max(), 0.1)
    if not 30 <= footprint_m <= 600:
        raise InputError(
            f"{photos} photos over {extent_m:g} m need a flying height of {FOCAL * footprint_m:.0f} m; "
            "it must be 21 to 420 m."
        )
    return footprint_m


def _mask_paths(masks: str | os.PathLike[str] | None, folder: Path, photos: list[Path]) -> list[Path]:
    if masks is None:
        return []
    if Path(masks).resolve().is_relative_to(folder.resolve()):
        raise InputError(f"--vehicle-masks must lie outside {folder}, where they would be taken for photos.")
    require_folder(Path(masks))
    return [Path(masks, f"{path.stem}.png") for path in photos]
