from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import conclude, given, json_option, overwrite_option, shown_progress, workers_option
from aerloom.networks.kinds import KINDS


@click.command()
@click.argument("kind", metavar="KIND", type=click.Choice(KINDS, False))
@click.argument("folders", metavar="FOLDER...", nargs=-1, required=True, type=Path)
@click.option("-o", "--output", required=True, type=Path, metavar="PATH", help="The ONNX file to write.")
@click.option("--steps", type=int, metavar="N", help="How long to learn. [default: by KIND]")
@click.option("--seed", type=int, metavar="N", help="Of the random draws. [default: 0]")
@click.option(
    "--branches", metavar="NAME", help="siamese: separate for each sensor, or shared. [default: separate]"
)
@click.option("--loss", metavar="NAME", help="siamese: hard-negative or triplet. [default: hard-negative]")
@click.option("--unpaired", type=Path, metavar="FOLDER", help="siamese: also learn from images without partners.")
@click.option("--generate", is_flag=True, help="siamese: also learn from pairs that a translator makes.")
@click.option(
    "--weights",
    metavar="FILE",
    help="siamese: that translator. stitch: the start, or none. [default: the shipped one]",
)
@click.option("--kcg", is_flag=True, help="translate: add KCG-GAN's segmentation and losses.")
@click.option("--classes", multiple=True, metavar="NAME,...", help="segment: of the masks' values, dark to bright.")
@workers_option
@overwrite_option
@json_option
def train(kind: str, folders: tuple[Path, ...], output: Path, as_json: bool, **options: Any) -> None:
    """Train a network on your own images.

    \b
    For `register`, on aligned pairs; a FOLDER holds one folder for each sensor:
      siamese, translate, self-learning
    For `mosaic`, without labels; a FOLDER is a flight:
      features, matcher, stitch
    For `mosaic --segment`, on the two folders IMAGES MASKS:
      segment

    After an interruption, the same command goes on from its last checkpoint.
    """
    with shown_progress() as progress:
        result = aerloom.train(kind, folders, output, progress=progress, **given(options))
    conclude(result.summary(), result.record, as_json)
