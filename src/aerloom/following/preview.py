"""Draws the tracker's verdict into a frame."""

import cv2

from aerloom.arrays import Array
from aerloom.tracking.pose import Box

COLOURS = {"tracking": (0, 230, 118), "uncertain": (255, 170, 0), "absent": (255, 70, 70)}


def annotated(picture: Array, box: Box | None, state: str, confidence: float) -> Array:
    picture, colour, size = picture.copy(), COLOURS[state], max(len(picture) / 720, 0.5)
    if box:
        cv2.rectangle(picture, [round(value) for value in box], colour, max(round(2 * size), 1))
    cv2.rectangle(picture, (0, 0, round(215 * size), round(40 * size)), (0, 0, 0), cv2.FILLED)
    text, corner = f"{state} {confidence:.2f}" if box else state, (round(10 * size), round(28 * size))
    cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.8 * size, colour, 1, cv2.LINE_AA)
    return picture
