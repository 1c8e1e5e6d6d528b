"""Feathering: a photo's weight falls evenly with the distance across a seam, and towards its own edge."""

from aerloom.geometry.cuts import depths, signed_depths
from aerloom.mosaicking.blends.blend import Blend, Gain, Tones, Views
from aerloom.mosaicking.blends.shares import shared_out
from aerloom.mosaicking.seams.patchwork import Seams
from aerloom.runtime.workers import Workers

REACH_CELLS = 10  # on each side of a seam


def feather(views: Views, tones: Tones, seams: Seams, workers: Workers) -> dict[int, Blend]:
    gains, weights = {}, {}
    for number in seams.shown:
        view = views[number]
        window = seams.regions[number].grown(REACH_CELLS + 1) & view.window
        own = seams.owners[window] == number
        across = signed_depths(own) / (2 * REACH_CELLS) + 0.5
        within = (depths(view.inside)[window.within(view.window)] - 1) / REACH_CELLS
        gains[number] = Gain(window, tones[number].over(window))
        weights[number] = window, across.clip(0, 1) * within.clip(0, 1)
    return shared_out(gains, weights, seams)
