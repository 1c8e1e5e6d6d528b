"""Keypoints that one network finds and another describes, after SuperPoint (DeTone et al. 2018)."""

from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.matching.keypoints import Detector, Keypoints, quantised
from aerloom.matching.patches import best_spread, exact_places, peaks_of
from aerloom.networks.planes import padded
from aerloom.networks.rings import contrast_levels, rings_around
from aerloom.networks.running import Weights, load_model

AT_ONCE = 200  # so many patches stay in the processor's cache
FAINTEST_CONTRAST = 0.02


def learned(weights: Weights = None) -> Detector:
    return Detector(partial(_detect, weights))


def _detect(weights: Weights, grey: Array, count: int) -> Keypoints:
    network, levels = load_model("features", weights).network, contrast_levels(grey)
    scores = network.run_part(["scores"], {"contrast": padded(levels[0][None])})[0][0, 0]
    scores = np.ascontiguousarray(scores[: grey.shape[0], : grey.shape[1]])
    peaks = peaks_of(scores, -np.inf)
    points = exact_places(
        scores, best_spread(scores, peaks[np.abs(levels[0].flat[peaks]) > FAINTEST_CONTRAST], count)
    )
    descriptors = [
        network.run_part(["descriptors"], {"rings": rings_around(levels, part)})[0]
        for part in np.array_split(points if len(points) else np.zeros((1, 2)), len(points) // AT_ONCE + 1)
    ]
    return Keypoints(points, quantised(np.concatenate(descriptors)[: len(points)]), np.zeros(len(points), bool))
