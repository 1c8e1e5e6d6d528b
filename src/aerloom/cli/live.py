from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import conclude, given, json_option, overwrite_option, shown_progress, workers_option


@click.command()
@click.argument("source")
@click.option("-o", "--output", required=True, type=Path, metavar="MAP.tif", help="The map to write at the end.")
@click.option("--connect", metavar="URL", help="MAVLink telemetry, such as udpin:127.0.0.1:14550.")
@click.option("--fov", type=float, metavar="DEG", help="A video's angle of view across its long side.")
@click.option("--port", type=int, metavar="N", help="Of the page. [default: 8765, or any that is free]")
@click.option("--idle", type=float, metavar="S", help="Finish after so long without a frame. [default: never]")
@click.option("--boundary", type=Path, metavar="FILE", help="GeoJSON of the area to fly, and to crop to.")
@click.option("--basemap", type=Path, metavar="RASTER", help="An existing map to place the finished one on.")
@click.option("--gsd", type=float, metavar="M", help="Metres per pixel. [default: the frames' own]")
@click.option("--crs", metavar="CRS", help="Such as EPSG:2263. [default: the flight's UTM zone]")
@click.option("--resume", is_flag=True, help="Go on with the key frames in MAP.frames.")
@workers_option
@overwrite_option
@json_option
def live(as_json: bool, **options: Any) -> None:
    """Show a map growing while the drone flies, and finish it at the end or on Ctrl-C.

    SOURCE is a folder that is filling, a video, a camera's number, or an RTSP or UDP stream's address.
    """
    with shown_progress() as progress:
        result = aerloom.live(**given(options), announce=lambda text: click.echo(text, err=True), progress=progress)
    conclude(result.summary(), result.record, as_json)
