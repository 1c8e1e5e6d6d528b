"""The options that name the mosaic's methods."""

from collections.abc import Callable

import click

from aerloom.cli.console import Command

MEANINGS = {
    "enhance": "For matching only: none, denoise, clahe, wallis or dehaze.",
    "features": "hessian, harris, sift, orb, brisk, kaze, akaze or surf.",
    "estimator": "ransac, magsac or prosac.",
    "warp": "surface; or, in pixels and for any scene: homography, spherical, apap, sphp, aanap, elastic or mesh.",
    "colour": "gain, wallis or none.",
    "seam": "graph-cut, superpixel, dynamic or nearest.",
    "blend": "multiband, feather or none.",
}


def method_options(several: bool) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for slot, meaning in reversed(MEANINGS.items()):
            command = click.option(f"--{slot}", multiple=several, metavar="NAME" + ",..." * several, help=meaning)(
                command
            )
        return command

    return add
