"""Finds where an image may lie in another at any turn and scale, by correlating thumbnails of their structure.

The image that covers less ground is turned and the other is scaled, so that each is transformed only once per
turn or per scale, and each combination costs one product and one inverse FFT.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.geometry.transforms import shrinking, similarity_matrix
from aerloom.matching import orientation
from aerloom.registration.picture import Picture

FFT_SIZES = (64, 80, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024, 1536, 2048)
LARGEST_THUMBNAIL_PX = 768
SMALLEST_THUMBNAIL_PX = 24
SWEEP_PX = 0.9  # how far a step of turn or scale moves a typical pixel of the thumbnail, halved


@dataclass(frozen=True)
class Candidate:
    score: float
    matrix: Array  # from the first image's pixels to the second's
    turn: float
    log_scale: float


def step_for(side_px: int) -> float:
    """Return the step, in radians or in the logarithm of scale, that thumbnails of this side can bridge."""
    return 2 * SWEEP_PX / (0.38 * side_px)


def search(
    first: Picture, second: Picture, log_scales: Sequence[float], turns: Sequence[float], side_px: int
) -> list[Candidate]:
    """Return the best shift of each turn and scale (second's pixels per first's) that beats its neighbours."""
    extents = first.extent, second.extent
    scores, matrices = np.zeros((len(log_scales), len(turns))), np.zeros((len(log_scales), len(turns), 3, 3))
    sweeps = cache(
        lambda swapped, step: _Sweep((first, second)[swapped], step, np.array(turns) * (-1 if swapped else 1))
    )
    for row, log_scale in enumerate(log_scales):
        swapped = int(extents[0] * np.exp(log_scale) > extents[1])
        zoom, large = np.exp(-log_scale if swapped else log_scale), (second, first)[swapped]
        step = extents[swapped] / side_px
        while max(large.window.shape) / (step * zoom) > LARGEST_THUMBNAIL_PX:
            step *= 1.25
        if extents[swapped] / step >= SMALLEST_THUMBNAIL_PX:
            scores[row], found = sweeps(swapped, step).over(large, step * zoom)
            matrices[row] = np.linalg.inv(found) if swapped else found
    wrapped = np.pad(scores, [(0, 0), (1, 1)], "wrap")
    rows, columns = np.nonzero((scores >= cv2.dilate(wrapped, np.ones((3, 3)))[:, 1:-1]) & (scores > 0))
    found = [
        Candidate(scores[r, c], matrices[r, c], turns[c], log_scales[r]) for r, c in zip(rows, columns, strict=True)
    ]
    return sorted(found, key=lambda candidate: -candidate.score)


def _structure(picture: Picture, step: float) -> Array:
    """Return a thumbnail's orientations without their local mean, which fits anywhere at the right turn."""
    field = orientation.describe(picture.shrunk(step))
    return (field - blurred(field, 3)) * (field != 0)


class _Sweep:
    """The smaller image at every turn."""

    def __init__(self, picture: Picture, step: float, turns: Array) -> None:
        field, known = _structure(picture, step), (picture.known @ [1, 1j] - (step - 1) / 2 * (1 + 1j)) / step
        self._side = int(2 * np.abs(known - known.mean()).max()) + 2
        middle = (self._side - 1) / 2 * (1 + 1j)
        placings = [similarity_matrix(factor, middle - factor * known.mean()) for factor in np.exp(1j * turns)]
        self._from_pixels = np.array(placings) @ np.linalg.inv(shrinking(step))
        self._fields = []
        for turn, placing in zip(turns, placings, strict=True):
            turned = cv2.warpAffine(field, placing[:2], (self._side, self._side))
            turned = cv2.transform(turned, similarity_matrix(np.exp(2j * turn))[:2, :2])
            self._fields.append(cv2.split(turned / (cv2.norm(turned) + 1e-9)))
        self._spectra = cache(lambda shape: [_spectra(planes, shape) for planes in self._fields])

    def over(self, large: Picture, step: float) -> tuple[Array, Array]:
        """Return each turn's best score, in standard deviations of chance, and its matrix."""
        field = _structure(large, step)
        shape = tuple(
            next(size for size in FFT_SIZES if size >= max(side + self._side // 3, self._side))
            for side in field.shape[:2]
        )
        field /= np.sqrt((field**2).sum() / (np.count_nonzero(field) + 1)) + 1e-9
        theirs, scores, places = _spectra(cv2.split(field), shape), [], []
        for ours in self._spectra(shape):
            product = cv2.mulSpectrums(theirs[0], ours[0], 0, conjB=True)
            product += cv2.mulSpectrums(theirs[1], ours[1], 0, conjB=True)
            _, best, _, place = cv2.minMaxLoc(cv2.idft(product, product, cv2.DFT_REAL_OUTPUT))
            scores.append(best / product.size)
            places.append(place)
        # The correlation wraps around. Of the shifts that a peak may mean, take the one nearest the middle.
        size, centred = np.array(shape[::-1]), (np.array(field.shape[1::-1]) - self._side) / 2
        shifts = np.tile(np.eye(3), (len(places), 1, 1))
        shifts[:, :2, 2] = (places - centred + size / 2) % size - size / 2 + centred
        return np.array(scores), shrinking(step) @ shifts @ self._from_pixels


def _spectra(planes: Sequence[Array], shape: tuple[int, ...]) -> list[Array]:
    rows, columns = planes[0].shape
    return [
        cv2.dft(cv2.copyMakeBorder(plane, 0, shape[0] - rows, 0, shape[1] - columns, cv2.BORDER_CONSTANT))
        for plane in planes
    ]
