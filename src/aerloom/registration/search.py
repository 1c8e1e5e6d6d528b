"""Finds where an image may lie in another at any turn and scale, by correlating thumbnails of their structure.

The image that covers less ground is turned and the other is scaled, so that each is transformed only once per
turn or per scale, and each combination costs one product and one inverse FFT.
"""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.geometry.transforms import shrinking, similarity_matrix
from aerloom.matching import orientation
from aerloom.matching.picture import Picture

FFT_SIZES = (64, 96, 128, 160, 192, 256, 384, 512, 768, 1024)
LARGEST_THUMBNAIL_PX = 768
SMALLEST_THUMBNAIL_PX = 24
SWEEP_PX = 0.9  # how far a step of turn or scale moves a typical pixel of the thumbnail, halved


def step_for(side_px: int) -> float:
    """Return the step, in radians or in the logarithm of scale, that thumbnails of this side can bridge."""
    return 2 * SWEEP_PX / (0.38 * side_px)


def search(
    first: Picture, second: Picture, log_scales: Array, side_px: int, turns: Array | None = None
) -> list[Array]:
    """Return matrices from the first's pixels to the second's, the likeliest first.

    Each is the best shift at a scale and a turn (by default, any turn) that beats the neighbouring ones.
    """
    every_turn = turns is None
    if turns is None:
        turns = np.linspace(0, np.pi, 2 * round(np.pi / 2 / step_for(side_px)), endpoint=False)
    scores = np.zeros((len(log_scales), len(turns) * (1 + every_turn)))
    matrices = np.zeros((*scores.shape, 3, 3))

    @lru_cache(maxsize=1)
    def sweep(swapped: bool, step: float) -> _Sweep:
        return _Sweep(second if swapped else first, step, -turns if swapped else turns, every_turn)

    for row, log_scale in enumerate(log_scales):
        swapped = bool(first.extent * np.exp(log_scale) > second.extent)
        small, large, zoom = (second, first, np.exp(-log_scale)) if swapped else (first, second, np.exp(log_scale))
        step = small.extent / side_px
        while max(large.window.shape) / (step * zoom) > LARGEST_THUMBNAIL_PX:
            step *= 1.25
        if small.extent / step >= SMALLEST_THUMBNAIL_PX:
            found_scores, found = sweep(swapped, step).over(large, step * zoom)
            scores[row], matrices[row] = found_scores, np.linalg.inv(found) if swapped else found
    highest = cv2.dilate(np.pad(scores, [(0, 0), (1, 1)], "wrap"), np.ones((3, 3)))[:, 1:-1]
    peaks = (scores >= highest) & (scores > 0)
    return list(matrices[peaks][np.argsort(-scores[peaks], kind="stable")])


def _structure(picture: Picture, step: float) -> Array:
    """Return a thumbnail's orientations without their local mean, which fits anywhere at the right turn."""
    field = orientation.describe(picture.shrunk(step))
    return (field - blurred(field, 3)) * (field != 0)


class _Sweep:
    """The smaller image at several turns, and if `also_opposite`, then at each of them and half a circle."""

    def __init__(self, picture: Picture, step: float, turns: Array, also_opposite: bool) -> None:
        field, known = _structure(picture, step), (picture.known @ [1, 1j] - (step - 1) / 2 * (1 + 1j)) / step
        self._side = int(2 * np.abs(known - known.mean()).max()) + 2
        self._ways = (True, False) if also_opposite else (True,)
        middle = (self._side - 1) / 2 * (1 + 1j)
        factors = np.concatenate([np.exp(1j * turns) * (1 if ahead else -1) for ahead in self._ways])
        placings = [similarity_matrix(factor, middle - factor * known.mean()) for factor in factors]
        self._from_pixels = np.array(placings) @ np.linalg.inv(shrinking(step))
        self._fields = []
        for turn, placing in zip(turns, placings, strict=False):
            turned = cv2.warpAffine(field, placing[:2], (self._side, self._side))
            doubled = similarity_matrix(np.exp(2j * turn) / (cv2.norm(turned) + 1e-9))
            self._fields.append(cv2.split(cv2.transform(turned, doubled[:2, :2])))
        self._shape: tuple[int, ...] = ()
        self._spectra: list[list[Array]] = []

    def over(self, large: Picture, step: float) -> tuple[Array, Array]:
        """Return each turn's best score, in standard deviations of chance, and its matrix."""
        field = _structure(large, step)
        needed = [max(side + self._side // 4, self._side) for side in field.shape[:2]]
        shape = tuple(next((size for size in FFT_SIZES if size >= side), side) for side in needed)
        if shape != self._shape:
            self._shape, self._spectra = shape, [_spectra(planes, shape) for planes in self._fields]
        field /= np.sqrt((field**2).sum() / (np.count_nonzero(field) + 1)) + 1e-9
        theirs, scores, places = _spectra(cv2.split(field), shape), [], []
        product, other = np.empty((2, *shape), np.float32)
        # Half a circle leaves a doubled angle as it is, so it only turns the correlation into a convolution.
        for ahead in self._ways:
            for ours in self._spectra:
                cv2.mulSpectrums(theirs[0], ours[0], 0, product, conjB=ahead)
                product += cv2.mulSpectrums(theirs[1], ours[1], 0, other, conjB=ahead)
                best = cv2.idft(product, other, cv2.DFT_REAL_OUTPUT).argmax()
                scores.append(other.flat[best] / other.size)
                places.append(np.subtract(divmod(best, shape[1])[::-1], 0 if ahead else self._side - 1))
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
