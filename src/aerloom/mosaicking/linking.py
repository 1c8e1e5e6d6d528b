"""Links the photos in rounds: by their GPS or looks, by their rough layout, and again for those that stay weak."""

from collections import defaultdict

import numpy as np

from aerloom.arrays import Array
from aerloom.mosaicking.layout import Layout, lay_out
from aerloom.mosaicking.likeness import Likeness, compare_photos
from aerloom.mosaicking.linkers import Linker, Linkers
from aerloom.mosaicking.links import Link, edges_of, strengths_of
from aerloom.mosaicking.neighbours import Pairs, as_pairs, consecutive, nearest, surrounding
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.telemetry import Telemetry
from aerloom.runtime.workers import Workers

WEAK_MATCHES = 60
RETRIED_NEIGHBOURS = 6
BRIDGE_ATTEMPTS = 10
LIKE_NEIGHBOURS = 4
UNLOCATED_ROUNDS = 4
LAST_ATTEMPTS, PHOTOS_PER_LAST_ATTEMPT = 8, 10  # each costs as much as 20 usual ones


def link_photos(shots: list[Shot], telemetry: Telemetry, linkers: Linkers, workers: Workers) -> Layout:
    links: list[Link] = []
    has_fix = telemetry.has_fix

    def match(stage: str, pairs: Pairs, groups: Array, linker: Linker, is_wary: bool = False) -> Layout:
        for link in filter(None, linker(stage, sorted(pairs))):
            first, second = link.photos
            # The GPS or the other links will expose a false link. Without either, it has to speak for itself.
            can_be_checked = (has_fix[first] and has_fix[second]) or groups[first] == groups[second]
            if (can_be_checked and not is_wary) or link.is_beyond_chance:
                links.append(link)
        return lay_out(links, telemetry)

    likeness = None if telemetry.has_fix.all() else compare_photos([shot.look.keypoints for shot in shots], workers)
    tried = surrounding(telemetry.positions, closest=3)
    if likeness:
        tried |= likeness.best(~telemetry.has_fix, LIKE_NEIGHBOURS, set())
    if telemetry.has_fix.any():
        tried |= consecutive(telemetry.turns)
    layout = match("Matching neighbours", tried, np.arange(len(shots)), linkers.usual)

    # Without GPS, a group that joins the others shows its overlaps with them only in the next round.
    for _ in range(1 if telemetry.has_fix.any() else UNLOCATED_ROUNDS):
        footprints, placed = layout.heights / [shot.photo.lens.focal for shot in shots], np.isfinite(layout.heights)
        overlapping = surrounding(layout.centres, closest=4, reach=0.6 * footprints)
        pairs = (overlapping | _doubtful(layout, telemetry, likeness, tried)) - tried
        layout, tried = match("Matching overlaps", pairs, layout.groups, linkers.usual), tried | pairs
        if (np.isfinite(layout.heights) == placed).all():
            break

    if linkers.closer and (pairs := _doubtful(layout, telemetry, likeness, set())):
        layout = match("Matching weak photos", pairs, layout.groups, linkers.closer)
    if linkers.last and layout.groups.any() and (pairs := _bridges(layout, telemetry, likeness)):
        layout = match("Matching the rest", pairs, layout.groups, linkers.last, True)
    return layout


def _bridges(layout: Layout, telemetry: Telemetry, likeness: Likeness | None) -> Pairs:
    """Return a few pairs that could tie in what is still apart, and first those that reach the largest group."""
    pairs = [pair for pair in _doubtful(layout, telemetry, likeness, set()) if np.ptp(layout.groups[list(pair)])]
    pairs.sort(key=lambda pair: (layout.groups[list(pair)].min(), pair[1] - pair[0], pair))
    return set(pairs[: LAST_ATTEMPTS + len(layout.groups) // PHOTOS_PER_LAST_ATTEMPT])


def _doubtful(layout: Layout, telemetry: Telemetry, likeness: Likeness | None, tried: Pairs) -> Pairs:
    """Return the pairs that could tie in a weakly linked photo or join two groups."""
    count, has_fix = len(layout.groups), telemetry.has_fix
    weak = np.bincount(edges_of(layout.links).ravel(), strengths_of(layout.links).repeat(2), count) < WEAK_MATCHES
    pairs = as_pairs(*nearest(layout.centres, weak, np.ones(count, bool), RETRIED_NEIGHBOURS + 1)[:2])
    in_sequence = consecutive(telemetry.turns) | consecutive(telemetry.turns, 2)
    pairs |= {pair for pair in in_sequence if weak[list(pair)].any() and not has_fix[list(pair)].all()}

    if likeness:
        pairs |= likeness.best(weak & ~telemetry.has_fix, LIKE_NEIGHBOURS, tried)
        pairs |= likeness.bridges(np.where(weak, 0, layout.groups), BRIDGE_ATTEMPTS, tried)
        unlocated = (pair for pair in consecutive(telemetry.turns) if not has_fix[list(pair)].all())
        pairs |= {(first, second) for first, second in unlocated if layout.groups[first] != layout.groups[second]}

    bridges = defaultdict(list)
    for group in np.flatnonzero(np.bincount(layout.groups) > 1)[1:]:
        inside = layout.groups == group
        found = np.broadcast_arrays(*nearest(layout.centres, inside, ~inside & ~weak, 2))
        for ours, theirs, distance in zip(*(part.ravel() for part in found), strict=True):
            if not distance > 2 * layout.heights[[ours, theirs]].max():
                bridges[group, layout.groups[theirs]].append((distance, ours, theirs))
    for candidates in bridges.values():
        pairs |= as_pairs(*np.array([ends for _, *ends in sorted(candidates)[:BRIDGE_ATTEMPTS]]).T)
    return pairs
