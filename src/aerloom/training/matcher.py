"""Learns which candidate matches are true, after SuperGlue (Sarlin et al. 2020). A solved flight gives the labels."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.matching.attention import CLUES, NEIGHBOURS, RIVALS, candidates_of
from aerloom.matching.keypoints import Keypoints, quantised
from aerloom.training.layers import Exportable
from aerloom.training.loop import Lesson
from aerloom.training.samples import KeypointPair, any_of

WIDTH, HEARD, LAYERS, BALANCINGS = 32, 16, 3, 6
SAME_CHANGE = 0.12  # of turn in radians, or of the logarithm of scale
PAIRS, LOOKALIKE_SHARE = 2, 0.3
TRUE_MISS = 0.004  # in lengths of the frame


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.speaking = nn.Linear(WIDTH, 4 * HEARD + 1)
        self.linking = nn.Linear(5, HEARD)
        self.updating = nn.Sequential(
            nn.Linear(WIDTH + 2 * HEARD + 2, 2 * WIDTH), nn.ReLU(True), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, state: Tensor, neighbours: Tensor, rivals: Tensor, links: Tensor, alike: Tensor) -> Tensor:
        normed = self.norm(state)
        asks_near, tells_near, asks_rival, tells_rival, odds = self.speaking(normed).split(HEARD, 1)
        beliefs = functional.embedding(neighbours, odds.sigmoid())
        # A neighbour is borne out by the others that are turned and scaled as it is.
        support = (alike * beliefs.mT).sum(2, keepdim=True)
        heard = functional.embedding(neighbours, tells_near) + self.linking(
            torch.cat([links, beliefs, support / 3], 2)
        )
        backing = (support * beliefs)[..., 0]
        messages = [
            _attended(asks_near, heard.relu()),
            _attended(asks_rival, functional.embedding(rivals, tells_rival)),
            backing.amax(1, keepdim=True) / 3,
            (1 + backing.sum(1, keepdim=True)).log(),
        ]
        return state + self.updating(torch.cat([normed, *messages], 1))


def _attended(queries: Tensor, heard: Tensor) -> Tensor:
    return ((queries[:, None] @ heard.mT / HEARD**0.5).softmax(2) @ heard)[:, 0]


class MatcherNetwork(Exportable):
    outputs = ("chances",)

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(CLUES, WIDTH), nn.ReLU(True), nn.Linear(WIDTH, WIDTH))
        self.layers = nn.ModuleList(_Layer() for _ in range(LAYERS))
        self.last = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 1))

    def forward(
        self, keys: Tensor, clues: Tensor, places: Tensor, neighbours: Tensor, rivals: Tensor, supply: Tensor
    ) -> tuple[Tensor]:
        """A candidate attends to its neighbours within the photos, and across them to its rivals."""
        links, alike = _geometry(functional.embedding(neighbours, places) - places[:, None])
        state = self.first(3 * clues)
        for layer in self.layers:
            state = layer(state, neighbours, rivals, links, alike)
        return (_transported((2 * self.last(state)[:, 0]).clamp(max=12).exp(), keys, supply),)

    def examples(self) -> dict[str, tuple[Tensor, dict[int, int]]]:
        widths = {"keys": 2, "clues": CLUES, "places": 4, "neighbours": NEIGHBOURS, "rivals": 2 * RIVALS}
        return {
            name: (torch.zeros(40, width, dtype=torch.float if name in ("clues", "places") else torch.long), {0: 1})
            for name, width in widths.items()
        } | {"supply": (torch.ones(50), {0: 1})}


def _geometry(steps: Tensor) -> tuple[Tensor, Tensor]:
    """Take the (n, neighbours, 4) steps in both photos. Nothing that is returned changes when a photo is turned."""
    x, y, u, v = steps.unbind(2)
    ours, theirs = (x * x + y * y + 1e-6).sqrt(), (u * u + v * v + 1e-6).sqrt()
    zoom, is_apart = (theirs / ours).log(), (torch.minimum(ours, theirs) > TRUE_MISS).float()
    change = (
        torch.stack([(x * u + y * v) / (ours * theirs), (x * v - y * u) / (ours * theirs), zoom], 2) / SAME_CHANGE
    )
    halves = change.square().sum(2, keepdim=True) / 2
    alike = (change @ change.mT - halves - halves.mT).exp() * (1 - torch.eye(NEIGHBOURS, device=steps.device))
    return torch.stack([ours.log() + 3, 3 * zoom.abs().clamp(max=1), is_apart], 2), alike * is_apart[
        :, None
    ] * is_apart[..., None]


def _transported(odds: Tensor, keys: Tensor, supply: Tensor) -> Tensor:
    """Sinkhorn's optimal transport: each keypoint spends its supply on its candidates, or on having no match."""
    shares = [torch.ones_like(odds)] * 2
    for side in [0, 1] * BALANCINGS:
        own = keys[:, side]
        shares[side] = (supply / torch.ones_like(supply).scatter_add(0, own, odds * shares[1 - side]))[own]
    return odds * shares[0] * shares[1]


class MatcherLesson(Lesson):
    network: MatcherNetwork
    bears_half_precision = False

    def __init__(self) -> None:
        super().__init__()
        self.network = MatcherNetwork()

    def batch(self, sets: list[list[KeypointPair]], random: np.random.Generator) -> list[Array]:
        rows: list[list[Array]] = []
        while len(rows) < PAIRS:
            pair = any_of(sets, random)
            first, second = _confused(pair.keypoints, random)
            if not (inputs := candidates_of(first, second)):
                continue
            ours, theirs = inputs["keys"].T
            misses = np.hypot(*(pair.targets[ours] - second.points[theirs]).T)
            is_clear = (misses < TRUE_MISS) | (misses > 1.5 * TRUE_MISS + pair.doubts[ours])
            for name, column in (("keys", 5), ("neighbours", 0), ("rivals", 0)):
                inputs[name] = inputs[name] + sum(len(row[column]) for row in rows)
            rows.append([*inputs.values(), misses < TRUE_MISS, is_clear])
        return [np.concatenate(column) for column in zip(*rows, strict=True)]

    def forward(self, *batch: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        *inputs, is_true, is_clear = batch
        chances = self.network(*inputs)[0]
        right = torch.where(is_true, chances, 1 - chances).clamp(min=1e-6)
        loss = 10 * (-right.log() * is_clear).mean()
        return loss, {"loss": loss, "wrong_candidates": ((right < 0.5) & is_clear).float().mean()}


def _confused(keypoints: tuple[Keypoints, Keypoints], random: np.random.Generator) -> list[Keypoints]:
    """Make the descriptors less telling, as faint ground and repeated patterns do."""
    noise, confused = max(random.uniform(-0.5, 1.1), 0) ** 1.5, []
    length = keypoints[0].descriptors.shape[1]
    patterns = random.standard_normal((random.integers(2, 30), length)).astype(np.float32)
    pull = random.uniform(0, 2) * (random.random() < LOOKALIKE_SHARE)
    for found in keypoints:
        vectors = found.descriptors * np.float32(length**0.5 / 127)
        vectors += pull * patterns[(vectors @ patterns.T).argmax(axis=1)]
        vectors += noise * random.standard_normal(vectors.shape, np.float32)
        confused.append(replace(found, descriptors=quantised(vectors)))
    return confused
