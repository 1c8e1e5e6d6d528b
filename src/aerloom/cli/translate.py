from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import overwrite_option, shown_progress, workers_option


@click.command()
@click.argument("image")
@click.option("-o", "--output", required=True, type=Path, metavar="PATH", help="The GeoTIFF, PNG or JPEG to write.")
@click.option("--to", required=True, metavar="SENSOR", help="sar, thermal or optical; or one of your own model's.")
@click.option("--weights", metavar="FILE", help="A model from `aerloom train translate`.")
@click.option("--bands", metavar="LIST", help="Bands to use, such as 4,3 or VV. [default: all]")
@workers_option
@overwrite_option
def translate(image: str, output: Path, **options: Any) -> None:
    """Draw an image as another sensor might see it.

    The grey picture is a network's guess, to match by or to learn from. It measures nothing.
    """
    with shown_progress() as progress:
        aerloom.translate(image, output, progress=progress, **options)
    click.echo(f"Wrote {output}", err=True)
