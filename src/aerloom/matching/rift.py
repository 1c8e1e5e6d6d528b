"""Radiation-variation insensitive features (Li et al. 2020): corners of phase congruency, described by which
filter direction answers most around them.

As in RIFT2, a patch is turned to its own dominant direction instead of being described at every turn.
"""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred, sample
from aerloom.matching.keypoints import Keypoints, quantised
from aerloom.matching.phase_congruency import DIRECTIONS, phase_congruency

COUNT = 1200
CELLS, SAMPLES_PER_CELL, SAMPLE_STEP_PX = 6, 4, 3


def find(grey: Array) -> Keypoints:
    """Take a float32 image with NaN where nothing is known. The points are in its pixels."""
    congruency, amplitudes = phase_congruency(grey)
    corners = cv2.goodFeaturesToTrack(np.square(congruency).sum(axis=0), COUNT, 1e-3, 4)
    if corners is None:
        return Keypoints(np.empty((0, 2), np.float32), np.empty((0, 1), np.int8), np.empty(0, bool))
    doubled = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)[amplitudes.argmax(axis=0)] * amplitudes.any(
        axis=0
    )
    field = np.dstack([doubled.real, doubled.imag]).astype(np.float32)
    points = corners[:, 0]
    turns = np.angle(sample(blurred(field, 10), *points.T) @ [1, 1j]) / 2
    # A direction has no sense, so each point is described both ways round.
    points, turns = np.tile(points, (2, 1)), np.concatenate([turns, turns + np.pi])
    side = CELLS * SAMPLES_PER_CELL
    steps = (np.arange(side) - (side - 1) / 2) * SAMPLE_STEP_PX
    places = (points @ [1, 1j])[:, None] + np.exp(1j * turns)[:, None] * (steps + 1j * steps[:, None]).ravel()
    patches = sample(np.pad(blurred(field, 1), [(1, 1), (1, 1), (0, 0)]), places.real + 1, places.imag + 1) @ [
        1,
        1j,
    ]
    indexes = np.rint((np.angle(patches) - 2 * turns[:, None]) * DIRECTIONS / (2 * np.pi)).astype(int) % DIRECTIONS
    cell = np.arange(side) // SAMPLES_PER_CELL
    bins = (
        np.arange(len(points))[:, None] * CELLS**2 + (cell + CELLS * cell[:, None]).ravel()
    ) * DIRECTIONS + indexes
    histograms = np.bincount(bins.ravel(), np.abs(patches).ravel(), len(points) * CELLS**2 * DIRECTIONS)
    histograms = np.sqrt(histograms.reshape(len(points), -1, DIRECTIONS))
    centred = (histograms - histograms.mean(axis=2, keepdims=True)).reshape(len(points), -1)
    return Keypoints(points, quantised(centred), np.zeros(len(points), bool))
