from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import conclude, given, json_option, overwrite_option, shown_progress, workers_option
from aerloom.cli.methods import method_options
from aerloom.cli.mosaic import inputs_argument, masks_option, sensor_option


@click.command()
@inputs_argument
@click.option(
    "-o", "--output", type=Path, metavar="PAGE.html", help="PAGE.csv is written too. [default: comparison.html]"
)
@method_options(several=True)
@sensor_option
@masks_option
@workers_option
@overwrite_option
@json_option
def compare(as_json: bool, **options: Any) -> None:
    """Try the mosaic's methods on your own photos, side by side.

    Every combination of the names is run; `all` stands for all of an option's. With no names, each method is
    tried alone against the defaults.
    """
    with shown_progress() as progress:
        result = aerloom.compare(**given(options), progress=progress)
    conclude(result.summary(), result.record, as_json)
