"""Learns keypoints without labels, after SuperPoint (DeTone et al. 2018).

Two views of one ground differ by a random homography. They come from one photo, or from two that a solved flight has
aligned. The detector learns to choose the same places in both, and the descriptor to tell those places apart.
"""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.sampling import blurred, nearest
from aerloom.geometry.transforms import matrices_of, similarity_matrix, transformed
from aerloom.geometry.windows import Window
from aerloom.matching.features.hessian import HESSIAN
from aerloom.networks.rings import ANGLES, RINGS, contrast_levels, rings_around
from aerloom.training.crops import View, degraded, disguised, retoned
from aerloom.training.layers import Exportable, convolution
from aerloom.training.loop import Lesson
from aerloom.training.pairs import Sets
from aerloom.training.samples import any_of

TURNS, WIDTH, TURNED_WIDTH, LENGTH = ANGLES // 2, 80, 32, 128
VIEWS, SIDE_PX, PLACES, DETECTED_PX = 6, 240, 96, 96
OWN_WARPS_SHARE, DISGUISED_SHARE, FAINT_SHARE = 0.3, 0.35, 0.35
ZOOM, SKEW, PERSPECTIVE, JITTER_PX = 0.12, 0.04, 3e-4, 0.6  # standard deviations
WINDOWS_PX = (8, 16, 32)
SHARPNESS, DISTINCT_PX = 20, 5


class KeypointNetwork(Exportable):
    outputs = ("scores", "descriptors")

    def __init__(self) -> None:
        super().__init__()
        self.detector = nn.Sequential(
            nn.Conv2d(1, 16, 6, 2, 2, bias=False),
            nn.BatchNorm2d(16),
            nn.ReLU(True),
            convolution(16, 16),
            nn.Conv2d(16, 4, 3, padding=1),
            nn.PixelShuffle(2),
        )
        self.around = nn.ModuleList(_dense(before, WIDTH) for before in (4 * RINGS, 3 * WIDTH, 3 * WIDTH))
        self.narrowing, self.pointing = nn.Linear(WIDTH, TURNED_WIDTH), nn.Linear(WIDTH, 1)
        self.last = nn.Linear(TURNS * TURNED_WIDTH + WIDTH, LENGTH)
        self.rolls: Tensor
        self.register_buffer(
            "rolls", (torch.arange(TURNS) - torch.arange(TURNS)[:, None]) % TURNS, persistent=False
        )

    def describe(self, rings: Tensor) -> Tensor:
        """Every turn of the patch passes the same layers. They then choose the turn to describe it in."""
        features = rings.reshape(-1, TURNS, 2 * RINGS)
        features = self.around[0](torch.cat([features, features.roll(-1, 1)], 2).flatten(0, 1))
        for layer, step in zip(self.around[1:], (1, 3), strict=True):
            turns = features.reshape(-1, TURNS, WIDTH)
            features = features + layer(
                torch.cat([turns.roll(step, 1), turns, turns.roll(-step, 1)], 2).flatten(0, 1)
            )
        chosen = self.pointing(features).reshape(-1, TURNS).softmax(1)
        turned = chosen[:, self.rolls] @ self.narrowing(features).reshape(-1, TURNS, TURNED_WIDTH)
        return self.last(torch.cat([turned.flatten(1), features.reshape(-1, TURNS, WIDTH).mean(1)], 1))

    def forward(self, contrast: Tensor, rings: Tensor) -> tuple[Tensor, Tensor]:
        return self.detector(contrast), self.describe(rings)

    def examples(self) -> dict[str, tuple[Tensor, dict[int, int]]]:
        return {
            "contrast": (torch.zeros(1, 1, 32, 48), {2: 2, 3: 2}),
            "rings": (torch.zeros(5, ANGLES, RINGS), {0: 1}),
        }


def _dense(before: int, after: int) -> nn.Module:
    return nn.Sequential(nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU(True))


class KeypointLesson(Lesson):
    network: KeypointNetwork

    def __init__(self) -> None:
        super().__init__()
        self.network = KeypointNetwork()

    def batch(self, sets: Sets, random: np.random.Generator) -> list[Array]:
        rows = [self._views(sets, random) for _ in range(VIEWS)]
        return [np.array(column) for column in zip(*rows, strict=True)]

    def _views(self, sets: Sets, random: np.random.Generator) -> tuple[Array, ...]:
        first, second = any_of(sets, random).pictures
        is_own = self.training and random.random() < OWN_WARPS_SHARE
        across = np.exp(random.uniform(-0.1, 0.35) + 1j * random.uniform(-np.pi, np.pi))
        view = View(complex(*random.choice(second.known)), across, random.random() < 0.5)
        matrix = similarity_matrix(np.exp(random.normal(0, ZOOM) + 1j * random.uniform(-np.pi, np.pi)))
        matrix = matrix @ matrices_of(random.normal(0, [0, 0, 0, 0, SKEW, SKEW, PERSPECTIVE, PERSPECTIVE]))
        greys = [view.of(first, SIDE_PX), view.of(first if is_own else second, SIDE_PX, matrix)]
        if is_own and random.random() < DISGUISED_SHARE:
            greys[1] = disguised(greys[1], View.anywhere(first, SIDE_PX, random).of(first, SIDE_PX), random)
        if self.training:
            greys = _worsened(greys, random)
        levels = [contrast_levels(grey) for grey in greys]

        middle, onward = (SIDE_PX - 1) / 2, np.linalg.inv(matrix)
        places = _places(greys[0], random)
        there = transformed(onward, places - middle) + middle
        usable = [~touching(np.pad(np.isnan(grey[1:-1, 1:-1]), 1, constant_values=True), 6) for grey in greys]
        shared = nearest(usable[0], *places.T) & nearest(usable[1], *there.T)
        order = np.argsort(~shared, kind="stable")[:PLACES]
        places, there = places[order], there[order] + random.normal(0, JITTER_PX, (PLACES, 2))
        rings = np.stack([rings_around(own, points) for own, points in zip(levels, (places, there), strict=True)])

        inner = slice((SIDE_PX - DETECTED_PX) // 2, (SIDE_PX + DETECTED_PX) // 2)
        grid = transformed(onward, Window(0, 0, DETECTED_PX, DETECTED_PX).centres(1) - (DETECTED_PX - 1) / 2)
        seen = usable[0][inner, inner] & nearest(usable[1], *(grid + middle).transpose(2, 0, 1))
        seen &= np.abs(grid).max(axis=2) < DETECTED_PX / 2 - 4
        contrasts = np.stack([own[0][inner, inner] for own in levels])
        return rings, shared[order], places.astype("f4"), contrasts, (2 * grid / DETECTED_PX).astype("f4"), seen

    def forward(
        self, rings: Tensor, shared: Tensor, places: Tensor, contrasts: Tensor, grid: Tensor, seen: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        codes = functional.normalize(self.network.describe(rings.flatten(0, 2)).float())
        scores = self.network.detector(contrasts.flatten(0, 1)[:, None]).float().unflatten(0, (-1, 2))
        with torch.autocast(codes.device.type, enabled=False):
            first, second = codes.reshape(VIEWS, 2, PLACES, -1).transpose(0, 1).flatten(1, 2)
            right = torch.arange(len(first), device=first.device)
            near = torch.block_diag(*(torch.cdist(places, places) < DISTINCT_PX)) & (right != right[:, None])
            odds, weights = (
                (SHARPNESS * first @ second.T).masked_fill(near, -99),
                shared.flatten() / (shared.sum() + 1),
            )
            describing = sum(
                functional.cross_entropy(way, right, reduction="none") @ weights for way in (odds, odds.T)
            )
            theirs = functional.grid_sample(scores[:, 1], grid, "bicubic", "border", align_corners=False)
            detecting = sum(_disagreement(scores[:, 0], theirs, seen[:, None], side) for side in WINDOWS_PX)
        loss = torch.as_tensor(describing / 2 + detecting / len(WINDOWS_PX))
        return loss, {"loss": loss, "wrong_matches": (odds.argmax(1) != right).float() @ weights}


def _worsened(greys: list[Array], random: np.random.Generator) -> list[Array]:
    """Few flights are as faint as bare soil or a thermal frame, so some views are made so."""
    if random.random() < FAINT_SHARE:
        kept, lost = np.float32(random.uniform(0.1, 0.6)), np.float32(random.random())
        smooth = [blurred(cv2.patchNaNs(grey.copy(), 128), 12) for grey in greys]
        greys = [128 + kept * (grey - 128 - lost * (low - 128)) for grey, low in zip(greys, smooth, strict=True)]
    return [degraded(retoned(grey, random), random, 1.6, 3) for grey in greys]


def _places(grey: Array, random: np.random.Generator) -> Array:
    """Return spots in random order, and then any places. The detector's own would keep changing."""
    spots = HESSIAN.detect(cv2.patchNaNs(grey.copy(), 128), 2 * PLACES).points
    return np.vstack([random.permutation(spots), random.uniform(0, SIDE_PX - 1, (PLACES, 2))])


def _disagreement(ours: Tensor, theirs: Tensor, seen: Tensor, side_px: int) -> Tensor:
    """Each view draws a pixel from each window by its scores. Return minus the log of the chance that they meet."""
    first, second, known = (
        functional.pixel_unshuffle(values, side_px).flatten(2).mT.flatten(0, 1)
        for values in (ours, theirs, seen.float())
    )
    first, second = (
        (values - 99 * (1 - known)).softmax(1).view(-1, side_px, side_px) for values in (first, second)
    )
    line = torch.arange(side_px, device=ours.device)
    nearness = torch.exp(-((line - line[:, None]) ** 2) / 2)
    weights = (known.mean(1) > 0.7).float()
    return -(((nearness @ first @ nearness) * second).sum((1, 2)) + 1e-3).log() @ weights / (weights.sum() + 1)
