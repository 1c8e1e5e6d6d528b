"""Feathering: a photo's weight falls evenly with the distance across a seam, and towards its own edge."""

from functools import partial

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.blends.blend import Blend, Cells, Gain, at_cells
from aerloom.mosaicking.colours.tone import Tone
from aerloom.mosaicking.seams.patchwork import Seams
from aerloom.mosaicking.views import View
from aerloom.runtime.workers import Workers

REACH_CELLS = 10  # on each side of a seam
LEAST_OWN_WEIGHT = 0.02


def feather(views: list[View], tones: list[Tone], seams: Seams, workers: Workers) -> dict[int, Blend]:
    totals, blends = Canvas(0, np.float32), {}
    for number in seams.shown:
        view = views[number]
        window = seams.regions[number].grown(REACH_CELLS + 1) & view.window
        own = seams.owners[window] == number
        across = (_depths(own) - _depths(~own)) / (2 * REACH_CELLS) + 0.5
        within = (_depths(view.inside)[window.within(view.window)] - 1) / REACH_CELLS
        weights = np.pad(np.maximum(across.clip(0, 1) * within.clip(0, 1), np.float32(LEAST_OWN_WEIGHT) * own), 1)
        reach = window.grown(1)
        totals.put(reach, totals[reach] + weights)
        blends[number] = Blend(
            Gain(window, tones[number].over(window)), reach, partial(_share, weights, reach, totals)
        )
    return blends


def _depths(mask: Array) -> Array:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)


def _share(weights: Array, window: Window, totals: Canvas, cells: Cells) -> Array:
    return at_cells(weights, window, cells) / (at_cells(totals[window], window, cells) + np.float32(1e-20))
