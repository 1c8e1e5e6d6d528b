"""Seams that take no notice of the picture: each cell keeps the photo that sees it most nearly from above."""

from aerloom.mosaicking.seams.patchwork import Patchwork
from aerloom.runtime.workers import Workers


def keep_nearest(patchwork: Patchwork, workers: Workers) -> None:
    """A patchwork starts so."""
