from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import conclude, json_option, overwrite_option, shown_progress, workers_option


@click.group()
def simulate() -> None:
    """Generate test data with exact truth."""


@simulate.command()
@click.argument("folder", required=False, type=Path)
@click.option("-o", "--output", type=Path, metavar="FOLDER", help="The same as FOLDER.")
@click.option("--photos", type=int, metavar="N", help="How many. [default: 28]")
@click.option("--pattern", metavar="NAME", help="grid, cross or strip. [default: grid]")
@click.option("--extent", type=float, metavar="M", help="The route's longer side. [default: as flown at 56 m]")
@click.option("--width", type=int, metavar="PX", help="A photo's width. [default: 1600]")
@click.option("--tilt", type=float, metavar="DEG", help="Forward from straight down. [default: 0]")
@click.option("--distortion", type=float, metavar="K1", help="Of the lens. [default: -0.08]")
@click.option("--relief", type=float, metavar="M", help="From the lowest to the highest ground. [default: 8]")
@click.option("--built", type=float, metavar="SHARE", help="Of parcels that have houses. [default: 0.3]")
@click.option("--gps-noise", type=float, metavar="M", help="Horizontal, on each axis. [default: 0.5]")
@click.option("--altitude-noise", type=float, metavar="M", help="Vertical. [default: 1]")
@click.option("--latitude", type=float, metavar="DEG", help="[default: 46.5]")
@click.option("--longitude", type=float, metavar="DEG", help="[default: 7.5]")
@click.option("--seed", type=int, metavar="N", help="[default: 0]")
@workers_option
@overwrite_option
@json_option
def flight(folder: Path | None, output: Path | None, as_json: bool, **options: Any) -> None:
    """Write geotagged photos of a generated landscape, and truth.json, into FOLDER."""
    target = folder or output
    if target is None or (folder and output):
        raise click.UsageError("Name one folder for the photos.")
    given = {name: value for name, value in options.items() if value is not None}
    with shown_progress() as progress:
        result = aerloom.simulate_flight(target, **given, progress=progress)
    conclude(f"Wrote {len(result.photos)} photos and {result.truth_path}", result.truth, as_json)
