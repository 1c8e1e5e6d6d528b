"""What all lessons' data have in common: sets to draw from, and scenes to set aside."""

import hashlib
from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.matching.keypoints import Keypoints
from aerloom.runtime.limits import MAX_TRAINING_PIXELS

VALIDATION_SHARE = 1 / 8


@dataclass(frozen=True)
class Sample:
    name: str
    scene: str

    @property
    def arrays(self) -> list[Array]:
        """Those that tell it from any other."""
        raise NotImplementedError


@dataclass(frozen=True)
class KeypointPair(Sample):
    keypoints: tuple[Keypoints, Keypoints]
    targets: Array  # where the first's keypoints lie in the second's frame
    doubts: Array  # how far those may be off, as on a roof

    @property
    def arrays(self) -> list[Array]:
        return [self.targets]


def require_room_for(values: int) -> None:
    if values > MAX_TRAINING_PIXELS:
        raise InputError(
            f"The images have {values // 10**6:,} megapixels, and the limit is {MAX_TRAINING_PIXELS // 10**6:,}."
        )


def any_of[Kind: Sample](sets: list[list[Kind]], random: np.random.Generator) -> Kind:
    """Each set is drawn from equally often, whatever its size."""
    samples = sets[random.integers(len(sets))]
    return samples[random.integers(len(samples))]


def split_by_scene[Kind: Sample](sets: list[list[Kind]]) -> tuple[list[list[Kind]], list[list[Kind]]]:
    """Return the samples to learn from and those to validate on. Adding some leaves most scenes on their side."""
    learned, held = [], []
    for samples in sets:
        scenes = sorted({at.scene for at in samples}, key=lambda scene: hashlib.sha256(scene.encode()).digest())
        aside = scenes[: max(round(VALIDATION_SHARE * len(scenes)), len(scenes) > 1)]
        learned.append([sample for sample in samples if sample.scene not in aside])
        held.append([sample for sample in samples if sample.scene in aside])
    if not any(held):
        raise InputError(
            "All images show one scene, so none is left to validate on. Give more, and note that pairs or masks in "
            "one subfolder count as one scene."
        )
    return learned, [samples for samples in held if samples]
