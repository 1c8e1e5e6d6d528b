"""Matches keypoints by their surroundings too, after SuperGlue (Sarlin et al. 2020).

Each keypoint has a few candidates in the other photo. The network is told how alike they are, and never the
descriptors, so one model serves every kind of keypoint. Stored models depend on `candidates_of`: it must not change.
"""

import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.geometry.graphs import ranks_within
from aerloom.matching.keypoints import Keypoints
from aerloom.matching.matches import likest
from aerloom.networks.running import Weights, load_model

CHOICES, KEPT_PER_KEYPOINT = 3, 1.5
NEIGHBOURS, RIVALS, CLUES = 12, 3, 4
# So many neighbours come from this share of the clearest candidates. The few lie past what one descriptor sees.
ANCHORS = (0.5, 6), (0.06, 6)
LEAST_CHANCE = 0.5


def match_by_attention(
    first: Keypoints, second: Keypoints, weights: Weights = None, least_chance: float = LEAST_CHANCE
) -> Array:
    """Return (n, 2) indexes of keypoints, the surest first."""
    if not (inputs := candidates_of(first, second)):
        return np.empty((0, 2), np.intp)
    chances = load_model("matcher", weights).network.run(None, inputs)[0]
    likely = np.flatnonzero(chances > least_chance)
    keys = inputs["keys"][likely[np.argsort(-chances[likely], kind="stable")]]
    for side in (0, 1):
        keys = keys[np.sort(np.unique(keys[:, side], return_index=True)[1])]
    return keys


def candidates_of(first: Keypoints, second: Keypoints) -> dict[str, Array] | None:
    """Return the network's inputs, with a row for each candidate match; None if there are too few."""
    ours, theirs, likeness = likest(first, second, CHOICES + 1)
    if len(ours) < 2 * NEIGHBOURS:
        return None
    keys = np.column_stack([ours.repeat(CHOICES), theirs[:, :CHOICES].ravel()])
    distances = np.log(np.maximum(1 - likeness, 0) + np.float32(0.01))
    own, their_best = distances[:, :CHOICES].ravel(), np.full(len(second.dark), np.inf, np.float32)
    np.minimum.at(their_best, keys[:, 1], own)
    clues = own[:, None] - np.column_stack(
        [distances[:, [0, 1, CHOICES]].repeat(CHOICES, 0), their_best[keys[:, 1]]]
    )
    kept = np.argsort(clues[:, 2] + clues[:, 3], kind="stable")[: round(KEPT_PER_KEYPOINT * len(ours))]
    keys = keys[kept]
    places = np.hstack([first.points[keys[:, 0]], second.points[keys[:, 1]]])
    # Near in both photos at once, which few false candidates are.
    trees = [(KDTree(places[: max(round(share * len(kept)), count)]), count) for share, count in ANCHORS]
    neighbours = np.hstack([tree.query(places, count, eps=0.5)[1] for tree, count in trees])
    return {
        "keys": keys.astype(np.int64),
        "clues": clues[kept].clip(-2, 2),
        "places": places,
        "neighbours": neighbours.astype(np.int64),
        "rivals": np.hstack([_rivals(keys[:, side]) for side in (0, 1)]),
        "supply": np.ones(max(len(first.dark), len(second.dark)), np.float32),
    }


def _rivals(keys: Array) -> Array:
    """Return the clearest candidates that want the same keypoint. A candidate stands in for those it lacks."""
    each = np.arange(len(keys))
    ranks, table = ranks_within(keys, -each), np.full((keys.max() + 1, RIVALS), -1, np.int64)
    table[keys[ranks < RIVALS], ranks[ranks < RIVALS]] = each[ranks < RIVALS]
    return np.where(table[keys] < 0, each[:, None], table[keys])
