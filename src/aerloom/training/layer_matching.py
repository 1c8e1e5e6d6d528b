"""Matches a backbone's layers from deep to shallow, after Ma et al. 2019.

A deep layer says what a place is, and each shallower one says more exactly where, near the last one's answer.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.matching.matches import Matcher
from aerloom.training.backbone import Backbone, filled
from aerloom.training.loop import as_tensor, seeded_threads

STAGES, DEEPEST_STRIDE_PX, GAP_MARGIN_PX = 4, 16, 6
REACH = 2  # in the cells of each shallower layer


def layer_matcher(backbone: Backbone, first: Array) -> Matcher:
    ours, our_cells = _described(backbone, first)

    def match(second: Array) -> tuple[Array, Array]:
        theirs, their_cells = _described(backbone, second)
        if not len(our_cells) or not len(their_cells):
            return np.empty((0, 2)), np.empty((0, 2))
        likeness = _at(ours[-1], our_cells) @ _at(theirs[-1], their_cells).T
        best = likeness.argmax(1)
        mutual = likeness.argmax(0)[best] == torch.arange(len(best), device=best.device)
        here, there = our_cells[mutual], their_cells[best[mutual]]
        steps = torch.cartesian_prod(*[torch.arange(-REACH, REACH + 1, device=best.device)] * 2)
        for our_layer, their_layer in zip(ours[-2::-1], theirs[-2::-1], strict=True):
            here, nearby = 2 * here, 2 * there[:, None] + steps
            scores = (_at(our_layer, here)[:, None] * _at(their_layer, nearby)).sum(2)
            there = nearby[torch.arange(len(here)), scores.argmax(1)]
        stride_px = DEEPEST_STRIDE_PX >> (len(ours) - 1)
        return here.flip(1).cpu().numpy() * stride_px, there.flip(1).cpu().numpy() * stride_px

    return match


@seeded_threads()
@torch.no_grad()
def _described(backbone: Backbone, grey: Array) -> tuple[list[Tensor], Tensor]:
    """Return (rows, columns, channels) of unit length for each stage, and the deepest one's known cells."""
    usable = ~touching(np.isnan(grey), GAP_MARGIN_PX)[::DEEPEST_STRIDE_PX, ::DEEPEST_STRIDE_PX]
    cells, layers = as_tensor(np.argwhere(usable)), []
    for depth, stage in enumerate(backbone.stages(filled(grey), STAGES)[1:], 2):
        features = stage.permute(1, 2, 0)
        # What a sensor adds to every place is no help in telling places apart.
        known = _at(features, cells * (DEEPEST_STRIDE_PX >> depth))
        spread = (known - known.mean(0)).square().mean(0).sqrt()
        layers.append(functional.normalize((features - known.mean(0)) / (spread + spread.mean() + 1e-6), dim=2))
    return layers, cells


def _at(features: Tensor, cells: Tensor) -> Tensor:
    return features[cells[..., 0].clamp(0, features.shape[0] - 1), cells[..., 1].clamp(0, features.shape[1] - 1)]
