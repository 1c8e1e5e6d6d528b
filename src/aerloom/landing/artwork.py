"""Draws pads. Lengths are in pad sizes from the pad's middle, with x to the right and y down."""

import cv2
import numpy as np

from aerloom.arrays import Array

SHEET = 1.25  # the side of a drawing, with its white margin
RING_INSIDE = 0.43
LETTER_WIDTH, LETTER_HEIGHT, LEG, BAR = 0.42, 0.52, 0.105, 0.15
INNER_MARK = 0.11  # the size of the small H pad that stays in view at touchdown
INNER_GAP = 0.16  # its ring has four gaps this wide, so that it is never taken for a whole pad farther away
INNER_DISC = 0.07  # the radius of the ground that it stands on


def places(side_px: int) -> Array:
    """Return where the rows, or the columns, of a drawing lie."""
    return ((np.arange(side_px) + 0.5) / side_px - 0.5).astype(np.float32) * np.float32(SHEET)


def letter_pad(side_px: int) -> Array:
    return _with_inner_mark(np.uint8(255) * ~_ring_and_letter(places(side_px)), light=True)


def marker_pad(cells: Array, side_px: int) -> Array:
    """`cells` are the marker's black and white squares, border included."""
    cell = np.floor((places(side_px) + 0.5) * len(cells)).astype(int).clip(-1, len(cells)) + 1
    drawing = np.pad(cells, 1, constant_values=255)[np.ix_(cell, cell)]
    # A middle cell must keep its colour, or the marker would read as another.
    return _with_inner_mark(drawing, light=not (len(cells) % 2 and cells[len(cells) // 2, len(cells) // 2]))


def picture_pad(picture: Array, side_px: int) -> Array:
    """The picture's longer side is the pad's size. Around it, its own border goes on."""
    zoom = side_px / SHEET / max(picture.shape)
    width, height = (side_px - 2 * round((side_px - zoom * side) / 2) for side in picture.shape[::-1])
    fitted = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    return np.pad(fitted, [((side_px - side) // 2,) * 2 for side in fitted.shape], "edge")


def _ring_and_letter(axis: Array, gap: float = 0) -> Array:
    x, y = np.abs(axis), np.abs(axis)[:, None]
    squared = x * x + y * y
    ring = (squared > RING_INSIDE**2) & (squared < 0.25) & ((x >= gap / 2) & (y >= gap / 2))
    legs = ((x > LETTER_WIDTH / 2 - LEG) & (x < LETTER_WIDTH / 2)) & (y < LETTER_HEIGHT / 2)
    return ring | legs | ((x < LETTER_WIDTH / 2) & (y < BAR / 2))


def _with_inner_mark(drawing: Array, light: bool) -> Array:
    axis = places(len(drawing))
    near = np.abs(axis) < INNER_DISC
    middle, disc = np.ix_(near, near), np.hypot(axis[near], axis[near, None]) < INNER_DISC
    drawing[middle] = np.where(
        disc, 255 * (_ring_and_letter(axis[near] / INNER_MARK, INNER_GAP) == light), drawing[middle]
    )
    return drawing
