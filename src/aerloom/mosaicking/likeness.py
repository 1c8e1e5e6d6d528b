"""Finds which photos may overlap from their keypoints alone, without comparing every pair.

All descriptors are split into ever smaller clusters of like ones. Within a small cluster each votes for the photo
of the one most like it. That takes a time of n log n.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.graphs import ranks_within
from aerloom.kept import Kept
from aerloom.matching.keypoints import Keypoints
from aerloom.mosaicking.neighbours import Pairs, as_pairs
from aerloom.runtime.workers import Workers

KEYPOINTS_PER_PHOTO = 1000
BRANCHES, LEAF = 16, 1200
TRAINING_SAMPLES, TRAINING_ROUNDS = 2000, 3
CHANCE_RANK = 8  # a spot is seldom in more photos, so this neighbour shows what chance offers
DISTANCE_RATIO = 0.75
FEWEST_VOTES = 3


@dataclass(frozen=True)
class Likeness:
    votes: Any  # sparse (n, n), symmetric

    def best(self, asking: Array, count: int, tried: Pairs) -> Pairs:
        """Pair each photo of the mask `asking` with the `count` most like it that it has not been tried with."""
        first, second, votes = self._untried(asking[self.votes.row], tried)
        chosen = ranks_within(first, votes) < count
        return as_pairs(first[chosen], second[chosen])

    def bridges(self, groups: Array, count: int, tried: Pairs) -> Pairs:
        """Return the `count` likeliest pairs that would join each group to another."""
        first, second, votes = self._untried(groups[self.votes.row] != groups[self.votes.col], tried)
        chosen = ranks_within(groups[first], votes) < count
        return as_pairs(first[chosen], second[chosen])

    def _untried(self, wanted: Array, tried: Pairs) -> tuple[Array, Array, Array]:
        first, second, votes = (part[wanted] for part in (self.votes.row, self.votes.col, self.votes.data))
        new = np.array(
            [(min(pair), max(pair)) not in tried for pair in zip(first.tolist(), second.tolist(), strict=True)],
            bool,
        )
        return first[new], second[new], votes[new]


def compare_photos(keypoints: list[Kept[Keypoints]], workers: Workers) -> Likeness:
    pairs = np.concatenate(
        [workers.keep("Comparing photos", _voters, keypoints, dark, workers) for dark in (True, False)]
    )
    votes = sparse.coo_array((np.ones(len(pairs)), pairs.T), (len(keypoints),) * 2).tocsr()
    votes = votes + votes.T
    return Likeness((votes * (votes >= FEWEST_VOTES)).tocoo())


def _voters(keypoints: list[Kept[Keypoints]], dark: bool, workers: Workers) -> Array:
    """Return a pair of photos for each vote of the dark keypoints, or of the bright ones."""
    example = keypoints[0].get().descriptors
    room = np.empty(
        (len(keypoints) * KEYPOINTS_PER_PHOTO, example.shape[1]), example.dtype
    )  # takes memory as it fills
    ends = [0]
    for found in (kept.get().subset(np.s_[:KEYPOINTS_PER_PHOTO]) for kept in keypoints):
        own = found.descriptors[found.dark == dark]
        room[ends[-1] : ends[-1] + len(own)] = own
        ends.append(ends[-1] + len(own))
    photo_of = np.arange(len(keypoints), dtype=np.int32).repeat(np.diff(ends))
    leaves = list(_leaves(room, np.arange(ends[-1], dtype=np.int32), np.random.default_rng(0)))
    votes = workers.map("Comparing photos", lambda leaf: _votes(room[leaf], photo_of[leaf]), leaves)
    return np.concatenate([np.empty((0, 2), np.int32), *votes])


def _leaves(descriptors: Array, members: Array, random: np.random.Generator) -> Iterator[Array]:
    if len(members) <= LEAF:
        yield members
        return
    samples = descriptors[random.choice(members, TRAINING_SAMPLES)].astype(np.float32)
    centres = samples[: min(BRANCHES, 2 * len(members) // LEAF + 1)]
    for _ in range(TRAINING_ROUNDS):
        centres = np.eye(len(centres), dtype=np.float32)[(samples @ centres.T).argmax(axis=1)].T @ samples
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    parts = np.array_split(members, len(members) // 50_000 + 1)
    branches = np.concatenate([(descriptors[part].astype(np.float32) @ centres.T).argmax(axis=1) for part in parts])
    if not np.ptp(branches):  # copies of one pattern, which tell nothing
        return
    for branch in range(len(centres)):
        yield from _leaves(descriptors, members[branches == branch], random)


def _votes(descriptors: Array, photo_of: Array) -> Array:
    if len(descriptors) <= CHANCE_RANK:
        return np.empty((0, 2), np.int32)
    unit = descriptors.astype(np.float32) / 127
    distances = 1 - unit @ unit.T
    np.putmask(distances, photo_of[:, None] == photo_of, 2)
    chance = np.partition(distances, CHANCE_RANK, axis=1)[:, CHANCE_RANK, None]
    ours, theirs = np.nonzero(distances < DISTANCE_RATIO**2 * np.minimum(chance, 1))
    return np.column_stack([photo_of[ours], photo_of[theirs]])
