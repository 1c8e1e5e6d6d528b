"""Learns to show an image as another sensor would: a conditional GAN, in both directions.

One U-Net draws a view for every sensor, so that it need not be told where its input is from. KCG-GAN (Du et al.
2021) adds a k-means segmentation as an input, and losses on the segments and on the critic's features.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.networks.planes import MULTIPLE_PX
from aerloom.networks.translator import SEGMENTS, segment_levels, segments_of, translator_planes
from aerloom.training.crops import View, retoned
from aerloom.training.layers import Exportable, UNet, frozen, mean_where_known, missed
from aerloom.training.loop import Lesson
from aerloom.training.pairs import Sets, sensors_of
from aerloom.training.samples import any_of

WIDTHS, CRITIC_WIDTHS = (16, 32, 64, 96), (2, 24, 48, 96)
SIDE_PX, BATCH = 96, 12
ADVERSARIAL_WEIGHT, RECONSTRUCTION_WEIGHT, SENSOR_WEIGHT = 0.03, 0.3, 0.03
FEATURE_WEIGHT, SEGMENT_WEIGHT, SEGMENT_SOFTNESS = 0.2, 0.02, 0.05


class Generator(Exportable):
    outputs = ("views", "sensor_odds")

    def __init__(self, sensors: int) -> None:
        super().__init__()
        self.unet, self.sensor = UNet(3, WIDTHS, sensors), nn.Conv2d(WIDTHS[-1], sensors, 1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        views, code = self.unet(planes)
        return views.float(), mean_where_known(self.sensor(code), planes)

    def examples(self) -> dict[str, tuple[Tensor, dict[int, int]]]:
        return {"planes": (torch.zeros(1, 3, 32, 48), {2: MULTIPLE_PX, 3: MULTIPLE_PX})}


class PatchCritic(nn.Module):
    """Says for each patch of a source and a view whether the view is a real one, of each sensor."""

    def __init__(self, sensors: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(fine, coarse, 4, 2, 1) for fine, coarse in pairwise(CRITIC_WIDTHS))
        self.last = nn.Conv2d(CRITIC_WIDTHS[-1], sensors, 3)

    def forward(self, source: Tensor, view: Tensor, sensors: Tensor) -> tuple[Tensor, list[Tensor]]:
        features = [torch.cat([source, view], 1)]
        for layer in self.layers:
            features.append(functional.leaky_relu(layer(features[-1]), 0.2))
        return _of_sensor(self.last(features[-1]), sensors), features[1:]


class TranslationLesson(Lesson):
    network: Generator
    rate, momentum = 1.5e-3, 0.5

    def __init__(self, sets: Sets, kcg: bool) -> None:
        super().__init__()
        pictures = [
            entry for pairs in sets for pair in pairs for entry in zip(pair.sensors, pair.pictures, strict=True)
        ]
        self._sensors, self._kcg = sensors_of(sets), kcg
        self._lifted = sorted({sensor for sensor, picture in pictures if picture.is_lifted})
        self.network, self.critic = Generator(len(self._sensors)), PatchCritic(len(self._sensors))

    def card(self) -> dict[str, Any]:
        return {"sensors": self._sensors, "lifted": self._lifted}

    def batch(self, sets: Sets, random: np.random.Generator) -> list[Array]:
        rows = []
        for _ in range(BATCH):
            pair, order = any_of(sets, random), random.permutation(2)
            view = View.anywhere(pair.pictures[0], SIDE_PX, random, upright=random.random() < 0.5)
            source, target = (view.of(pair.pictures[side], SIDE_PX) for side in order)
            shown = retoned(source, random) if self.training and random.random() < 0.5 else source
            ours, theirs = (segment_levels(grey) if self._kcg else None for grey in (shown, target))
            levels = np.zeros(SEGMENTS, np.float32) if theirs is None else theirs
            planes = (
                translator_planes(shown, ours),
                translator_planes(source, None),
                translator_planes(target, theirs),
            )
            sensors = [self._sensors.index(pair.sensors[side]) for side in order]
            rows.append((*planes, sensors, levels / 128 - 1, segments_of(target, levels)))
        return [np.array(column) for column in zip(*rows, strict=True)]

    def forward(
        self, shown: Tensor, source: Tensor, target: Tensor, sensors: Tensor, levels: Tensor, segments: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        known, (own, other) = source[:, -1:] * target[:, -1:], sensors.T
        views, odds = self.network(shown)
        made, real, given = (values * known for values in (_of_sensor(views, other), target[:, :1], source[:, :1]))
        difference = _mean_over((made - real).abs(), known)
        # An image that is of the wanted sensor already should stay as it is.
        kept = _mean_over((_of_sensor(views, own) - shown[:, :1]).abs(), known)
        back = _of_sensor(self.network(torch.cat([made, target[:, 1:2] * known, known], 1))[0], own)
        reconstruction = _mean_over((back - given).abs(), known)
        of_real, real_features = self.critic(given, real, other)
        of_made, made_features = frozen(self.critic, given, made, other)
        telling = missed(of_real, 1) + missed(self.critic(given, made.detach(), other)[0], 0)
        loss = difference + RECONSTRUCTION_WEIGHT * (reconstruction + kept)
        loss = loss + ADVERSARIAL_WEIGHT * (missed(of_made, 1) + telling)
        loss = loss + SENSOR_WEIGHT * functional.cross_entropy(odds, own, label_smoothing=0.05)
        if self._kcg:
            for ours, theirs in zip(made_features, real_features, strict=True):
                loss = loss + FEATURE_WEIGHT / len(real_features) * functional.l1_loss(ours, theirs.detach())
            nearness = -(functional.avg_pool2d(made, 5, 1, 2) - levels[..., None, None]).square() / SEGMENT_SOFTNESS
            strays = functional.cross_entropy(nearness, segments, reduction="none")
            loss = loss + SEGMENT_WEIGHT * _mean_over(strays[:, None], known)
        wrong = (odds.argmax(1) != own).float().mean()
        return loss, {
            "grey_error": 128 * difference,
            "round_trip_error": 128 * reconstruction,
            "wrong_sensor": wrong,
        }


def _of_sensor(values: Tensor, sensors: Tensor) -> Tensor:
    return values[torch.arange(len(values)), sensors][:, None]


def _mean_over(values: Tensor, known: Tensor) -> Tensor:
    return (values * known).sum() / (known.sum() + 1)
