"""Decides which warped photos can be trusted, by ties that the warp was not fitted to."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import AlignmentError
from aerloom.mosaicking.methods import SPHERICAL
from aerloom.mosaicking.ties import SURE_TIES, of_strong_pairs, pair_numbers, transfer_errors
from aerloom.mosaicking.tracks import Matches, rows_by_photo
from aerloom.mosaicking.warped import Warped

FEWEST_CHECKS = 6
APART = 0.03  # in lengths of the frame


@dataclass(frozen=True)
class Limits:
    error: float  # the held-out ties' median, in lengths of the frame
    stretch: float
    of_linked: float  # the share of photos that must be placed
    of_all: float


ASKED, UNASKED = Limits(0.01, 8, 0.5, 0), Limits(0.003, 4, 0.8, 0.5)  # a fallback has to do better


@dataclass(frozen=True)
class Check:
    faults: dict[int, str]  # the photos that are left out, with the reason
    errors: Array  # of the held-out ties, in lengths of the frame
    apart: list[tuple[int, int]]  # the pairs of photos that match well, and that the warp does not bring together


def check_warp(
    warp: str, placements: list[Warped], ties: Matches, held: Matches, count: int, limits: Limits
) -> Check:
    """Raises AlignmentError unless enough of the `count` photos pass."""
    faults = _faults(placements, ties, count, limits)
    kept = [placement for placement in placements if placement.index not in faults]
    if len(kept) < max(2, limits.of_linked * len(placements), limits.of_all * count):
        commonest = "".join(f" ({why})" for why, _ in Counter(faults.values()).most_common(1))
        raise unfit(warp, f"it places only {len(kept)} of {count} photos{commonest}")
    errors = transfer_errors(kept, held, count)
    errors = errors[np.isfinite(errors)]
    if len(errors) < FEWEST_CHECKS:
        raise unfit(warp, "the photos share too few points to check it")
    if (error := np.median(errors)) > limits.error:
        raise unfit(warp, f"it misses the tie points that were held out by {error:.1%} of a photo's side")
    return Check(faults, errors, _apart(kept, ties, count))


def unfit(warp: str, reason: str) -> AlignmentError:
    advice = (
        "--warp elastic if the camera moved" if warp == SPHERICAL else "--warp spherical if the camera only turned"
    )
    if warp in ("homography", "sphp"):
        advice += ", or elastic for a scene with depth"
    return AlignmentError(f"--warp {warp} does not fit: {reason}; try {advice}.")


def _faults(placements: list[Warped], ties: Matches, count: int, limits: Limits) -> dict[int, str]:
    faults = {
        at.index: "too stretched or folded on the plane"
        for at in placements
        if not at.warp.stretch < limits.stretch
    }
    errors = transfer_errors([at for at in placements if at.index not in faults], ties, count).repeat(2)
    rows = rows_by_photo(ties.cameras.ravel(), count)
    for placement in placements:
        known = errors[rows[placement.index]]
        known = known[np.isfinite(known)]
        if not (len(known) and np.median(known) < 2 * limits.error):
            faults.setdefault(placement.index, "the tie points do not meet")
    return faults


def _apart(placements: list[Warped], ties: Matches, count: int) -> list[tuple[int, int]]:
    ties = of_strong_pairs(ties, SURE_TIES)
    pairs, missed = pair_numbers(ties), transfer_errors(placements, ties, count) > APART
    firsts = np.unique(pairs, return_index=True)[1]
    return list(map(tuple, ties.cameras[firsts[2 * np.bincount(pairs, missed) > np.bincount(pairs)]].tolist()))
