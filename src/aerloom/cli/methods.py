"""The options that name the mosaic's methods."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

MEANINGS = {
    "enhance": "For matching only: none, denoise, clahe, wallis or dehaze.",
    "features": "hessian, harris, sift, orb, brisk, kaze, akaze, surf or learned.",
    "matcher": "ratio, or attention for repeated patterns.",
    "estimator": "ransac, magsac or prosac.",
    "warp": "surface; or in pixels, for any scene: homography, spherical, apap, sphp, aanap, elastic, mesh, learned.",
    "colour": "gain, wallis or none.",
    "seam": "graph-cut, superpixel, dynamic or nearest.",
    "blend": "multiband, feather, none or learned.",
}
ROLES = {
    "remove": "Classes to replace by the ground. [default: all but the background]",
    "ignore": "Classes to leave out of matching.",
    "protect": "Classes that seams must not cross.",
    "keep": "The only classes to match and show.",
}


def method_options[Command: Callable[..., Any]](several: bool) -> Callable[[Command], Command]:
    names = "NAME" + ",..." * several
    options = [
        *(click.option(f"--{slot}", multiple=several, metavar=names, help=text) for slot, text in MEANINGS.items()),
        click.option("--weights", multiple=True, type=Path, metavar="MODEL", help="Your own for a learned method."),
        click.option("--segment", multiple=several, type=Path, metavar="MODEL", help="An ONNX segmenter."),
        *(click.option(f"--{role}", multiple=True, metavar="CLASS,...", help=text) for role, text in ROLES.items()),
    ]

    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add
