"""Learns to warp and to compose from the pictures alone, after unsupervised deep stitching (Nie et al. 2021, 2023).

The warp's only teacher is the photometric difference that its homography leaves. The composition's is how much its
mix would show.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from aerloom.arrays import Array
from aerloom.geometry.sampling import blurred, resized
from aerloom.geometry.transforms import matrices_of
from aerloom.matching.pair_moves import CELL_PX, REACH_CELLS
from aerloom.networks.overlaps import NOTICEABLE, overlap_planes
from aerloom.networks.planes import faint_planes
from aerloom.training.crops import View, degraded, retoned
from aerloom.training.layers import Exportable
from aerloom.training.loop import Lesson
from aerloom.training.pairs import Sets
from aerloom.training.samples import any_of

PLANES, SPAN = 2, 2 * REACH_CELLS + 1
VIEWS, SIDE_PX, MARGIN_PX, OWN_WARPS_SHARE = 12, 96, 16, 0.25
MOVES = np.array([3.5, 3.5, 0.07, 0.07, 0.035, 0.035, 3e-4, 3e-4])  # standard deviations, as in `matrices_of`
BLURS_PX = (0.6, 2.0)
SOUGHT_STEP, SHARPNESS, CONFUSION_COST = 11, 16, 0.08
OVERLAPS, OVERLAP_CELLS, CELL_STEP = 3, 48, 2.3
GHOST_COST, BLUR_COST, STEP_COST, CHANGE_COST = 4.0, 1.0, 6.0, 0.3


def _plain(*shapes: tuple[int, int, int, int, int]) -> nn.Module:
    """Convolutions of (inputs, outputs, size, stride, dilation), whose weights keep their names in a file."""
    layers: list[nn.Module] = []
    for before, after, size, stride, dilation in shapes:
        layer = nn.Conv2d(before, after, size, stride, size // 2 * dilation, dilation)
        nn.init.kaiming_normal_(layer.weight)
        layers += [layer, nn.ReLU(True)]
    return nn.Sequential(*layers[:-1])


class StitchNetwork(Exportable):
    outputs = ("contexts", "moves", "trust", "shares")

    def __init__(self) -> None:
        super().__init__()
        self.coder = _plain(
            (PLANES, 16, 5, 2, 1), (16, 32, 5, 2, 1), (32, 32, 3, 1, 1), (32, 32, 3, 1, 1), (32, 16, 1, 1, 1)
        )
        self.decider = _plain((SPAN**2, 48, 3, 1, 1), (48, 32, 3, 1, 2), (32, SPAN**2 + 1, 1, 1, 1))
        self.composer = _plain(
            (4, 16, 3, 1, 1), (16, 16, 3, 1, 2), (16, 16, 3, 1, 3), (16, 16, 3, 1, 1), (16, 1, 3, 1, 1)
        )

    def encode(self, planes: Tensor) -> Tensor:
        return functional.normalize(self.coder(planes).float()) * planes[:, -1:, ::CELL_PX, ::CELL_PX]

    def follow(self, ours: Tensor, theirs: Tensor) -> tuple[Tensor, Tensor]:
        """Take two views' codes. Return how far each cell of the first has moved, and how far to trust that."""
        theirs, cuts = (
            functional.pad(theirs, [REACH_CELLS] * 4),
            [slice(at, at + 1 - SPAN or None) for at in range(SPAN)],
        )
        across = torch.stack([theirs[..., cut] for cut in cuts], 1)
        likeness = torch.cat([(ours[:, None] * across[..., cut, :]).sum(2) for cut in cuts], 1)
        decided = self.decider(likeness).float()
        chances = (8 * likeness + decided[:, :-1]).softmax(1)
        steps = CELL_PX * (torch.arange(SPAN, device=ours.device)[:, None, None] - REACH_CELLS)
        chances = chances.unflatten(1, (SPAN, SPAN))
        return torch.stack([(chances.sum(axis) * steps).sum(1) for axis in (1, 2)], 1), decided[:, -1:].sigmoid()

    def compose(self, overlap: Tensor) -> Tensor:
        """Return the first photo's share. The second's own answer adds up to 1 with it."""
        differences, depth = overlap[:, :-1], overlap[:, -1:]
        odds = self.composer(overlap).float() - self.composer(torch.cat([differences, -depth], 1)).float()
        return (odds + depth / (1.01 - depth.abs())).sigmoid()

    def forward(self, planes: Tensor, pair: Tensor, overlap: Tensor) -> tuple[Tensor, ...]:
        return (
            _contexts(self.encode(planes)),
            *self.follow(*map(self.encode, pair.split(PLANES, 1))),
            self.compose(overlap),
        )

    def examples(self) -> dict[str, tuple[Tensor, dict[int, int]]]:
        free = {2: CELL_PX, 3: CELL_PX}
        return {
            "planes": (torch.zeros(2, PLANES, 32, 48), {0: 1} | free),
            "pair": (torch.zeros(1, 2 * PLANES, 40, 56), free),
            "overlap": (torch.zeros(1, 4, 24, 28), free),
        }


def _contexts(codes: Tensor) -> Tensor:
    """Return (n, rows, columns, length): the codes of nine cells around each, less what the whole view has."""
    known = (codes.abs().sum(1, True) > 0).float()
    around = functional.pad(codes - known * codes.sum((2, 3), True) / (known.sum((2, 3), True) + 1), [2] * 4)
    around, cuts = around.permute(0, 2, 3, 1), (slice(0, -4), slice(2, -2), slice(4, None))
    return functional.normalize(torch.cat([around[:, down, across] for down in cuts for across in cuts], 3), dim=3)


class StitchLesson(Lesson):
    network: StitchNetwork
    rate = 2e-3

    def __init__(self) -> None:
        super().__init__()
        self.network = StitchNetwork()

    def batch(self, sets: Sets, random: np.random.Generator) -> list[Array]:
        views = zip(*(self._views(sets, random) for _ in range(VIEWS)), strict=True)
        overlaps = zip(*(_overlap(sets, random) for _ in range(OVERLAPS)), strict=True)
        return [np.array(column, np.float32) for column in (*views, *overlaps)]

    def _views(self, sets: Sets, random: np.random.Generator) -> tuple[Array, Array]:
        """Return what the network sees, and the clean views by which it is judged."""
        first, second = any_of(sets, random).pictures
        view = View.anywhere(second, SIDE_PX, random)
        second = first if self.training and random.random() < OWN_WARPS_SHARE else second
        side, inner = SIDE_PX + 2 * MARGIN_PX, slice(MARGIN_PX, -MARGIN_PX)
        greys = [
            view.of(first, side),
            view.of(second, side, matrices_of(random.normal(0, MOVES * random.uniform(0.2, 1.3)))),
        ]
        clean = [faint_planes(grey) for grey in greys]
        faintness = np.float32(min(random.uniform(0.05, 1.6), 1))
        shown = [128 + faintness * (retoned(grey[inner, inner], random) - 128) for grey in greys]
        return (
            np.concatenate([faint_planes(degraded(grey, random, 2, 6)) for grey in shown]),
            np.array([[*(blurred(planes[0], blur) for blur in BLURS_PX), planes[-1]] for planes in clean]),
        )

    def forward(self, pair: Tensor, clean: Tensor, overlap: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        codes = [self.network.encode(planes) for planes in pair.split(PLANES, 1)]
        (moves, trust), shares = self.network.follow(*codes), self.network.compose(overlap)
        with torch.autocast(pair.device.type, enabled=False):
            line = (torch.arange(SIDE_PX, device=pair.device) - (SIDE_PX - 1) / 2) / (SIDE_PX / 2)
            pixels = torch.stack(torch.meshgrid(line, line, indexing="xy"), 2)
            cells, moves = pixels[::CELL_PX, ::CELL_PX], moves / (SIDE_PX / 2)
            known = (pair[:, PLANES - 1] * pair[:, -1])[:, ::CELL_PX, ::CELL_PX]
            matrices = _homographies(cells.flatten(0, 1), moves.flatten(2).mT, (trust[:, 0] * known).flatten(1))
            landed = functional.pad(pixels, (0, 1), value=1) @ matrices.mT[:, None]
            landed = landed[..., :2] / landed[..., 2:].clamp(min=0.3)
            warping = _photometric(clean, landed)
            confusion = _confusion(codes, landed[:, ::CELL_PX, ::CELL_PX].detach(), cells, known)
            # Each cell's own move is judged too, which teaches faster than eight numbers can.
            each = functional.interpolate(moves, (SIDE_PX + 1 - CELL_PX,) * 2, mode="bilinear", align_corners=True)
            each = functional.pad(each, (0, CELL_PX - 1) * 2, "replicate")
            following, composing = (
                _photometric(clean, pixels + each.permute(0, 2, 3, 1)),
                _visibility(shares, overlap),
            )
        loss = warping + following + composing + CONFUSION_COST * confusion
        return loss, {"loss": loss, "photometric_error": warping, "seam_visibility": composing}


def _homographies(cells: Tensor, moves: Tensor, weights: Tensor) -> Tensor:
    """The weighted direct linear transform, which leans to no change where nothing is known."""
    (x, y), (u, v) = cells.expand_as(moves).unbind(2), (cells + moves).unbind(2)
    one, zero = torch.ones_like(x), torch.zeros_like(x)
    rows = [x, y, one, zero, zero, zero, -x * u, -y * u], [zero, zero, zero, x, y, one, -x * v, -y * v]
    design = torch.cat([torch.stack(row, 2) for row in rows], 1)
    weighted = design.mT * weights.repeat(1, 2)[:, None]
    normal = weighted @ design + 0.01 * torch.eye(8, device=x.device)
    entries = torch.linalg.solve_ex(normal, weighted @ moves.mT.flatten(1)[..., None])[0][..., 0]
    return functional.pad(entries, (0, 1)).view(-1, 3, 3) + torch.eye(3, device=x.device)


def _photometric(clean: Tensor, places: Tensor) -> Tensor:
    ours = clean[:, 0, :, MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX]
    theirs = functional.grid_sample(clean[:, 1], places * (SIDE_PX / clean.shape[-1]), align_corners=False)
    both = (ours[:, -1:] * theirs[:, -1:]).detach()
    return (((ours - theirs)[:, :-1].square() + 1e-3).sqrt() * both).sum() / (both.sum() + 1)


def _confusion(codes: list[Tensor], landed: Tensor, cells: Tensor, known: Tensor) -> Tensor:
    """The search for a start needs codes that differ from all others. The network's own homography pairs them."""
    ours, theirs = (_contexts(own).flatten(1, 2).mT for own in codes)
    apart = torch.cdist(landed.flatten(1, 2)[:, ::SOUGHT_STEP], cells.flatten(0, 1)) * (SIDE_PX / 2 / CELL_PX)
    odds = SHARPNESS * ours[..., ::SOUGHT_STEP].mT @ torch.cat([theirs, theirs.roll(1, 0), theirs.roll(2, 0)], 2)
    losses = odds.logsumexp(2) - (odds[..., : apart.shape[2]] - apart.square()).logsumexp(2)
    counted = known.flatten(1)[:, ::SOUGHT_STEP] * (apart.amin(2) < 1)
    return (losses * counted).sum() / (counted.sum() + 1)


def _overlap(sets: Sets, random: np.random.Generator) -> tuple[Array]:
    """Two photos at the lattice's resolution, with a step in tone and a winding seam."""
    first, second = any_of(sets, random).pictures
    view = View(complex(*random.choice(second.known)), CELL_STEP * np.exp(1j * random.uniform(-np.pi, np.pi)))
    ours, theirs = (np.log(view.of(picture, OVERLAP_CELLS).clip(1) + 8)[..., None] for picture in (first, second))
    both = np.isfinite(ours + theirs)[..., 0]
    ours, theirs = np.nan_to_num(ours, nan=4.8), np.nan_to_num(theirs, nan=4.8)
    theirs += ((ours - theirs)[..., 0] * both).sum() / (both.sum() + 1) + np.float32(random.normal(0, NOTICEABLE))
    own = resized(random.normal(0, 1, (4, 4)).astype(np.float32), both.shape) > 0
    return (overlap_planes(ours, theirs, both, own),)


def _visibility(shares: Tensor, overlap: Tensor) -> Tensor:
    """Mixing doubles what differs and blurs what is fine, while a sharp cut shows any step."""
    tone, unlike, detail = overlap[:, :-1].expm1().clamp(max=8).split(1, 1)
    slopes = (
        functional.pad(shares.diff(dim=2), (0, 0, 0, 1)).square()
        + functional.pad(shares.diff(dim=3), (0, 1)).square()
    )
    mixed = shares * (1 - shares)
    # The seam may have been led around a car, which must not come back.
    changed = (shares - (overlap[:, -1:] > 0).float()).abs() * (tone + unlike)
    costs = mixed * (GHOST_COST * unlike + BLUR_COST * detail) + STEP_COST * slopes * (tone + unlike / 2 + 0.05)
    return (costs + CHANGE_COST * changed).mean()
