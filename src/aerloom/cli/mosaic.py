from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import conclude, json_option, overwrite_option, shown_progress, workers_option


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=Path)
@click.option("-o", "--output", required=True, type=Path, metavar="MAP.tif", help="The GeoTIFF to write.")
@click.option("--gsd", type=float, metavar="M", help="Metres per pixel. [default: the photos' own]")
@click.option("--crs", metavar="CRS", help="Such as EPSG:2263. [default: the flight's UTM zone]")
@click.option(
    "--compress",
    metavar="NAME",
    help="jpeg, deflate, lzw, zstd or none. [default: jpeg for 8-bit colour, else deflate]",
)
@workers_option
@overwrite_option
@json_option
def mosaic(as_json: bool, **options: Any) -> None:
    """Turn drone photos into one georeferenced map.

    Each INPUT is a geotagged JPEG or TIFF, or a folder of them with its subfolders. MAP.report.html and
    MAP.report.json, beside the map, say how good it is and what became of every photo.
    """
    with shown_progress() as progress:
        result = aerloom.mosaic(**options, progress=progress)
    conclude(result.summary(), result.record, as_json)
