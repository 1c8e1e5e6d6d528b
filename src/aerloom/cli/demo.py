from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import conclude, json_option, overwrite_option, shown_progress, workers_option


@click.command()
@click.argument("folder", default="aerloom-demo", type=Path)
@workers_option
@overwrite_option
@json_option
def demo(as_json: bool, **options: Any) -> None:
    """Simulate a flight, map it, and measure the map's error.

    The photos, the map and its report go into FOLDER [default: aerloom-demo].
    """
    with shown_progress() as progress:
        result = aerloom.demo(**options, progress=progress)
    conclude(result.summary(), result.mosaic.record | {"against_truth": result.accuracy}, as_json)
