"""The parts that the networks are made of."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class Exportable(nn.Module):
    outputs: tuple[str, ...]

    def examples(self) -> dict[str, tuple[Tensor, dict[int, int]]]:
        """Return an example of each input, and the number that each of its free axes is a multiple of."""
        raise NotImplementedError

    def notes(self) -> dict[str, str]:
        """Return what the file is to state beside its card."""
        return {}


def convolution(before: int, after: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU(True))


def enlarged(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class UNet(nn.Module):
    """Gives `outputs` values for each pixel. Each of the `widths` is that of a level half as fine as the last."""

    def __init__(self, inputs: int, widths: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.first = convolution(inputs, widths[0])
        self.downs = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, 2), convolution(coarse, coarse))
            for fine, coarse in pairwise(widths)
        )
        self.narrowings = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.ups = nn.ModuleList(convolution(width, width) for width in widths[:-1])
        self.last = nn.Conv2d(widths[0], outputs, 3, padding=1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Also return the coarsest level: the image's code."""
        levels = [self.first(planes)]
        for down in self.downs:
            levels.append(down(levels[-1]))
        features = code = levels.pop()
        for level in reversed(range(len(levels))):
            features = self.ups[level](levels[level] + enlarged(self.narrowings[level](features)))
        return self.last(features), code


def mean_where_known(values: Tensor, planes: Tensor) -> Tensor:
    """Take the mean over an image of values that are 8 times coarser than its planes."""
    known = functional.avg_pool2d(planes[:, -1:], 8)
    return (values.float() * known).sum((2, 3)) / (known.sum((2, 3)).abs() + 1)


def frozen(critic: nn.Module, *inputs: Tensor) -> Any:
    """Run a critic so that its inputs learn from its answer, and it does not."""
    return torch.func.functional_call(
        critic, {name: value.detach() for name, value in critic.named_parameters()}, inputs
    )


def missed(answers: Tensor, target: float) -> Tensor:
    """The least-squares adversarial loss, which stays steady where the logarithmic one saturates."""
    return (answers.float() - target).square().mean()
