from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import (
    conclude,
    given,
    json_option,
    overwrite_option,
    pad_option,
    shown_progress,
    workers_option,
)

CONDITIONS = "occlusion, scale, fast-motion, out-of-view, clutter, rotation or lighting"

folder_argument = click.argument("folder", required=False, type=Path)
output_option = click.option("-o", "--output", type=Path, metavar="FOLDER", help="The same as FOLDER.")
seed_option = click.option("--seed", type=int, metavar="N", help="[default: 0]")
backgrounds_option = click.option(
    "--backgrounds", metavar="PHOTOS", help="Aerial photos for the ground. [default: generated]"
)


@click.group()
def simulate() -> None:
    """Generate test data with exact truth."""


@simulate.command()
@folder_argument
@output_option
@click.option("--photos", type=int, metavar="N", help="How many. [default: 28]")
@click.option("--pattern", metavar="NAME", help="grid, cross, strip or panorama. [default: grid]")
@click.option("--extent", type=float, metavar="M", help="The route's longer side. [default: as flown at 56 m]")
@click.option("--width", type=int, metavar="PX", help="A photo's width. [default: 1600]")
@click.option(
    "--tilt", type=float, metavar="DEG", help="Forward from straight down. [default: 0; 35 in a panorama]"
)
@click.option("--distortion", type=float, metavar="K1", help="Of the lens. [default: -0.08]")
@click.option("--relief", type=float, metavar="M", help="From the lowest to the highest ground. [default: 8]")
@click.option("--built", type=float, metavar="SHARE", help="Of parcels that have houses. [default: 0.3]")
@click.option("--building-height", type=float, metavar="M", help="Of every house. [default: 4 to 7]")
@click.option("--sensor", metavar="NAME", help="visible, thermal, multispectral or visible+thermal.")
@click.option("--control-points", type=int, metavar="N", help="Write gcp_list.txt, with N checkpoints too.")
@click.option("--moving-cars", type=int, metavar="N", help="That drive along the roads. [default: 0]")
@click.option("--vehicle-masks", type=Path, metavar="FOLDER", help="Write masks of the cars there.")
@click.option("--gps-noise", type=float, metavar="M", help="Horizontal, on each axis. [default: 0.5]")
@click.option("--altitude-noise", type=float, metavar="M", help="Vertical. [default: 1]")
@click.option("--latitude", type=float, metavar="DEG", help="[default: 46.5]")
@click.option("--longitude", type=float, metavar="DEG", help="[default: 7.5]")
@seed_option
@workers_option
@overwrite_option
@json_option
def flight(folder: Path | None, output: Path | None, as_json: bool, **options: Any) -> None:
    """Write geotagged photos of a generated landscape, and truth.json, into FOLDER."""
    target = _one_folder(folder, output)
    with shown_progress() as progress:
        result = aerloom.simulate_flight(target, **given(options), progress=progress)
    conclude(f"Wrote {len(result.photos)} photos and {result.truth_path}", result.truth, as_json)


@simulate.command()
@folder_argument
@output_option
@click.option("--strips", type=int, metavar="N", help="[default: 3]")
@click.option("--length", type=float, metavar="M", help="Of a strip. [default: 120]")
@click.option("--speed", type=float, metavar="M/S", help="[default: 12]")
@click.option("--width", type=int, metavar="PX", help="A frame's width. [default: 1920]")
@click.option("--fps", type=float, metavar="N", help="[default: 30]")
@click.option("--gps-noise", type=float, metavar="M", help="On each axis. [default: 0.5]")
@seed_option
@workers_option
@overwrite_option
@json_option
def video(folder: Path | None, output: Path | None, as_json: bool, **options: Any) -> None:
    """Write the video of a survey flight, its subtitles and truth.json into FOLDER."""
    target = _one_folder(folder, output)
    with shown_progress() as progress:
        result = aerloom.simulate_video(target, **given(options), progress=progress)
    conclude(f"Wrote {result.photos[0]} and {result.truth_path}", result.truth, as_json)


@simulate.command()
@folder_argument
@output_option
@click.option("--condition", metavar="NAME", help=f"{CONDITIONS}. [default: each in turn]")
@click.option("--count", type=int, metavar="N", help="How many descents. [default: one per condition]")
@click.option("--frames", type=int, metavar="N", help="Of each, at 30 a second. [default: 240]")
@pad_option
@backgrounds_option
@seed_option
@workers_option
@overwrite_option
@json_option
def descent(folder: Path | None, output: Path | None, as_json: bool, **options: Any) -> None:
    """Write videos of descents onto a pad, with its true boxes, into FOLDER."""
    target = _one_folder(folder, output)
    with shown_progress() as progress:
        result = aerloom.simulate_descent(target, **given(options), progress=progress)
    conclude(f"Wrote a folder for each descent into {target}", result.record, as_json)


@simulate.command()
@click.option("--runs", type=int, metavar="N", help="[default: 1]")
@seed_option
@pad_option
@click.option("--pad-size", type=float, metavar="M", help="[default: 0.6]")
@click.option("--pad-speed", type=float, metavar="M/S", help="[default: 0]")
@click.option("--height", type=float, metavar="M", help="At the start. [default: 10]")
@click.option("--offset", type=float, metavar="M", help="The most that the pad lies aside. [default: 3]")
@click.option("--gusts", type=float, metavar="M/S", help="[default: 5]")
@click.option("--latency", type=float, metavar="S", help="Of the camera. [default: 0.1]")
@click.option("--occlusion", type=float, metavar="S", help="How long the pad is once covered. [default: 1]")
@click.option("--mounted-yaw", type=float, metavar="DEG", help="Turn the camera without telling the lander.")
@click.option("--autopilot", metavar="NAME", help="ardupilot or px4. [default: ardupilot]")
@click.option("--sitl", metavar="URL", help="Fly your ArduCopter SITL, such as tcp:127.0.0.1:5760.")
@backgrounds_option
@workers_option
@json_option
def landing(as_json: bool, **options: Any) -> None:
    """Fly closed-loop landings, with a rendered camera and real MAVLink."""
    with shown_progress() as progress:
        result = aerloom.simulate_landing(**given(options), progress=progress)
    conclude(result.summary(), result.record, as_json)


def _one_folder(folder: Path | None, output: Path | None) -> Path:
    target = folder or output
    if target is None or (folder and output):
        raise click.UsageError("Name one folder to write into.")
    return target
