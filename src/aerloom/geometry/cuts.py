"""Minimum cuts through a grid of cells."""

from functools import cache

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.windows import Window


def touching(mask: Array, reach: int = 1) -> Array:
    """Return the cells of a mask and those within `reach` of it."""
    return cv2.dilate(mask.view(np.uint8), _square(reach)).view(bool)


@cache
def _square(reach: int) -> Array:
    return np.ones((2 * reach + 1,) * 2, np.uint8)


@cache
def _noise(size: int) -> Array:
    return np.random.default_rng(0).random(size, np.float32)


def between(first: Array, second: Array) -> Array:
    """Return the cells on both sides of the border of two masks."""
    return (touching(first) & second) | (touching(second) & first)


def uncontested(first: Array, second: Array, free: Array) -> Array | None:
    """Return the new first mask, or None if there are free cells and a border has to be found."""
    has_first, has_second = (first & ~free).any(), (second & ~free).any()
    if free.any() and has_first and has_second:
        return None
    return first | free if has_first else first & ~free if has_second else first


def minimum_cut(prices: Array, first: Array, second: Array, free: Array) -> Array:
    """Share the free cells between two masks so that their border is cheapest, and return the new first mask.

    Cells that are in neither mask cost nothing to pass.
    """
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
    image[..., 1] = _noise(1 << (size := free[part].size).bit_length())[:size].reshape(image.shape[:2])
    masks = [(only | free)[part].astype(np.uint8) for only in (first_only, second_only)]
    finder = cv2.detail.GraphCutSeamFinder("COST_COLOR", 1e7, 0)
    first_only[part] = finder.find([image, blank], [(0, 0), (0, 0)], masks)[0].get()  # type: ignore[arg-type, list-item]
    return first_only


def depths(mask: Array) -> Array:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)


def signed_depths(mask: Array) -> Array:
    return depths(mask) - depths(~mask)
