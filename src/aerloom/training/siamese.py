"""Learns dense descriptors that correlate across sensors, and two heads after Hughes et al. 2020.

One head says how likely a place is to match at all, and the other whether a correlation surface has one sharp peak.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.matching.picture import Picture
from aerloom.networks.planes import MULTIPLE_PX, PLANES, planes_of
from aerloom.training.crops import View, retoned
from aerloom.training.layers import Exportable, UNet, convolution, mean_where_known
from aerloom.training.loop import Lesson
from aerloom.training.pairs import Sets
from aerloom.training.samples import any_of
from aerloom.training.unpaired import CodeLesson

WIDTHS, CHANNELS = (16, 32, 64), 12
TILE_PX, TILES, REACH_PX = 24, 3, 8
SIDE_PX = TILES * TILE_PX + 2 * REACH_PX
BATCH = 16
LARGEST_SHIFT_PX = 4.5  # were it always 0, the frame and the network's strides would give the answer away
TRUTH_PX, RIGHT_PX, DISTINCT_PX = 0.9, 2.0, 3.0
HARD_NEGATIVES = 96
TRIPLET_MARGIN = 0.5
HEAD_WEIGHT, WHOLE_WEIGHT, WHOLE_GAIN = 0.2, 0.4, 0.5


class SiameseNetwork(Exportable):
    """Each branch has an input and an output of its own, and a small classifier says which suits an image."""

    def __init__(self, branches: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(UNet(PLANES, WIDTHS, CHANNELS + 1) for _ in range(branches))
        self.sensor = nn.Sequential(
            convolution(PLANES, 16, 2), convolution(16, 16, 2), convolution(16, 32, 2), nn.Conv2d(32, branches, 1)
        )
        self.peaks = nn.Sequential(
            *(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 16, 3, 2, 1), nn.ReLU()),
            nn.Conv2d(16, 16, 3, 2, 1),
        )
        self.sharp = nn.Linear(32, 1)
        self.outputs = (*(f"described_{branch}" for branch in range(branches)), "sensor_odds", "sharpness")

    def describe(self, planes: Tensor, branch: int) -> tuple[Tensor, Tensor]:
        """Return each pixel's descriptor with the logit of its worth as a last channel, and the image's code."""
        values, code = self.branches[branch](planes)
        raw, worth = values.contiguous().float().split([CHANNELS, 1], 1)
        # Up to a length of 1, so that no pixel outweighs the rest, but a doubtful one may keep quiet.
        return torch.cat([raw * (planes[:, -1:] * (1 + raw.square().sum(1, True)).rsqrt()), worth], 1), code

    def sensor_odds(self, planes: Tensor) -> Tensor:
        return mean_where_known(self.sensor(planes), planes)

    def sharpness(self, surfaces: Tensor) -> Tensor:
        centred = surfaces - surfaces.mean((1, 2), True)
        features = self.peaks((centred * (centred.square().mean((1, 2), True) + 1e-12).rsqrt())[:, None])
        return self.sharp(torch.cat([features.amax((2, 3)), features.relu().mean((2, 3))], 1))[:, 0].float()

    def forward(self, unknown: Tensor, surfaces: Tensor, *images: Tensor) -> tuple[Tensor, ...]:
        described = (self.describe(planes, branch)[0].permute(0, 2, 3, 1) for branch, planes in enumerate(images))
        return *described, self.sensor_odds(unknown), self.sharpness(surfaces)

    def examples(self) -> dict[str, tuple[Tensor, dict[int, int]]]:
        def image() -> tuple[Tensor, dict[int, int]]:
            return torch.zeros(1, PLANES, 32, 48), {2: MULTIPLE_PX, 3: MULTIPLE_PX}

        examples = {"unknown": image(), "surfaces": (torch.zeros(5, 17, 17), {0: 1, 1: 2, 2: 2})}
        return examples | {f"planes_{branch}": image() for branch in range(len(self.branches))}


class SiameseLesson(Lesson):
    network: SiameseNetwork
    rate = 5e-3

    def __init__(self, sensors: Sequence[str], triplet: bool, unpaired: Sequence[Picture] = ()) -> None:
        """Each of `sensors` gets a branch. With none, all share one."""
        super().__init__()
        self.network, self._sensors, self._triplet = SiameseNetwork(len(sensors) or 1), list(sensors), triplet
        self.log_gain = nn.Parameter(torch.tensor(3.7))
        self._unpaired, self.codes = unpaired, CodeLesson(WIDTHS[-1]) if unpaired else None

    def card(self) -> dict[str, Any]:
        return {"sensors": self._sensors}

    def batch(self, sets: Sets, random: np.random.Generator) -> list[Array]:
        shifts, greys, branches = random.uniform(-1, 1, (BATCH, 2)) * LARGEST_SHIFT_PX, [], []
        for shift in shifts:
            pair = any_of(sets, random)
            view = View.anywhere(pair.pictures[0], SIDE_PX, random)
            # A warp that is still rough turns and zooms a little.
            moved = view.moved(complex(*shift), 1 + complex(*random.normal(0, 0.006, 2)))
            for side, seen in zip(random.permutation(2), (view, moved), strict=True):
                greys.append(seen.of(pair.pictures[side], SIDE_PX))
                branches.append(self._sensors.index(pair.sensors[side]) if self._sensors else 0)
        for number in random.integers(len(self._unpaired), size=BATCH // 2) if self._unpaired else ():
            greys.append(View.anywhere(self._unpaired[number], SIDE_PX, random).of(self._unpaired[number], SIDE_PX))
        planes = [planes_of(retoned(grey, random) if self.training else grey) for grey in greys]
        prior = random.standard_normal((BATCH * 16, WIDTHS[-1]), np.float32)
        return [np.array(planes), np.array(branches), shifts.astype(np.float32), prior]

    def forward(
        self, planes: Tensor, branches: Tensor, shifts: Tensor, prior: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The planes are those of each pair in turn, and then the unpaired ones, whose sensors are guessed."""
        odds, paired = self.network.sensor_odds(planes), len(branches)
        routes = torch.cat([branches, odds[paired:].argmax(1)])
        parts = [self.network.describe(planes[routes == branch], branch) for branch in routes.unique().tolist()]
        order = routes.argsort(stable=True).argsort()
        described = [image for values, _ in parts for image in values.unbind()]
        with torch.autocast(planes.device.type, enabled=False):
            first, second = (
                torch.stack([described[at] for at in order[side:paired:2].tolist()]) for side in (0, 1)
            )
            loss, figures = self._matching(first, second, planes[:paired, -1:], shifts)
        loss = loss + HEAD_WEIGHT * functional.cross_entropy(odds[:paired], branches, label_smoothing=0.05)
        if self.codes:
            loss = loss + self.codes(torch.cat([codes for _, codes in parts])[order], planes, prior)
        return loss, figures | {"wrong_sensor": (odds[:paired].argmax(1) != branches).float().mean()}

    def _matching(
        self, first: Tensor, second: Tensor, known: Tensor, shifts: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        usable = _tile_means(known).view(BATCH, 2, -1).amin(1).flatten() > 0.6

        def mean(values: Tensor) -> Tensor:
            return (values * usable).sum() / usable.sum().clamp(1)

        (ours, our_worth), (theirs, their_worth) = (values.split([CHANNELS, 1], 1) for values in (first, second))
        tiles = _tiles(ours)
        tiles = tiles - tiles.mean((2, 3), True)
        # One pair at a time stays in the processor's cache.
        surfaces = torch.cat(list(map(_Correlation.apply, tiles.split(TILES**2), theirs.split(1), strict=True)))
        line = torch.arange(-REACH_PX, REACH_PX + 1, device=shifts.device)
        x, y = shifts.repeat_interleave(TILES**2, 0).T[..., None, None]
        off = torch.hypot(line - x, line[:, None] - y).flatten(1)
        logits = surfaces.flatten(1) * self.log_gain.exp()
        if self._triplet:
            loss = mean(
                _triplet(
                    tiles,
                    _surroundings(theirs),
                    off.argmin(1),
                    logits.masked_fill(off < DISTINCT_PX, -1e9).argmax(1),
                )
            )
        else:
            # Registration adds the tiles up, where faint structure counts that one tile alone would never find.
            whole = (logits * usable[:, None]).unflatten(0, (BATCH, -1)).sum(1) * WHOLE_GAIN
            loss = mean(_mined(logits, off)) + WHOLE_WEIGHT * _mined(whole, off[:: TILES**2]).mean()
        right = (off.gather(1, logits.argmax(1, True))[:, 0] <= RIGHT_PX).float()
        guesses = _tile_means(our_worth), _tile_means(their_worth), self.network.sharpness(surfaces.detach())
        heads = sum(mean(functional.binary_cross_entropy_with_logits(g, right, reduction="none")) for g in guesses)
        return loss + HEAD_WEIGHT * heads, {"loss": loss, "wrong_tiles": 1 - mean(right)}


def _mined(logits: Tensor, off: Tensor) -> Tensor:
    """The cross entropy of the true shift against those near it and the hardest of the others."""
    hardest = logits.masked_fill(off < DISTINCT_PX, -1e9).topk(HARD_NEGATIVES).values
    rivals = torch.cat([logits.masked_fill(off >= DISTINCT_PX, -1e9), hardest], 1)
    # The truth is itself a little off, so any peak near it will do.
    return rivals.logsumexp(1) - (logits - off.square() / (2 * TRUTH_PX**2)).logsumexp(1)


def _tile_means(values: Tensor) -> Tensor:
    return _tiles(values).mean((1, 2, 3))


def _tiles(values: Tensor) -> Tensor:
    """Cut (n, channels, side, side) into tiles of the same form."""
    inner = values[..., REACH_PX:-REACH_PX, REACH_PX:-REACH_PX]
    return inner.unflatten(3, (TILES, -1)).unflatten(2, (TILES, -1)).permute(0, 2, 4, 1, 3, 5).flatten(0, 2)


def _surroundings(values: Tensor) -> Tensor:
    size = TILE_PX + 2 * REACH_PX
    return values.unfold(2, size, TILE_PX).unfold(3, size, TILE_PX).permute(0, 2, 3, 1, 4, 5).flatten(0, 2)


class _Correlation(torch.autograd.Function):
    """Torch's own gradient goes through complex spectra, which takes three times as long."""

    @staticmethod
    def forward(context: Any, tiles: Tensor, images: Tensor) -> Tensor:
        around = _surroundings(images)
        size, kept = around.shape[-2:], 2 * REACH_PX + 1
        ours, theirs = context.spectra = torch.fft.rfft2(tiles, size), torch.fft.rfft2(around)
        return torch.fft.irfft2((ours.conj() * theirs).sum(1), size)[:, :kept, :kept] / TILE_PX**2

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, Tensor]:
        (ours, theirs), side = context.spectra, TILE_PX + 2 * REACH_PX
        spectrum = torch.fft.rfft2(slopes / TILE_PX**2, (side, side))[:, None]
        of_tiles = torch.fft.irfft2(theirs.mul_(spectrum.conj().resolve_conj()), (side, side))[
            ..., :TILE_PX, :TILE_PX
        ]
        of_around = torch.fft.irfft2(ours.mul_(spectrum), (side, side)).unflatten(0, (-1, TILES, TILES))
        of_images = slopes.new_zeros(len(of_around), CHANNELS, SIDE_PX, SIDE_PX)
        for row, column in np.ndindex(TILES, TILES):
            of_images[..., row * TILE_PX :, column * TILE_PX :][..., :side, :side] += of_around[:, row, column]
        return of_tiles, of_images


def _triplet(tiles: Tensor, around: Tensor, right: Tensor, wrong: Tensor) -> Tensor:
    """With anchor swap: the negative is pushed from whichever of the other two is nearer to it."""
    each, line = torch.arange(len(tiles), device=tiles.device), torch.arange(TILE_PX, device=tiles.device)

    def at(shift: Tensor) -> Tensor:
        rows, columns = (
            start[:, None] + line for start in (shift // (2 * REACH_PX + 1), shift % (2 * REACH_PX + 1))
        )
        patches = around[each[:, None, None], :, rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2)
        return patches - patches.mean((2, 3), True)

    anchor, positive, negative = (
        functional.normalize(patches.flatten(1)) for patches in (tiles, at(right), at(wrong))
    )
    return functional.triplet_margin_loss(
        anchor, positive, negative, margin=TRIPLET_MARGIN, swap=True, reduction="none"
    )
