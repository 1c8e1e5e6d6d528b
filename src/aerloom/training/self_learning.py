"""Teaches the patch network the two images that are to be registered, and matches them with it."""

import cv2
import numpy as np
import torch
from torch import Tensor

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.matching.keypoints import spread_out
from aerloom.matching.matches import Matcher
from aerloom.matching.picture import Picture
from aerloom.networks.planes import planes_of
from aerloom.networks.running import Model
from aerloom.training.exporting import restore
from aerloom.training.loop import Schedule, as_tensor, device, fit, seeded_threads
from aerloom.training.pairs import TrainingPair
from aerloom.training.patch_pairs import DISTINCT_PX, PATCH_PX, PatchLesson, PatchNetwork, patch_centres

TRANSFER_STEPS, TRANSFER_RATE, FRESH_STEPS = 30, 1e-4, 500
LEARNED_SIDE_PX = 512
KEYPOINTS, CANDIDATES = 900, 12
LEAST_KNOWN_SHARE = 0.7


def self_taught(start: Model | None, *pictures: Picture) -> PatchLesson:
    """Pair each image with itself, for the lesson to warp at random. With no `start`, learn from nothing."""
    small = [Picture.of_values(picture.shrunk(max(picture.extent / LEARNED_SIDE_PX, 1))) for picture in pictures]
    with seeded_threads():
        lesson = PatchLesson()
        if start:
            restore(lesson.network, start)
            lesson.rate = TRANSFER_RATE
        pairs = [TrainingPair("", "", (), (picture, picture)) for picture in small]
        fit(lesson, [pairs], [], Schedule(TRANSFER_STEPS if start else FRESH_STEPS))
    return lesson.to(device())


def patch_matcher(network: PatchNetwork, first: Array) -> Matcher:
    """Pair the first image's corners with any place in the second, where they need not be corners too."""
    ours, here = _codes(network, first)
    columns, rows = here.T
    cornerness = blurred(cv2.cornerMinEigenVal(planes_of(first)[0], 5), 3)
    corners = spread_out(columns, rows, cornerness[rows, columns], max(first.shape), KEYPOINTS)
    ours, here = ours[corners], here[corners]

    @torch.no_grad()
    def match(second: Array) -> tuple[Array, Array]:
        theirs, there = _codes(network, second)
        if not len(ours) or len(theirs) < CANDIDATES:
            return np.empty((0, 2)), np.empty((0, 2))
        likest = (ours @ theirs.T).topk(CANDIDATES).indices
        odds = network.deciding_layers(ours.repeat_interleave(CANDIDATES, 0), theirs[likest.flatten()])[-1]
        kept, partners = _constrained(odds.view(-1, CANDIDATES).cpu().numpy(), likest.cpu().numpy(), there)
        return here[kept], there[partners]

    return match


def _constrained(odds: Array, candidates: Array, places: Array) -> tuple[Array, Array]:
    """The similarity constraint: a match is likelier than not, ahead of all elsewhere, and its partner's best."""
    each, best = np.arange(len(odds)), odds.argmax(axis=1)
    highest, partners = odds[each, best], candidates[each, best]
    elsewhere = np.linalg.norm(places[candidates] - places[partners][:, None], axis=2) > DISTINCT_PX
    lead = highest - np.where(elsewhere, odds, odds.min()).max(axis=1)
    clear = np.flatnonzero((highest > 0) & (lead >= np.quantile(lead, 0.3)))
    clear = clear[np.argsort(-highest[clear], kind="stable")]
    clear = clear[np.unique(partners[clear], return_index=True)[1]]
    return clear, partners[clear]


@torch.no_grad()
def _codes(network: PatchNetwork, grey: Array) -> tuple[Tensor, Array]:
    """Return the codes of the patches that are mostly known, and their centres."""
    margin = PATCH_PX // 2
    contrast, _, known = planes_of(np.pad(grey, margin, constant_values=np.nan))
    codes = network.tower_layers(as_tensor(contrast[None, None]))[-1][0]
    centres = patch_centres(*codes.shape[1:])
    shares = cv2.blur(known, (PATCH_PX, PATCH_PX)) * known
    usable = np.flatnonzero(shares[centres[:, 1], centres[:, 0]] > LEAST_KNOWN_SHARE)
    return codes.flatten(1).T[usable], centres[usable] - margin
