"""Repaints one image in another's style (Gatys et al. 2016), for registration as Song et al. use it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred
from aerloom.training.backbone import Backbone, filled
from aerloom.training.loop import as_tensor, seeded_threads

STAGES, STEPS, STEP_SIZE = 3, 30, 2.0
CONTENT_WEIGHT = 4.0
FLAT_BLUR_PX, FLAT_SHARE = 3.0, 0.35  # of the mean texture


@seeded_threads()
def restyled(backbone: Backbone, content: Array, style: Array) -> Array:
    """Take and return float32 from 0 to 255, NaN where nothing is known."""
    original = filled(content)
    with torch.no_grad():
        wanted_content = backbone.stages(original, STAGES)[-1]
        wanted_styles = _styles(backbone.stages(filled(style), STAGES), style)
    painting = original.clone().requires_grad_()
    optimiser = torch.optim.Adam([painting], STEP_SIZE)
    for _ in range(STEPS):
        stages = backbone.stages(painting, STAGES)
        loss = CONTENT_WEIGHT * _relative_error(stages[-1], wanted_content)
        for found, wanted in zip(_styles(stages, content), wanted_styles, strict=True):
            loss = loss + _relative_error(found, wanted)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return _with_flats_restored(painting.detach().cpu().numpy(), original.cpu().numpy()).clip(0, 255) + 0 * content


def _styles(stages: list[Tensor], grey: Array) -> list[Tensor]:
    """Return each stage's Gram matrix over what is known."""
    known, grams = as_tensor(np.isfinite(grey).astype(np.float32))[None, None], []
    for stage in stages:
        weights = functional.interpolate(known, stage.shape[1:]).flatten()
        grams.append(stage.flatten(1) * weights @ stage.flatten(1).T / (weights.sum() + 1))
    return grams


def _relative_error(found: Tensor, wanted: Tensor) -> Tensor:
    return (found - wanted).square().sum() / (wanted.square().sum() + 1e-9)


def _with_flats_restored(painting: Array, original: Array) -> Array:
    """The style paints texture where there was none, and keypoints on that would match nothing."""
    texture = blurred(np.abs(original - blurred(original, FLAT_BLUR_PX)), FLAT_BLUR_PX)
    share = np.clip(texture / (FLAT_SHARE * texture.mean() + 1e-6) - 0.5, 0, 1)
    return original + share * (painting - original)
