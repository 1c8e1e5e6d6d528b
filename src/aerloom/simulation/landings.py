"""Closes the loop: a rendered camera, the real `Lander`, MAVLink bytes, and an aircraft in gusts."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerloom.errors import InputError
from aerloom.formats.mavlink import Link
from aerloom.landing.lander import Lander
from aerloom.landing.pads import PadName, checked_size, pad_named
from aerloom.reporting.records import Record
from aerloom.runtime.workers import Progress, local_workers
from aerloom.simulation.autopilot import Pipe, StandIn
from aerloom.simulation.descent import FOV_DEG, background_photos
from aerloom.simulation.landing_camera import TOUCHDOWN_M, Conditions, LandingCamera, Outcome, is_wrong
from aerloom.simulation.multirotor import Gusts, Multirotor
from aerloom.simulation.ranges import require_in_range

FORMAT = 1
PATIENCE_S, PATIENCE_S_PER_M = 20.0, 3.0
AUTOPILOTS = ("ardupilot", "px4")


@dataclass(frozen=True)
class Landings:
    record: Record

    def summary(self) -> str:
        record = self.record
        text = f"{record['landed']} of {record['runs']} landed"
        if record["landed"]:
            misses_cm = 100 * np.array(record["miss_m"])
            text += (
                f", a median {np.median(misses_cm):.1f} cm and at worst {misses_cm.max():.1f} cm from the middle"
            )
            text += f", in a median {np.median(record['landing_s']):.1f} s"
        return f"{text}. {record['wrong_messages']} of {record['messages']} messages had a wrong target."


def simulate_landing(
    *,
    runs: int = 1,
    seed: int = 0,
    pad: PadName = "h",
    pad_size: float = 0.6,
    height: float = 10.0,
    offset: float = 3.0,
    gusts: float = 5.0,
    latency: float = 0.1,
    occlusion: float = 1.0,
    pad_speed: float = 0.0,
    mounted_yaw: float = 0.0,
    autopilot: str = "ardupilot",
    sitl: str | None = None,
    backgrounds: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Landings:
    """Fly landings with a 720p camera of 70 degrees, whose focal length is 2 % off and whose mount is 1 degree off.

    Args:
        height: At the start, in metres, and `offset` the most that the pad then lies aside.
        gusts: Their peak, in metres a second.
        latency: The camera's, in seconds, and `occlusion` how long the pad is once covered.
        mounted_yaw: By how many degrees the camera is turned without the lander being told.
        autopilot: Whose messages the built-in aircraft speaks: ardupilot or px4.
        sitl: The link to an ArduCopter SITL to fly instead. A vehicle that is not simulated is refused.
        backgrounds: An aerial photo, or a folder of them, for the ground.
    """
    require_in_range(
        runs=(runs, 1, 100_000),
        seed=(seed, 0, 2**63),
        height=(height, 0.5, 20),
        offset=(offset, 0, 10),
        gusts=(gusts, 0, 20),
        latency=(latency, 0, 1),
        occlusion=(occlusion, 0, 10),
        pad_speed=(pad_speed, 0, 1.5),
        mounted_yaw=(mounted_yaw, -360, 360),
    )
    if autopilot.lower() not in AUTOPILOTS or (sitl and (autopilot.lower() != "ardupilot" or pad_speed)):
        raise InputError("--autopilot is ardupilot or px4; --sitl flies ArduCopter onto a pad that lies still.")
    design, photos = pad_named(pad), background_photos(backgrounds, seed)
    conditions = Conditions(
        design, checked_size(pad_size), height, offset, gusts, latency, occlusion, pad_speed, mounted_yaw
    )

    def fly(run: int) -> Outcome:
        return flown(conditions, autopilot.lower(), photos[run % len(photos)], np.random.default_rng((seed, run)))

    with local_workers(1 if sitl else workers, progress) as pool:
        if sitl:
            from aerloom.simulation.sitl import fly_sitl

            outcomes = list(pool.counted("Landing", fly_sitl(sitl, conditions, photos, runs, seed), runs))
        else:
            outcomes = pool.map("Landing", fly, range(runs))
    landed = [outcome for outcome in outcomes if outcome.miss_m is not None]
    return Landings({
        "format": FORMAT,
        "job": "simulate landing",
        "runs": runs,
        "seed": seed,
        "landed": len(landed),
        "miss_m": [round(outcome.miss_m or 0, 4) for outcome in landed],
        "landing_s": [round(outcome.seconds, 2) for outcome in landed],
        "messages": sum(outcome.messages for outcome in outcomes),
        "wrong_messages": sum(outcome.wrong_messages for outcome in outcomes),
        "notices": sorted({text for outcome in outcomes for text in outcome.notices}),
    })  # fmt: skip


def flown(conditions: Conditions, autopilot: str, photo: Path | None, random: np.random.Generator) -> Outcome:
    camera, (bearing, heading, course) = LandingCamera(conditions, photo, random), random.uniform(-np.pi, np.pi, 3)
    start = conditions.offset * np.sqrt(random.random()) * np.exp(1j * bearing)
    craft = Multirotor(complex(start), conditions.height, heading, Gusts(conditions.gusts, random))
    along, (ours, theirs) = complex(conditions.pad_speed * np.exp(1j * course)), Pipe.pair()
    stand_in = StandIn(
        craft, Link(lambda: theirs, "lander", 1, 1), autopilot, conditions.latency, bool(along), random
    )

    def clock() -> float:
        stand_in.answer()
        return craft.time_s

    stand_in.step()
    notices: list[str] = []
    link, wrong = Link(lambda: ours, "the simulated aircraft"), 0
    lander = Lander(
        conditions.pad, conditions.pad_size, fov=FOV_DEG, connect=link, notify=notices.append, clock=clock
    )
    while craft.height_m > TOUCHDOWN_M and craft.time_s < PATIENCE_S + PATIENCE_S_PER_M * conditions.height:
        if arrival := camera.look(craft.time_s, craft.position, craft.angles, along * craft.time_s):
            count = len(stand_in.targets)
            lander.update(*arrival)
            stand_in.answer()
            was = along * (craft.time_s - conditions.latency)
            wrong += sum(is_wrong(t - [was.real, was.imag, 0], craft.height_m) for t in stand_in.targets[count:])
        stand_in.step()
    miss_m = abs(craft.place - along * craft.time_s) if craft.height_m <= TOUCHDOWN_M else None
    return Outcome(miss_m, craft.time_s, len(stand_in.targets), wrong, notices)
