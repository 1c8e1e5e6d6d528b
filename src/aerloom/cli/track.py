from typing import Any

import click

import aerloom
from aerloom.cli.console import conclude, json_option, numbers_option, overwrite_option, shown_progress


@click.command()
@click.argument("video")
@numbers_option("--box", "X,Y,W,H", "The target in the first frame, in pixels.")
@click.option("--pad", metavar="PAD", help="Instead, a pad to find: h, aruco:ID, apriltag:ID, or a picture.")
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
    conclude(result.summary(), result.record, as_json)
