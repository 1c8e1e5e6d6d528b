"""What a simulated flight was really like, as `truth.json` states it."""

import json
from dataclasses import asdict
from pathlib import Path

from aerloom.arrays import Array
from aerloom.geometry.camera import Camera
from aerloom.geometry.earth import LocalFrame
from aerloom.reporting.records import Record
from aerloom.simulation.landscape import Landscape
from aerloom.simulation.payloads import QUANTITIES, quantity_of
from aerloom.simulation.traffic import Car

FORMAT = 1
GROUND_ALTITUDE_M = 150


def earlier_photos(truth_path: Path) -> set[Path]:
    """Return the photos of the flight that is being replaced, which would otherwise be mixed into this one."""
    try:
        names = set(json.loads(truth_path.read_bytes())["files"])
    except OSError, ValueError, LookupError, TypeError:
        return set()
    return {path for path in truth_path.parent.glob("SIM_*") if path.name in names}


def truth_of(
    land: Landscape, frame: LocalFrame, gsd_m: float, cameras: dict[Path, Camera], bands: list[str]
) -> Record:
    places, colours = land.ground_samples()
    return {
        "format": FORMAT,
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
        "samples": {
            "places": places.round(3).tolist(),
            **{band: quantity_of(band, colours).round(4).tolist() for band in bands if band in QUANTITIES},
        },
    }


def truth_of_car(car: Car, land: Landscape, times_s: Array) -> Record:
    return {
        "colour": car.colour.tolist(),
        "places": [land.terrain.on_ground(car.at(time_s)).round(3).tolist() for time_s in times_s.tolist()],
        "velocity": car.velocity.tolist(),
    }
