"""An ImageNet ResNet, run straight from its safetensors file, which holds numbers alone."""

import re
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.networks.running import Weights
from aerloom.training.loop import as_tensor, device

DEFAULT = "timm/resnet18.a1_in1k"
FILE = "model.safetensors"
MEANS, SPREADS = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)  # of ImageNet's colours


class Backbone:
    """Takes the layers' names from timm and torchvision, with plain or bottleneck blocks."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self._weights = weights

    def stages(self, grey: Tensor, count: int) -> list[Tensor]:
        """Take (height, width) from 0 to 255. Return the first `count` stages, with strides of 2, 4, 8 and 16."""
        means, spreads = (grey.new_tensor(values)[:, None, None] for values in (MEANS, SPREADS))
        stages = [self._unit(((grey - means) / spreads)[None], "conv1", "bn1", 2).relu()]
        features = functional.max_pool2d(stages[0], 3, 2, 1)
        for stage in range(1, count):
            block = 0
            while f"layer{stage}.{block}.conv1.weight" in self._weights:
                features = self._block(features, f"layer{stage}.{block}", 2 if stage > 1 and not block else 1)
                block += 1
            stages.append(features)
        return [features[0] for features in stages]

    def _block(self, features: Tensor, name: str, stride: int) -> Tensor:
        strides = (1, stride, 1) if f"{name}.conv3.weight" in self._weights else (stride, 1)
        added = features
        for number, step in enumerate(strides, 1):
            added = self._unit(added.relu(), f"{name}.conv{number}", f"{name}.bn{number}", step)
        if f"{name}.downsample.0.weight" in self._weights:
            features = self._unit(features, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return (features + added).relu()

    def _unit(self, features: Tensor, convolution: str, norm: str, stride: int) -> Tensor:
        kernel = self._weights[f"{convolution}.weight"]
        mean, variance, gain, offset = (
            self._weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        features = functional.conv2d(features, kernel, None, stride, kernel.shape[-1] // 2)
        return functional.batch_norm(features, mean, variance, gain, offset)


def filled(grey: Array) -> Tensor:
    """Stretch an image to a common contrast, with its mean where nothing is known."""
    mean, spread = (value.item() for value in cv2.meanStdDev(grey, mask=np.isfinite(grey).view(np.uint8)))
    return as_tensor(np.nan_to_num((grey - mean) * (50 / (spread + 1))) + 120)


def load_backbone(weights: Weights) -> Backbone:
    """`weights` is a folder, a file, or a name on Hugging Face."""
    name = DEFAULT if weights is None else str(weights)
    if (path := Path(name)).exists() or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        path = path / FILE if path.is_dir() else path
        if not path.is_file():
            raise InputError(f"There is no file named {path}.")
    else:
        path = _downloaded(name)
    try:
        backbone = Backbone({key: value.float().to(device()) for key, value in load_file(path).items()})
        if backbone.stages(as_tensor(np.zeros((32, 32), np.float32)), 4)[-1].shape[1:] == (2, 2):
            return backbone
    except SafetensorError, OSError, KeyError, RuntimeError:
        pass
    raise InputError(f"{name} is not a ResNet of timm or torchvision, in the safetensors format.")


@lru_cache
def _downloaded(name: str) -> Path:
    try:
        return Path(hf_hub_download(name, FILE))
    except Exception as error:  # the hub's, the network's and the disk's have no common class
        raise InputError(
            f"The backbone {name} is no folder here, and cannot be downloaded from Hugging Face. Check its name and "
            f"the connection, or give --weights a folder that holds its {FILE}."
        ) from error
