"""The geometric half of a mosaic without cameras: from links to warped photos."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.graphs import components
from aerloom.geometry.rotations import heading_deg
from aerloom.geometry.transforms import similarity_matrix
from aerloom.mosaicking.faults import NOT_LINKED
from aerloom.mosaicking.linked import Linked
from aerloom.mosaicking.methods import SPHERICAL, WARPS
from aerloom.mosaicking.sharpness import blurs_of
from aerloom.mosaicking.stitch_verdict import ASKED, UNASKED, Check, check_warp, unfit
from aerloom.mosaicking.ties import (
    held_out,
    of_strong_pairs,
    ties_of,
    untouched_by,
)
from aerloom.mosaicking.tracks import Matches, rows_by_photo
from aerloom.mosaicking.verdict import no_match
from aerloom.mosaicking.warped import Warped
from aerloom.mosaicking.warps.block import Block
from aerloom.runtime.workers import Workers

FEWEST_TIES = 10  # of a pair


@dataclass(frozen=True)
class Stitch:
    linked: Linked
    warp: str
    placements: list[Warped]
    reasons: dict[Path, str]  # for every file of the batch that is not matched
    ties: Matches  # those that were fitted
    check: Check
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
    layout, count, is_turning = linked.layout, len(linked.shots), warp == SPHERICAL
    if not (links := layout.links + layout.dropped * is_turning):
        raise unfit(warp, "the photos lie on no one plane") if layout.dropped else no_match(count)
    every = ties_of(links, count)
    held = held or held_out(every)
    usable = untouched_by(held, every) & (is_turning | (layout.groups[every.cameras[:, 0]] == 0))
    ties = of_strong_pairs(every.subset(usable), FEWEST_TIES)
    if not len(ties.keys):
        raise unfit(warp, "too few matches agree with their neighbours")
    joined = components(ties.cameras, count) == 0
    ties = ties.subset(joined[ties.cameras[:, 0]])
    placements = _warped(linked, np.flatnonzero(joined), ties, warp, workers)
    check = check_warp(warp, placements, every, held, count, UNASKED if camera_fault else ASKED)
    faults = check.faults | {
        index: NOT_LINKED.cause if index in every.cameras else "it matches no other photo"
        for index in np.flatnonzero(~joined).tolist()
    }
    reasons = {file.path: why for index, why in faults.items() for file in linked.shots[index].capture.files}
    kept = [placement for placement in placements if placement.index not in faults]
    return Stitch(linked, warp, kept, linked.reasons | reasons, ties, check, camera_fault)


def _warped(linked: Linked, photos: Array, ties: Matches, warp: str, workers: Workers) -> list[Warped]:
    shots, ties = (
        [linked.shots[index] for index in photos],
        replace(ties, cameras=np.searchsorted(photos, ties.cameras)),
    )
    warps = WARPS[warp](Block(shots, ties, _rough(linked)[photos], workers))
    blurs = blurs_of([shot.look.crispness for shot in shots], ties.chained(np.ones(len(ties.keys), bool)))
    return list(map(Warped, photos.tolist(), shots, warps, blurs.tolist(), strict=True))


def _rough(linked: Linked) -> Array:
    layout = linked.layout
    footprints = layout.heights / [shot.photo.lens.focal for shot in linked.shots]
    unit = np.median(footprints[np.isfinite(footprints)]) if layout.links else 1
    factors = footprints * np.exp(1j * np.radians(heading_deg(layout.attitudes))) / unit
    return np.array(list(map(similarity_matrix, factors, layout.centres @ [1, -1j] / unit, strict=True)))
