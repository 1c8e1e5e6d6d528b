from typing import Any

import click

import aerloom
from aerloom.cli.console import json_option, overwrite_option

mask_option = click.option("--mask", metavar="RASTER", help="Not 0 where pixels must be ignored.")


@click.group()
def evaluate() -> None:
    """Measure images, registrations and tracks."""


@evaluate.command()
@click.argument("image")
@mask_option
@json_option
def image(as_json: bool, **options: Any) -> None:
    """Entropy, gradients and standard deviation of one image."""
    _show(aerloom.evaluate_image(**options), as_json)


@evaluate.command()
@click.argument("reference")
@click.argument("aligned")
@mask_option
@click.option("--checkpoints", metavar="FILE", help="Rows of reference_x, reference_y, moving_x, moving_y.")
@click.option("--registration", metavar="RECORD", help="The one to check. [default: the record beside ALIGNED]")
@json_option
def pair(as_json: bool, **options: Any) -> None:
    """How alike two images on one grid are, and a registration's error at checkpoints."""
    _show(aerloom.evaluate_pair(**options), as_json)


@evaluate.command()
@click.argument("boxes")
@click.argument("truth")
@click.option("-o", "--output", metavar="SVG", help="Draw the precision and success plots.")
@overwrite_option
@json_option
def boxes(as_json: bool, **options: Any) -> None:
    """Precision and success of a track, in percent of the frames."""
    _show(aerloom.evaluate_boxes(**options), as_json)


def _show(record: dict[str, Any], as_json: bool) -> None:
    from aerloom.reporting.records import record_text

    figures = {
        name: float("inf") if value is None else value
        for name, value in record.items()
        if name not in ("format", "job") and not isinstance(value, list)
    }
    click.echo(
        record_text(record) if as_json else "\n".join(f"{name:24} {value:.5g}" for name, value in figures.items())
    )
