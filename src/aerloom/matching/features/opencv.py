"""Runs one of OpenCV's detectors, and gives its descriptors the form of ours."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grey import to_bytes
from aerloom.matching.keypoints import Detector, Keypoints, quantised, spread_out

SURPLUS = 2  # found for each one that is kept, so that they can be spread out


def detector_of(create: Callable[[int], Any], vectors: Callable[[Array], Array] = quantised) -> Detector:
    """`create` is told how many keypoints are enough."""

    def detect(grey: Array, count: int) -> Keypoints:
        return detected(create(SURPLUS * count), to_bytes(grey), None, count, vectors)

    return Detector(detect, has_pyramid=True, require=lambda: create(1))


def detected(
    finder: Any, image: Array, mask: Array | None, count: int, vectors: Callable[[Array], Array]
) -> Keypoints:
    found, descriptors = finder.detectAndCompute(image, mask)
    if not found:
        return Keypoints(
            np.empty((0, 2), np.float32),
            vectors(np.empty((0, finder.descriptorSize()), np.uint8)),
            np.empty(0, bool),
        )
    points, strengths = np.asarray(cv2.KeyPoint.convert(found)), np.array([keypoint.response for keypoint in found])
    columns, rows = points.astype(int).T
    chosen = spread_out(columns, rows, strengths, max(image.shape), count)
    return Keypoints(points[chosen], vectors(descriptors[chosen]), np.zeros(len(chosen), bool))


def signs_of_bits(descriptors: Array) -> Array:
    """Return vectors whose squared distance grows as the bits' Hamming distance."""
    bits = np.unpackbits(descriptors, axis=1).astype(np.int8)
    size = int(127 / np.sqrt(bits.shape[1]))
    # Whole numbers of one size fall short of the length 127. One more, the same for all, makes up for that.
    filler = np.full(len(bits), np.sqrt(127**2 - size**2 * bits.shape[1]), np.int8)
    return np.column_stack([(2 * bits - 1) * size, filler])
