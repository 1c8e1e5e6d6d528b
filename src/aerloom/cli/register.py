from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import aerloom
from aerloom.cli.console import exit_status, json_option, overwrite_option, scheduler_option, workers_option

if TYPE_CHECKING:
    from aerloom.registration.batch import Outcome


def _output_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "-o",
            "--output",
            required=True,
            type=Path,
            metavar="PATH",
            help="The GeoTIFF to write; for several, their folder.",
        ),
        click.option(
            "--georeference-only", is_flag=True, help="Correct the place, and leave the pixels untouched."
        ),
        click.option("--keep-resolution", is_flag=True, help="Keep the size of the moving image's pixels."),
        click.option("--nearest", is_flag=True, help="Take the nearest pixel, as a map of classes needs."),
        click.option("--compress", default="deflate", metavar="NAME", help="deflate, lzw, zstd, none or jpeg."),
        workers_option,
        overwrite_option,
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("reference")
@click.argument("moving", nargs=-1, required=True)
@_output_options
@click.option("--fuse", is_flag=True, help="Write one picture of both images instead.")
@click.option("--tie-points", is_flag=True, help="Also write the tie points, as GeoJSON and for QGIS.")
@click.option(
    "--method",
    default="auto",
    metavar="NAME",
    help="auto, orientation, mind, cfog, hopc, rift, mutual-information, phase-correlation or sift; or the learned "
    "siamese, translate, self-learning, pretrained or style.",
)
@click.option("--weights", metavar="FILE", help="A model from `aerloom train`, or a backbone's name or folder.")
@click.option(
    "--transform",
    default="auto",
    metavar="NAME",
    help="auto, translation, similarity, affine, homography or deformable.",
)
@click.option("--reference-bands", metavar="LIST", help="Bands to match by, such as 4,3 or VV. [default: all]")
@click.option("--moving-bands", metavar="LIST", help="The same for the moving image.")
@click.option("--reference-mask", metavar="RASTER", help="Not 0 where the reference must be ignored.")
@click.option("--moving-mask", metavar="RASTER", help="The same for the moving image.")
@scheduler_option
def register(reference: str, moving: tuple[str, ...], output: Path, as_json: bool, **options: Any) -> None:
    """Align images from other sensors or dates to a reference.

    Each MOVING image is written on the grid of REFERENCE, with a report beside it, or refused with the cause.
    """
    from aerloom.registration.batch import register_in_turn

    outcomes = register_in_turn(reference, moving, output, **options)
    _conclude(outcomes, len(moving), as_json)


@click.command()
@click.argument("record")
@click.argument("rasters", metavar="RASTER...", nargs=-1, required=True)
@_output_options
def apply(record: str, rasters: tuple[str, ...], output: Path, as_json: bool, **options: Any) -> None:
    """Apply a saved registration to other rasters of its scene.

    RECORD is the .report.json that `aerloom register` wrote. The rasters may have any resolution.
    """
    from aerloom.registration.batch import write_each
    from aerloom.registration.delivery import Delivery

    saved = aerloom.Registration.load(record)
    _conclude(
        write_each(rasters, output, lambda path: (saved, path), Delivery(**options), [record]),
        len(rasters),
        as_json,
    )


def _conclude(outcomes: Iterable[Outcome], count: int, as_json: bool) -> None:
    from aerloom.reporting.records import record_text
    from aerloom.runtime.buckets import address_of

    entries, statuses = [], [0]
    for outcome in outcomes:
        if outcome.registration:
            click.echo(
                f"{outcome.registration.summary()}\nWrote {address_of(outcome.output)} and its report", err=True
            )
            entries.append(outcome.registration.record | {"output": str(address_of(outcome.output))})
        elif outcome.error:
            if count == 1:
                raise outcome.error
            click.echo(f"Error: {outcome.source}: {outcome.error}", err=True)
            entries.append({"moving": {"name": outcome.source}, "error": str(outcome.error)})
            statuses.append(exit_status(outcome.error))
    if as_json:
        click.echo(record_text(entries[0] if count == 1 else {"format": 1, "job": "batch", "results": entries}))
    click.get_current_context().exit(max(statuses))
