"""Measures the seams of a trial, and finds the worst. A spot is tied to a photo, so that any map can show it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.geometry.cuts import between
from aerloom.mosaicking.comparison.stages import Trial
from aerloom.mosaicking.neighbours import Pair
from aerloom.mosaicking.seams.patchwork import hiding_in

SPOTS = 2
STRETCH_CELLS, APART_CELLS = 4, 40


@dataclass(frozen=True)
class Spot:
    photo: Path
    point: Array  # (1, 2) in its frame


def measure_seams(trial: Trial) -> tuple[float | None, list[Spot]]:
    """Return the RMS difference of the two photos along all seams, once blended, and where that shows most."""
    found = [_steps(trial, pair) for pair in trial.borders]
    if not sum(len(cells) for cells, *_ in found):
        return None, []
    cells, owners, squares, hiding = map(np.concatenate, zip(*found, strict=True))
    showing = squares / hiding**2
    badness = np.array([showing[rows].mean() for rows in KDTree(cells).query_ball_point(cells, STRETCH_CELLS)])
    spots: list[Spot] = []
    while len(spots) < SPOTS and badness.any():
        worst = badness.argmax()
        placement = trial.solution.placements[owners[worst]]
        x, y, _, _ = placement.look(*trial.projection.lattice.to_places(cells[worst, None]).T)
        spots.append(Spot(placement.shot.photo.path, np.column_stack([x, y]).astype(float)))
        badness[np.hypot(*(cells - cells[worst]).T) < APART_CELLS] = 0
    return float(np.sqrt(squares.mean())), spots


def _steps(trial: Trial, pair: Pair) -> tuple[Array, Array, Array, Array]:
    """Return a seam's cells, their owners, the squared differences there, and how well the ground hides them."""
    views, gains = [trial.views[at] for at in pair], [trial.composition.blends[at].blend.get().gain for at in pair]
    window = gains[0].window & gains[1].window
    labels = trial.composition.seams.owners[window]
    seam, looks = between(labels == pair[0], labels == pair[1]), []
    for view, gain in zip(views, gains, strict=True):
        seam &= view.inside[window.within(view.window)]
        looks.append(view.look(window) + gain.logs[window.within(gain.window)])
    ours, theirs = (views[0].levels.values(look[seam]) for look in looks)
    cells = np.argwhere(seam)[:, ::-1] + [window.left, window.top]
    return cells, labels[seam], np.square(ours - theirs).mean(axis=1), hiding_in(looks[0])[seam]
