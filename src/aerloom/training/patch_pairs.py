"""Learns whether two patches show one place, after Wang et al. 2018.

Each patch passes the same tower, and the layers above see both. Samples come from an image and its own random warps
and, where a pair is known to be aligned, from its two images.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.networks.planes import planes_of
from aerloom.training.crops import View, disguised, retoned
from aerloom.training.layers import Exportable
from aerloom.training.loop import Lesson
from aerloom.training.pairs import Sets
from aerloom.training.samples import any_of

STRIDE_PX, PATCH_PX, CODE = 4, 37, 64  # the tower sees this far, and gives a code every few pixels
SIDE_PX, VIEWS, PATCHES = 111, 8, 40
MOST_TURN, MOST_ZOOM = np.radians(22), 1.25
OWN_WARPS_SHARE, INVERTED_SHARE = 0.3, 0.08
DISTINCT_PX, CODE_SHARPNESS = 9, 16
FAR_PLACES = 151  # about eight rows on


class PatchNetwork(Exportable):
    outputs = ("codes", "match_odds")

    def __init__(self) -> None:
        super().__init__()
        shapes = (1, 16, 5, 2), (16, 32, 3, 1), (32, 48, 3, 2), (48, 64, 3, 1), (64, 64, 3, 1), (64, CODE, 3, 1)
        tower = [nn.Conv2d(*shape) for shape in shapes]
        for layer in tower:
            nn.init.kaiming_normal_(layer.weight)
        self.tower = nn.ModuleList(tower)
        self.deciding = nn.ModuleList(nn.Conv1d(*shape, 1) for shape in ((2 * CODE, 64), (64, 32), (32, 1)))

    def tower_layers(self, contrast: Tensor) -> list[Tensor]:
        """Return each layer's answer for every patch of (n, 1, height, width). The last is the patches' codes."""
        layers = [contrast]
        for layer in self.tower[:-1]:
            layers.append(layer(layers[-1]).relu())
        return [*layers[1:], functional.normalize(self.tower[-1](layers[-1]).float())]

    def deciding_layers(self, first: Tensor, second: Tensor) -> list[Tensor]:
        """The same for two (n, code) lists of codes. The last is the logit of their matching."""
        layers = [torch.cat([(first - second).abs() * CODE**0.5, first * second * CODE], 1).T[None]]
        for layer in self.deciding[:-1]:
            layers.append(layer(layers[-1]).relu())
        return [*(values[0].T for values in layers[1:]), self.deciding[-1](layers[-1])[0, 0].float()]

    def forward(self, contrast: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        return self.tower_layers(contrast)[-1], self.deciding_layers(first, second)[-1]

    def examples(self) -> dict[str, tuple[Tensor, dict[int, int]]]:
        codes = {name: (torch.zeros(5, CODE), {0: 1}) for name in ("first", "second")}
        return {"contrast": (torch.zeros(1, 1, 63, 79), {2: STRIDE_PX, 3: STRIDE_PX})} | codes


def patch_centres(rows: int, columns: int) -> Array:
    """Return the (rows x columns, 2) pixels that the codes belong to."""
    return np.indices((rows, columns))[::-1].reshape(2, -1).T * STRIDE_PX + PATCH_PX // 2


class PatchLesson(Lesson):
    network: PatchNetwork
    rate = 1e-3

    def __init__(self) -> None:
        super().__init__()
        self.network = PatchNetwork()

    def batch(self, sets: Sets, random: np.random.Generator) -> list[Array]:
        count = (SIDE_PX - PATCH_PX) // STRIDE_PX + 1
        places = (patch_centres(count, count) - SIDE_PX // 2) @ [1, 1j]
        rows = []
        for _ in range(VIEWS):
            pictures = any_of(sets, random).pictures
            first, second = (pictures[side] for side in random.permutation(2))
            second = first if self.training and random.random() < OWN_WARPS_SHARE else second
            view = View.anywhere(first, SIDE_PX, random)
            factor = MOST_ZOOM ** random.uniform(-1, 1) * np.exp(1j * MOST_TURN * random.uniform(-1, 1))
            greys = [view.of(first, SIDE_PX), view.moved(factor=factor).of(second, SIDE_PX)]
            if first is second:
                greys[1] = disguised(greys[1], View.anywhere(first, SIDE_PX, random).of(first, SIDE_PX), random)
            if self.training:
                greys = [retoned(grey, random, INVERTED_SHARE) for grey in greys]
            moved = places * (factor.conjugate() if view.mirrored else factor)
            inside = np.flatnonzero(np.maximum(abs(moved.real), abs(moved.imag)) <= places.real.max())
            chosen = random.choice(inside, PATCHES, replace=False)
            apart = abs(moved[chosen, None] - places)
            rows.append(([planes_of(grey)[0] for grey in greys], chosen, apart.argmin(axis=1), apart < DISTINCT_PX))
        return [*(np.array(column) for column in zip(*rows, strict=True)), random.random((VIEWS, PATCHES)) < 0.5]

    def forward(
        self, contrasts: Tensor, chosen: Tensor, right: Tensor, near: Tensor, hard: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        first, second = _halves(self.network.tower_layers(contrasts.flatten(0, 1)[:, None])[-1])
        likeness = (_at(first, chosen) @ second.mT).float()
        # Half of the non-matches are the likest of the wrong places, and half lie far off.
        wrong = torch.where(hard, likeness.masked_fill(near, -2).argmax(2), (right + FAR_PLACES) % near.shape[2])
        # As many matches as non-matches.
        ours, theirs = _at(first, chosen.repeat(1, 2)), _at(second, torch.cat([right, wrong], 1))
        odds = self.network.deciding_layers(ours.flatten(0, 1), theirs.flatten(0, 1))[-1]
        labels = torch.cat([torch.ones_like(right), torch.zeros_like(right)], 1).flatten().float()
        deciding = functional.binary_cross_entropy_with_logits(odds, labels)
        # Codes that are near when they match let the upper layers look at a few candidates, instead of all pairs.
        rivals = likeness.masked_fill(near.scatter(2, right[..., None], False), -2)
        loss = deciding + functional.cross_entropy(CODE_SHARPNESS * rivals.flatten(0, 1), right.flatten())
        return loss, {"loss": loss, "wrong_samples": ((odds > 0) != labels).float().mean()}


def _halves(codes: Tensor) -> tuple[Tensor, ...]:
    """Return (views, places, code) for the first images and for the second."""
    return codes.flatten(2).mT.unflatten(0, (-1, 2)).unbind(1)


def _at(codes: Tensor, places: Tensor) -> Tensor:
    return codes[torch.arange(len(codes))[:, None], places]
