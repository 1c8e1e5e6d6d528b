"""Histograms of oriented phase congruency (Ye et al. 2017), taken densely, around every pixel."""

import cv2

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.matching.orientation import evened
from aerloom.matching.phase_congruency import phase_congruency

CELL_PX = 0.8


def describe(grey: Array) -> Array:
    congruency, _ = phase_congruency(grey)
    level = congruency.mean(axis=0)
    return evened(blurred(cv2.merge(list(congruency - level)), CELL_PX), level)
