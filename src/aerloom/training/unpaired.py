"""Lets images without a partner shape an encoder, after Hughes and Schmitt 2019.

A decoder must rebuild each image from its code, and a critic must not tell the codes from a normal distribution,
which draws those of all sensors into one space.
"""

from torch import Tensor, nn
from torch.nn import functional

from aerloom.training.layers import convolution, frozen, missed

REBUILDING_WEIGHT, ADVERSARIAL_WEIGHT = 0.5, 0.05


class CodeLesson(nn.Module):
    """For a code that is a quarter as fine as its image."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.latent = nn.Conv2d(width, width, 1)
        self.decoder = nn.Sequential(convolution(width, width), nn.Conv2d(width, 16, 1), nn.PixelShuffle(4))
        self.critic = nn.Sequential(
            nn.Linear(width, 64), nn.LeakyReLU(0.2), nn.Linear(64, 64), nn.LeakyReLU(0.2), nn.Linear(64, 1)
        )

    def forward(self, code: Tensor, planes: Tensor, prior: Tensor) -> Tensor:
        latent = self.latent(code)
        rebuilding = functional.l1_loss(self.decoder(latent).float() * planes[:, -1:], planes[:, :1])
        samples = latent[..., 2::6, 2::6].movedim(1, 3).flatten(0, 2)
        telling = missed(self.critic(prior), 1) + missed(self.critic(samples.detach()), 0)
        return REBUILDING_WEIGHT * rebuilding + ADVERSARIAL_WEIGHT * (
            telling + missed(frozen(self.critic, samples), 1)
        )
