from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import conclude, given, json_option, overwrite_option, shown_progress, workers_option


@click.command()
@click.argument("kind", metavar="KIND", type=click.Choice(["siamese", "translate", "self-learning"], False))
@click.argument("pairs", nargs=-1, required=True, type=Path)
@click.option("-o", "--output", required=True, type=Path, metavar="PATH", help="The ONNX file to write.")
@click.option("--steps", type=int, metavar="N", help="How long to learn. [default: as the shipped model]")
@click.option("--seed", type=int, metavar="N", help="Of the random draws. [default: 0]")
@click.option(
    "--branches", metavar="NAME", help="siamese: separate for each sensor, or shared. [default: separate]"
)
@click.option("--loss", metavar="NAME", help="siamese: hard-negative or triplet. [default: hard-negative]")
@click.option("--unpaired", type=Path, metavar="FOLDER", help="siamese: also learn from images without partners.")
@click.option("--generate", is_flag=True, help="siamese: also learn from pairs that a translator makes.")
@click.option("--weights", type=Path, metavar="FILE", help="siamese: that translator. [default: the shipped one]")
@click.option("--kcg", is_flag=True, help="translate: add KCG-GAN's segmentation and losses.")
@workers_option
@overwrite_option
@json_option
def train(kind: str, pairs: tuple[Path, ...], output: Path, as_json: bool, **options: Any) -> None:
    """Train a network for `register` on your own aligned pairs.

    KIND is siamese, translate or self-learning. Each PAIRS folder holds two folders named after their sensors, with
    images of the same names. After an interruption, the same command goes on from its last checkpoint.
    """
    with shown_progress() as progress:
        result = aerloom.train(kind, pairs, output, progress=progress, **given(options))
    conclude(result.summary(), result.record, as_json)
