"""Dense descriptors from a Siamese network, compared by FFT."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from aerloom.arrays import Array
from aerloom.matching.correlation import Tiling, correlated
from aerloom.matching.picture import Picture
from aerloom.networks.planes import padded, planes_of
from aerloom.networks.running import Model

# Tiles that are wrong one by one still add up to the right shift, so only the hopeless ones are left out.
HOPELESS = 0.05


@dataclass(frozen=True)
class Siamese:
    model: Model
    branches: tuple[int, ...]  # of the first image and the second

    @classmethod
    def for_pictures(cls, model: Model, *pictures: Picture) -> Siamese:
        odds = (_run(model, "sensor_odds", unknown=padded(planes_of(picture.sample()))) for picture in pictures)
        return cls(model, tuple(int(values.argmax()) for values in odds))

    def describe(self, *images: Array) -> list[Array]:
        """Return each image's descriptors, and as a last channel the logit that a place can be matched."""
        described = (
            _run(self.model, f"described_{branch}", **{f"planes_{branch}": padded(planes_of(grey))})
            for branch, grey in zip(self.branches, images, strict=True)
        )
        return [values[0, : images[0].shape[0], : images[0].shape[1]] for values in described]

    def score(self, first: Array, second: Array, tiling: Tiling) -> Array:
        """Each surface is as tall as the two heads trust it, and flat if either rejects it."""
        ours, theirs = self.describe(first, second)
        surfaces = correlated(ours[..., :-1], theirs[..., :-1], tiling)
        worth = expit(tiling.tiles(ours[..., -1:] + theirs[..., -1:]).mean(axis=(1, 2, 3)) / 2)
        sharpness = expit(_run(self.model, "sharpness", surfaces=np.ascontiguousarray(surfaces, np.float32)))
        trust = np.sqrt(worth * sharpness) * (np.minimum(worth, sharpness) > HOPELESS)
        return surfaces * (trust / (surfaces.std(axis=(1, 2)) + 1e-9))[:, None, None]


def _run(model: Model, output: str, **inputs: Array) -> Array:
    return model.network.run_part([output], inputs)[0]
