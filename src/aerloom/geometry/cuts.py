"""Minimum cuts through a grid of cells."""

from typing import Any

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.windows import Window


def touching(mask: Array, reach: int = 1) -> Array:
    """Return the cells of a mask and those within `reach` of it."""
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)).view(bool)


def between(first: Array, second: Array) -> Array:
    """Return the cells on both sides of the border of two masks."""
    return (touching(first) & second) | (touching(second) & first)


def minimum_cut(prices: Array, first: Array, second: Array, free: Array) -> Array:
    """Share the free cells between two masks so that their border is cheapest, and return the new first mask.

    Cells that are in neither mask cost nothing to pass.
    """
    return _shared_out(cv2.detail.GraphCutSeamFinder("COST_COLOR", 1e7, 0), prices, first, second, free)


def cheapest_path(prices: Array, first: Array, second: Array, free: Array) -> Array:
    """As `minimum_cut`, but by dynamic programming, so the border never turns back."""
    return _shared_out(cv2.detail.DpSeamFinder("COLOR"), prices, first, second, free)


def uncontested(first: Array, second: Array, free: Array) -> Array | None:
    """Return the new first mask, or None if there are free cells and a border has to be found."""
    has_first, has_second = (first & ~free).any(), (second & ~free).any()
    if free.any() and has_first and has_second:
        return None
    return first | free if has_first else first & ~free if has_second else first


def _shared_out(finder: Any, prices: Array, first: Array, second: Array, free: Array) -> Array:
    if (plain := uncontested(first, second, free)) is not None:
        return plain
    first_only, second_only = first & ~free, second & ~free
    whole = Window(0, 0, *free.shape[::-1])
    part = (whole.where(free).grown(1) & whole).within(whole)
    # OpenCV prices a cell at 1 plus the squared difference of two images; these two make that our price.
    image = np.zeros((*free[part].shape, 3), np.float32)
    blank = image.copy()
    image[..., 0] = np.sqrt(50 * prices[part]) * (first | second)[part]
    # Between two equally cheap cuts it leaves the cells on arbitrary sides, so a little noise breaks the ties.
    image[..., 1] = np.random.default_rng(0).random(image.shape[:2], np.float32)
    masks = [(only | free)[part].astype(np.uint8) for only in (first_only, second_only)]
    first_only[part] = finder.find([image, blank], [(0, 0), (0, 0)], masks)[0].get()
    return first_only
