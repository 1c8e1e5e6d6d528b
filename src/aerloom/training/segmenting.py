"""Learns a U-Net (Ronneberger et al. 2015) that gives each pixel a class, from a few masks."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.networks.segmenter import CLASSES_KEY, MULTIPLE_PX
from aerloom.training.layers import Exportable, UNet
from aerloom.training.loop import Lesson
from aerloom.training.masks import Classes, Labelled
from aerloom.training.samples import any_of

WIDTHS = (16, 32, 48, 64, 80)
VIEWS, SIDE_PX, UNLABELLED = 8, 160, 255
AIMED_SHARE = 0.6  # of the views, which lie around a pixel of a class; cars fill a thousandth of a photo


class SegmentNetwork(Exportable):
    outputs = ("scores",)

    def __init__(self, names: list[str]) -> None:
        super().__init__()
        self.names = names
        # Two by two pixels are taken as one, for a quarter of the work.
        self.layers = nn.Sequential(nn.PixelUnshuffle(2), UNet(12, WIDTHS, len(names)))

    def forward(self, image: Tensor) -> tuple[Tensor]:
        return (functional.interpolate(self.layers(4 * image - 2)[0].float(), scale_factor=2.0, mode="bilinear"),)

    def examples(self) -> dict[str, tuple[Tensor, dict[int, int]]]:
        return {"image": (torch.zeros(1, 3, 64, 96), {2: MULTIPLE_PX, 3: MULTIPLE_PX})}

    def notes(self) -> dict[str, str]:
        return {CLASSES_KEY: ",".join(self.names)}


class SegmentLesson(Lesson):
    network: SegmentNetwork

    def __init__(self, classes: Classes) -> None:
        super().__init__()
        self.network, self.classes = SegmentNetwork(list(classes)), classes

    def batch(self, sets: list[list[Labelled]], random: np.random.Generator) -> list[Array]:
        rows = []
        for _ in range(VIEWS):
            sample = any_of(sets, random)
            places = np.argwhere(sample.labels[::4, ::4] == random.integers(1, len(self.classes)))[:, ::-1] * 4
            centre = random.uniform(0, sample.labels.shape[::-1])
            if len(places) and random.random() < AIMED_SHARE:
                centre = random.choice(places) + random.uniform(-0.4, 0.4, 2) * SIDE_PX
            turn, zoom = (random.uniform(-180, 180), np.exp(random.normal(0, 0.15))) if self.training else (0, 1)
            matrix: Array = cv2.getRotationMatrix2D(centre.round().tolist(), turn, zoom)
            matrix[:, 2] += SIDE_PX // 2 - centre.round()
            colour = cv2.warpAffine(
                sample.colour, matrix, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REFLECT
            ) / np.float32(255)
            labels = cv2.warpAffine(
                sample.labels, matrix, (SIDE_PX, SIDE_PX), flags=cv2.INTER_NEAREST, borderValue=[UNLABELLED]
            )
            if self.training:
                gains = np.exp(random.normal(0, 0.15) + random.normal(0, 0.05, 3)).astype(np.float32)
                colour = (gains * cv2.pow(colour, np.exp(random.normal(0, 0.12)))).clip(0, 1)
            rows.append((np.moveaxis(colour, 2, 0), labels.astype(np.int64)))
        return [np.array(column) for column in zip(*rows, strict=True)]

    def forward(self, images: Tensor, labels: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        scores, known = self.network(images)[0], (labels != UNLABELLED)[:, None]
        truth = labels[:, None] == torch.arange(len(self.classes), device=labels.device)[:, None, None]
        # The overlap counts a rare class as much as a common one.
        loss = (
            functional.cross_entropy(scores, labels, ignore_index=UNLABELLED)
            + 1
            - _overlap(scores.softmax(1) * known, truth)
        )
        return loss, {
            "loss": loss,
            "iou": _overlap(((scores == scores.amax(1, keepdim=True)) & known).float(), truth),
        }


def _overlap(found: Tensor, truth: Tensor) -> Tensor:
    """The mean intersection over union of the classes, without the background."""
    shared = (found * truth).sum((0, 2, 3))
    return ((shared + 1) / ((found + truth).sum((0, 2, 3)) - shared + 1))[1:].mean()
