import re
from typing import Any

import click

import aerloom
from aerloom.cli.console import conclude, json_option, overwrite_option, shown_progress


def _box(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        left, top, width, height = map(float, re.split(r"[,;\s]+", text.strip("()[] \t\r\n")))
    except ValueError as error:
        raise click.BadParameter(f"{text} is not four numbers, such as 120,80,40,30.") from error
    return [left, top, width, height]


@click.command()
@click.argument("video")
@click.option(
    "--box", callback=_box, required=True, metavar="X,Y,W,H", help="The target in the first frame, in pixels."
)
@click.option("-o", "--output", required=True, metavar="CSV", help="A row per frame.")
@click.option("--preview", metavar="VIDEO", help="Also write the video with the boxes drawn in.")
@click.option("--core", default="kcf", metavar="NAME", help="kcf, nano or plain-kcf. [default: kcf]")
@click.option("--weights", metavar="FOLDER", help="NanoTrack's two ONNX files, for --core nano.")
@click.option("--fps", type=float, metavar="N", help="The rate of a folder's frames. [default: 30]")
@overwrite_option
@json_option
def track(as_json: bool, **options: Any) -> None:
    """Follow a target through VIDEO: a file, a folder of frames, a camera's number or a stream's address."""
    with shown_progress() as progress:
        result = aerloom.track(**options, progress=progress)
    conclude(result.summary, result.record, as_json)
