"""Learns a U-Net (Ronneberger et al. 2015) that gives each pixel a class, from a few masks."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.networks.segmenter import CLASSES_KEY, MULTIPLE_PX, SIDE_KEY
from aerloom.training.crops import degraded
from aerloom.training.layers import Exportable, UNet
from aerloom.training.loop import Lesson
from aerloom.training.masks import SMALL_DEPTH_PX, Classes, Labelled
from aerloom.training.samples import any_of

WIDTHS = (16, 32, 48, 64, 80)
VIEWS, SIDE_PX, UNLABELLED = 8, 160, 255
ZOOM, OTHER_HUE_SHARE = 0.2, 0.25
REPAINTED_SHARE, DECOY_SHARE = 0.5, 0.5
AIMED_SHARE = 0.5  # of the views, which lie around a pixel of a class; cars fill a thousandth of a photo


class SegmentNetwork(Exportable):
    outputs = ("scores",)

    def __init__(self, names: list[str], side_px: int) -> None:
        super().__init__()
        self.names, self.side_px = names, side_px
        # Two by two pixels are taken as one, for a quarter of the work.
        self.layers = nn.Sequential(nn.PixelUnshuffle(2), UNet(12, WIDTHS, 4 * len(names)))

    def forward(self, image: Tensor) -> tuple[Tensor]:
        return (functional.pixel_shuffle(self.layers(4 * image - 2)[0].float(), 2),)

    def examples(self) -> dict[str, tuple[Tensor, dict[int, int]]]:
        return {"image": (torch.zeros(1, 3, 64, 96), {2: MULTIPLE_PX, 3: MULTIPLE_PX})}

    def notes(self) -> dict[str, str]:
        return {CLASSES_KEY: ",".join(self.names), SIDE_KEY: str(self.side_px)}


class SegmentLesson(Lesson):
    network: SegmentNetwork
    rate = 5e-3

    def __init__(self, classes: Classes, side_px: int, small: list[int]) -> None:
        super().__init__()
        self.network, self.classes = SegmentNetwork(list(classes), side_px), classes
        self.small = small

    def batch(self, sets: list[list[Labelled]], random: np.random.Generator) -> list[Array]:
        rows = [self._view(any_of(sets, random), random) for _ in range(VIEWS)]
        return [np.array(column) for column in zip(*rows, strict=True)]

    def _view(self, sample: Labelled, random: np.random.Generator) -> tuple[Array, Array]:
        """Validation takes any place as it is, so that its figures hold for whole photos."""
        centre, turn, zoom = random.integers(sample.labels.shape[::-1]), 0.0, 1.0
        if self.training:
            centre = _aim(sample, int(random.integers(1, len(self.classes))), random)
            turn, zoom = random.uniform(-180, 180), np.exp(random.normal(0, ZOOM))
        matrix: Array = cv2.getRotationMatrix2D(centre.tolist(), turn, zoom)
        matrix[:, 2] += SIDE_PX // 2 - centre
        size = SIDE_PX, SIDE_PX
        colour = cv2.warpAffine(sample.colour, matrix, size, borderMode=cv2.BORDER_REFLECT) / np.float32(255)
        labels = cv2.warpAffine(sample.labels, matrix, size, flags=cv2.INTER_NEAREST, borderValue=[UNLABELLED])
        if self.training:
            colour = _recoloured(self._misleading(colour, labels, sample, random), random)
        return np.moveaxis(colour, 2, 0), labels.astype(np.int64)

    def _misleading(self, colour: Array, labels: Array, sample: Labelled, random: np.random.Generator) -> Array:
        """Small things are known by their shape, or a red roof in another town would be taken for a car."""
        if random.random() < REPAINTED_SHARE:
            paint = _mixing(random.normal(0, random.choice([0.3, 1.5])), *np.exp(random.normal(0, [0.35, 0.5])))
            colour = np.where(
                np.isin(labels, self.small)[..., None], cv2.transform(colour, paint).clip(0, 1), colour
            )
        tones = sample.colour[::4, ::4][np.isin(sample.labels[::4, ::4], self.small)]
        if len(tones) and random.random() < DECOY_SHARE:
            decoy = _decoy(colour, random.choice(tones) / np.float32(255), random)
            colour = np.where((_wide_rectangle(random) & (labels == 0))[..., None], decoy, colour)
        return colour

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


def _aim(sample: Labelled, label: int, random: np.random.Generator) -> Array:
    """Look near the class, or near whatever else stands out and might be taken for it."""
    places = np.argwhere(sample.labels[::4, ::4] == label)[:, ::-1] * 4
    if not len(places) or random.random() > AIMED_SHARE:
        places = random.integers(sample.labels.shape[::-1], size=(2 ** random.integers(1, 7), 2))
        colours = sample.colour[places[:, 1], places[:, 0]]
        places = places[[np.abs(colours - colours.mean(axis=0)).sum(axis=1).argmax()]]
    return random.choice(places) + random.uniform([-0.4, -0.2], [0.4, 0.2], (2, 2)).sum(axis=1) * SIDE_PX


def _recoloured(colour: Array, random: np.random.Generator) -> Array:
    """With a few dozen photos, a network would take all that is red for a car."""
    hue = random.normal(0, 0.15 if random.random() > OTHER_HUE_SHARE else 1.5)
    mix = _mixing(hue, np.exp(random.normal(0, 0.2)), random.uniform(0.4, 1.3))
    colour = cv2.pow(cv2.transform(colour, mix).clip(0, 1), np.exp(random.normal(0, 0.2)))
    return degraded(colour, random, 0.9, 0.02)


def _mixing(hue: float, brightness: float, saturation: float) -> Array:
    return brightness * (1 / 3 + saturation * (cv2.Rodrigues(np.full(3, hue))[0] - 1 / 3))


def _decoy(colour: Array, tone: Array, random: np.random.Generator) -> Array:
    """Return an even tone, with some of the picture's grain."""
    return (tone * cv2.pow(colour / (cv2.blur(colour, (9, 9)) + 0.01), random.random())).clip(0, 1)


def _wide_rectangle(random: np.random.Generator) -> Array:
    centre, sides = random.uniform([[0], [2 * SMALL_DEPTH_PX]], SIDE_PX, (2, 2)).tolist()
    corners = cv2.boxPoints((centre, sides, random.uniform(0, 90))).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((SIDE_PX, SIDE_PX), np.uint8), corners, [1]) > 0


def _overlap(found: Tensor, truth: Tensor) -> Tensor:
    """The mean intersection over union of the classes, without the background."""
    shared = (found * truth).sum((0, 2, 3))
    return ((shared + 1) / ((found + truth).sum((0, 2, 3)) - shared + 1))[1:].mean()
