"""The geometric half of a mosaic without cameras: warps, checked on ties that they were not fitted to."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import AlignmentError
from aerloom.geometry.graphs import components
from aerloom.geometry.rotations import heading_deg
from aerloom.geometry.transforms import similarity_matrix
from aerloom.mosaicking.linked import Linked
from aerloom.mosaicking.methods import SPHERICAL, WARPS
from aerloom.mosaicking.sharpness import blurs_of
from aerloom.mosaicking.ties import (
    SURE_TIES,
    held_out,
    of_strong_pairs,
    pair_numbers,
    rows_by_photo,
    ties_of,
    transfer_errors,
    untouched_by,
)
from aerloom.mosaicking.tracks import Matches
from aerloom.mosaicking.verdict import NOT_LINKED, no_match
from aerloom.mosaicking.warped import Warped
from aerloom.mosaicking.warps.block import Block
from aerloom.runtime.workers import Workers

FEWEST_TIES, FEWEST_CHECKS = 10, 6  # of a pair, and in all
APART = 0.03  # in lengths of the frame


@dataclass(frozen=True)
class Limits:
    error: float  # the held-out ties' median, in lengths of the frame
    stretch: float
    placed: float  # the share of the linked photos


ASKED, UNASKED = Limits(0.01, 8, 0.5), Limits(0.003, 4, 0.8)  # a warp that nobody asked for has to do better


@dataclass(frozen=True)
class Stitch:
    linked: Linked
    warp: str
    placements: list[Warped]
    reasons: dict[Path, str]  # for every file of the batch that is not matched
    ties: Matches  # those that were fitted
    errors: Array  # of those that were held out, in lengths of the frame
    apart: list[tuple[int, int]]  # the pairs of photos that match well, and that the warp does not bring together
    camera_fault: str | None  # why the cameras failed, if the warp stands in for them

    @property
    def obstacles(self) -> Array:
        return np.empty((0, 2))

    @property
    def tie_places(self) -> Array:
        rows = rows_by_photo(self.ties.cameras[:, 0], len(self.linked.shots))
        return np.concatenate([at.places_of(self.ties.points[rows[at.index], 0]) for at in self.placements])


def stitch_photos(
    linked: Linked, warp: str, held: Matches | None, camera_fault: str | None, workers: Workers
) -> Stitch:
    """Raises AlignmentError unless the ties that are `held` out, by default a fifth, confirm the warp."""
    shots, count = linked.shots, len(linked.shots)
    links = linked.layout.links + linked.layout.dropped * (warp == SPHERICAL)
    if not links:
        raise _unfit(warp, "the photos lie on no one plane") if linked.layout.dropped else no_match(count)
    every = ties_of(links, count)
    held = held or held_out(every)
    ties = of_strong_pairs(every.subset(untouched_by(held, every)), FEWEST_TIES)
    if not len(ties.keys):
        raise _unfit(warp, "too few matches agree with their neighbours")
    groups = components(ties.cameras, count)
    photos = np.flatnonzero(groups == 0)
    ties = ties.subset(groups[ties.cameras[:, 0]] == 0)
    own = replace(ties, cameras=np.searchsorted(photos, ties.cameras))
    block = Block([shots[index] for index in photos], own, _rough(linked)[photos], workers)
    blurs = blurs_of([shot.crispness for shot in block.shots], own.chained(np.ones(len(own.keys), bool)))
    placements = [
        Warped(index, shots[index], fitted, blur)
        for index, fitted, blur in zip(photos.tolist(), WARPS[warp](block), blurs.tolist(), strict=True)
    ]

    limits = UNASKED if camera_fault else ASKED
    faults = _faults(placements, every, count, limits)
    placements = [placement for placement in placements if placement.index not in faults]
    errors = transfer_errors(placements, held, count)
    errors = errors[np.isfinite(errors)]
    if len(placements) < max(2, limits.placed * len(photos), count / 2 * bool(camera_fault)):
        most = Counter(faults.values()).most_common(1)
        raise _unfit(
            warp, f"it places only {len(placements)} of {count} photos" + "".join(f" ({why})" for why, _ in most)
        )
    if len(errors) < FEWEST_CHECKS:
        raise _unfit(warp, "the photos share too few points to check it")
    if (error := np.median(errors)) > limits.error:
        raise _unfit(warp, f"it misses the tie points that were held out by {error:.1%} of a photo's side")
    has_company = np.bincount(groups)[groups] > 1
    faults |= {
        index: NOT_LINKED.partition(";")[0] if has_company[index] else "it matches no other photo"
        for index in np.flatnonzero(groups).tolist()
    }
    reasons = {file.path: why for index, why in faults.items() for file in shots[index].capture.files}
    return Stitch(
        linked,
        warp,
        placements,
        linked.reasons | reasons,
        ties,
        errors,
        _apart(placements, every, count),
        camera_fault,
    )


def _rough(linked: Linked) -> Array:
    layout = linked.layout
    footprints = layout.heights / [shot.photo.lens.focal for shot in linked.shots]
    unit = np.median(footprints[np.isfinite(footprints)]) if layout.links else 1
    factors = footprints * np.exp(1j * np.radians(heading_deg(layout.attitudes))) / unit
    return np.array(list(map(similarity_matrix, factors, layout.centres @ [1, -1j] / unit)))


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


def _unfit(warp: str, reason: str) -> AlignmentError:
    advice = (
        "it needs a camera that turned on the spot, so try --warp elastic if the camera moved"
        if warp == SPHERICAL
        else "try --warp elastic for a scene with depth, or spherical if the camera turned on the spot"
        if warp in ("homography", "sphp")
        else "take the photos with more overlap, or try --warp spherical if the camera turned on the spot"
    )
    return AlignmentError(f"--warp {warp} does not fit: {reason}; {advice}.")
