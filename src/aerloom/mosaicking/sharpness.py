"""Finds the photos that are blurred, by comparing their fine detail with others' on the same ground."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.bundle import Sightings
from aerloom.geometry.graphs import summing
from aerloom.geometry.sampling import halved, resized, sample
from aerloom.mosaicking.overlap_fit import Overlaps

SAMPLES_PER_PHOTO = 150


def crispness_of(grey: Array) -> Array:
    """Return a small map of the logarithm of fine detail over coarser detail, which contrast does not change."""
    shape = grey.shape[0] // 32 + 1, grey.shape[1] // 32 + 1
    energies = []
    for level in (grey, halved(halved(grey))):
        # Every fourth row tells as much as all of them.
        energy = np.abs(cv2.Laplacian(level, -1)[:: max(len(level) // (8 * shape[0]), 1)])
        energies.append(resized(energy, shape, cv2.INTER_AREA) + 0.5)
    return np.log(energies[0] / energies[1])


def blurs_of(crispness: list[Array], sightings: Sightings) -> Array:
    """Return how much less crisp than the usual each camera's photo is, as a logarithm."""
    count = len(crispness)
    step = len(sightings.points) // (SAMPLES_PER_PHOTO * count) + 1
    rows = np.flatnonzero(sightings.points % step == 0)
    sightings = Sightings(sightings.cameras[rows], sightings.points[rows] // step, sightings.seen[rows])
    sightings = sightings.subset(np.ones(len(rows), bool))
    values = []
    for table, seen in zip(crispness, sightings.by_camera(sightings.seen, count), strict=True):
        values.append(sample(table, *(seen * max(table.shape) + (np.array(table.shape[::-1]) - 1) / 2).T))
    overlaps = Overlaps(sightings.points, np.ones(len(sightings.points)))
    levels = overlaps.fit(summing(sightings.cameras, count).T, np.concatenate(values)[:, None], np.ones(count))[
        :, 0
    ]
    return np.median(levels) - levels
