"""A network composes each overlap, after Nie et al. 2023: it moves the seam a little, and chooses how wide it is."""

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import depths
from aerloom.geometry.windows import Window
from aerloom.mosaicking.blends.blend import Blend, Tones, Views
from aerloom.mosaicking.blends.multiband import band_gains
from aerloom.mosaicking.blends.shares import shared_out
from aerloom.mosaicking.seams.patchwork import NOBODY, Seams
from aerloom.networks.overlaps import REACH_CELLS, overlap_planes
from aerloom.networks.running import Weights, load_model
from aerloom.runtime.workers import Workers

CONTEXT_CELLS = 8


def compose_overlaps(
    views: Views, tones: Tones, seams: Seams, workers: Workers, weights: Weights = None
) -> dict[int, Blend]:
    network, gains = load_model("stitch", weights).network, band_gains(views, tones, seams, workers)

    def weigh(number: int) -> tuple[Window, Array]:
        view = views[number]
        window = seams.regions[number].grown(REACH_CELLS + CONTEXT_CELLS) & view.window
        owners, inside = seams.owners[window], view.inside[window.within(view.window)]
        theirs, they_see = _neighbours_look(views, tones, number, window, owners)
        ours = view.look(window) + tones[number].over(window)
        planes = overlap_planes(ours, theirs, inside & they_see, (owners == number) | (owners == NOBODY))
        shares = network.run_part(["shares"], {"overlap": planes[None]})[0][0, 0]
        shares = np.where(inside & they_see, shares, owners == number) * (depths(inside) / 2).clip(0, 1)
        reach = seams.regions[number].grown(REACH_CELLS) & window
        return reach, shares[reach.within(window)].astype(np.float32)

    return shared_out(
        gains, dict(zip(seams.shown, workers.map("Composing", weigh, seams.shown), strict=True)), seams
    )


def _neighbours_look(views: Views, tones: Tones, number: int, window: Window, owners: Array) -> tuple[Array, Array]:
    """Return the look of the other view whose own cells are nearest, and where that one sees the ground."""
    look, sees = np.zeros((*window.shape, views[number].pixels.shape[2]), np.float32), np.zeros(window.shape, bool)
    nearest = np.full(window.shape, np.inf)
    for other in set(np.unique(owners).tolist()) - {number, NOBODY}:
        view = views[other]
        shared = window & view.window
        part, distances = shared.within(window), depths(owners != other)
        is_nearer, nearest = (distances < nearest)[part], np.minimum(nearest, distances)
        look[part][is_nearer] = (view.look(shared) + tones[other].over(shared))[is_nearer]
        sees[part][is_nearer] = view.inside[shared.within(view.window)][is_nearer]
    return look, sees
