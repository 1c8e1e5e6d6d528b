"""Links the photos in three rounds: by their GPS or looks, by their rough layout, and again for the weak ones."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from aerloom.matching.keypoints import Keypoints
from aerloom.mosaicking.layout import Layout, lay_out
from aerloom.mosaicking.likeness import Likeness, compare_photos
from aerloom.mosaicking.links import Link, edges_of, strengths_of, try_link
from aerloom.mosaicking.neighbours import Pairs, as_pairs, consecutive, nearest, surrounding
from aerloom.mosaicking.shots import MOST_KEYPOINTS, Shot, thorough_keypoints
from aerloom.mosaicking.telemetry import Telemetry
from aerloom.runtime.workers import Workers

WEAK_MATCHES = 60
RETRIED_NEIGHBOURS = 6
BRIDGE_ATTEMPTS = 10
LIKE_NEIGHBOURS = 4
UNLOCATED_ROUNDS = 4


def link_photos(shots: list[Shot], telemetry: Telemetry, workers: Workers) -> Layout:
    def match(stage: str, pairs: Pairs, keypoints: Mapping[int, Keypoints], first_key: int = 0) -> list[Link]:
        def match_pair(pair: tuple[int, int]) -> Link | None:
            return try_link(pair, [keypoints[i] for i in pair], [shots[i].photo.lens for i in pair], first_key)

        return [link for link in workers.map(stage, match_pair, sorted(pairs)) if link]

    usual = {index: shot.keypoints for index, shot in enumerate(shots)}
    likeness = None if telemetry.has_fix.all() else compare_photos(list(usual.values()), workers)
    tried = surrounding(telemetry.positions, closest=3) | (
        likeness.best(~telemetry.has_fix, LIKE_NEIGHBOURS, set()) if likeness else set()
    )
    if telemetry.has_fix.any() or len(shots) <= LIKE_NEIGHBOURS:
        tried |= consecutive(telemetry.turns)
    links = match("Matching neighbours", tried, usual)
    layout = lay_out(links, telemetry)

    # Without GPS, a group that joins the others shows its overlaps with them only in the next round.
    for _ in range(1 if telemetry.has_fix.any() else UNLOCATED_ROUNDS):
        footprints = layout.heights / [shot.photo.lens.focal for shot in shots]
        overlapping = surrounding(layout.centres, closest=4, reach=0.6 * footprints)
        pairs = (overlapping | _doubtful(layout, telemetry, likeness, tried)) - tried
        placed = np.isfinite(layout.heights).sum()
        links += match("Matching overlaps", pairs, usual)
        layout, tried = lay_out(links, telemetry), tried | pairs
        if np.isfinite(layout.heights).sum() == placed:
            break

    doubtful = _doubtful(layout, telemetry, likeness, set())
    if not doubtful:
        return layout
    involved = sorted({index for pair in doubtful for index in pair})
    thorough = workers.map("Looking closer", thorough_keypoints, [shots[index] for index in involved])
    links += match("Matching weak photos", doubtful, dict(zip(involved, thorough, strict=True)), MOST_KEYPOINTS)
    return lay_out(links, telemetry)


def _doubtful(layout: Layout, telemetry: Telemetry, likeness: Likeness | None, tried: Pairs) -> Pairs:
    """Return the pairs that could tie in a weakly linked photo or join two groups."""
    count = len(layout.groups)
    weak = np.bincount(edges_of(layout.links).ravel(), strengths_of(layout.links).repeat(2), count) < WEAK_MATCHES
    pairs = as_pairs(*nearest(layout.centres, weak, np.ones(count, bool), RETRIED_NEIGHBOURS + 1)[:2])
    in_sequence = consecutive(telemetry.turns) | consecutive(telemetry.turns, 2)
    pairs |= {pair for pair in in_sequence if weak[list(pair)].any() and not telemetry.has_fix[list(pair)].all()}

    if likeness:
        pairs |= likeness.best(weak & ~telemetry.has_fix, LIKE_NEIGHBOURS, tried)
        pairs |= likeness.bridges(np.where(weak, 0, layout.groups), BRIDGE_ATTEMPTS, tried)
        pairs |= {
            (a, b)
            for a, b in consecutive(telemetry.turns)
            if np.isnan(layout.heights[[a, b]]).any()
            and layout.groups[a] != layout.groups[b]
            and not telemetry.has_fix[[a, b]].all()
        }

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
