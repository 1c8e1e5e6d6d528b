"""Finds the things that moved, at half the lattice's resolution.

Such a thing stands out from the ground around it, and most other photos have nothing of its colour nearby. That
holds for the top of a pole too, but they show that further along the line between the cameras.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import compress
from operator import or_

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.sampling import halved, nearest
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.colours.tone import BLOCK_CELLS
from aerloom.mosaicking.seams.patchwork import Patchwork

NEARBY = np.ones((3, 3), np.uint8)
CONTRAST = 0.2  # in levels
FEWEST_CELLS, LARGEST_CELLS = 2, 24
RING_CELLS, CONTEXT_CELLS = 2, 4
LEAST_CORRELATION = 0.4
HIGHEST_SHIFT = 0.7  # of the way between two cameras, for a thing 40 % as high as they are
FAINT = 0.5  # of the thing's own contrast


@dataclass(frozen=True)
class Mover:
    """In the lattice's own cells."""

    window: Window
    cells: Array
    witnesses: list[int]  # the views that show plain ground there


@dataclass(frozen=True)
class _Glance:
    window: Window
    look: Array
    inside: Array
    own: Array
    eye: Array


def find_movers(patchwork: Patchwork, changed: Canvas | None) -> list[Mover]:
    """Look everywhere, or only at the cells that `changed`."""
    windows = (patchwork.views[number].window for number in patchwork.own)
    regions = [
        window.where(patchwork.owners[window] == at) for at, window in zip(patchwork.own, windows, strict=True)
    ]
    if not any(regions):
        return []
    area = reduce(or_, filter(None, regions)).grown(2 * (RING_CELLS + CONTEXT_CELLS))
    glances = {
        number: _glance(patchwork, number)
        for number, view in patchwork.views.items()
        if view.window & area and (changed is None or changed[view.window].any())
    }
    bands = patchwork.views[patchwork.own[0]].pixels.shape[2]
    shown, doubts = Canvas(0, np.float32, bands), Canvas(0, np.int16)
    for glance in glances.values():
        if part := glance.window.where(glance.own):
            shown.paint(part, glance.look[part.within(glance.window)], glance.own[part.within(glance.window)])
    for glance in glances.values():
        doubts.put(glance.window, doubts[glance.window] + _votes(glance, shown[glance.window]))
    numbers, bounds = (
        np.array(list(glances)),
        np.array([glance.window.corners[[0, 3]] for glance in glances.values()]),
    )
    movers = []
    for glance in filter(None, map(glances.get, patchwork.own)):
        for window, cells, ring in _doubted(glance, doubts):
            if changed is not None and not changed[window.scaled(2)].any():
                continue
            covering = (bounds[:, 0] <= window.corners[0]) & (bounds[:, 1] >= window.corners[3])
            others = {
                number: other
                for number in numbers[covering.all(axis=1)].tolist()
                if (other := glances[number]) is not glance
                and other.inside[window.within(other.window)][cells].all()
            }
            if others and ring.any() and (witnesses := _witnesses(glance, others, window, cells, ring)):
                movers.append(Mover(window.scaled(2), cells.repeat(2, 0).repeat(2, 1), witnesses))
    return movers


def _glance(patchwork: Patchwork, number: int) -> _Glance:
    view, whole = patchwork.views[number], patchwork.views[number].window
    window = Window(whole.left + 1, whole.top + 1, whole.right - 1, whole.bottom - 1).in_blocks(2)
    part = window.scaled(2).within(whole)
    look = view.levels.of(halved(view.pixels[part])) + patchwork.tones[number].over(window, BLOCK_CELLS // 2)
    own = patchwork.owners[window.scaled(2)][::2, ::2] == number
    return _Glance(window, look, view.inside[part][::2, ::2], own, view.eye_cells / 2)


def _votes(glance: _Glance, shown: Array) -> Array:
    """Return 1 where a view has nothing nearby of the colour that another one shows, and -1 where it has."""
    low, high = cv2.erode(glance.look, NEARBY) - CONTRAST, cv2.dilate(glance.look, NEARBY) + CONTRAST
    outside = (shown < low.reshape(shown.shape)) | (shown > high.reshape(shown.shape))
    lacking = reduce(np.logical_or, np.moveaxis(outside, 2, 0))
    return (2 * lacking.view(np.int8) - 1) * (glance.inside & ~glance.own)


def _doubted(glance: _Glance, doubts: Canvas) -> Iterator[tuple[Window, Array, Array]]:
    """Yield a window around each doubted thing that a view shows, its cells, and the sure ones around it."""
    region = glance.window.where(glance.own).grown(RING_CELLS) & glance.window
    if not region:
        return
    doubted = doubts[region] > 0
    own = doubted & glance.own[region.within(glance.window)]
    sure = ~doubted & glance.inside[region.within(glance.window)]
    _, clusters, boxes, _ = cv2.connectedComponentsWithStats(own.view(np.uint8))
    for cluster, (left, top, width, height, area) in enumerate(boxes.tolist()):
        if cluster and area >= FEWEST_CELLS and max(width, height) <= LARGEST_CELLS:
            left, top = left + region.left, top + region.top
            window = Window(left, top, left + width, top + height).grown(RING_CELLS) & region
            cells = clusters[window.within(region)] == cluster
            yield window, cells, touching(cells, RING_CELLS) & ~touching(cells) & sure[window.within(region)]


def _witnesses(owner: _Glance, others: dict[int, _Glance], window: Window, thing: Array, ring: Array) -> list[int]:
    """Return none unless the thing moved."""
    looks = np.array([glance.look[window.within(glance.window)] for glance in (owner, *others.values())])
    things, rings = looks[:, thing], looks[:, ring]
    # By how much each view's cells there differ from most of those around them.
    contrasts = np.sort(_unlike(things[:, :, None], rings[:, None]))[..., ring.sum() // 5].mean(axis=1)
    # Around what moved, two views agree. Around a shadow that a leaning roof hides, they do not.
    strangeness = np.sort(_unlike(rings[1:], rings[0]))[:, -ring.sum() // 8]
    is_plain = np.maximum(contrasts[1:], strangeness) < FAINT * contrasts[0]
    if contrasts[0] < CONTRAST or not is_plain.any():
        return []
    has_it = np.array([_shows(other, owner, window, thing) for other in others.values()])
    is_plain &= ~has_it & [_is_aligned(owner, other, window, thing) for other in others.values()]
    if not is_plain.any() or has_it.mean() >= 0.5:
        return []
    # Another car may be there in some of them.
    plainest = things[1:][is_plain][contrasts[1:][is_plain].argmin()]
    return list(compress(others, is_plain & (_unlike(things[1:], plainest).mean(axis=1) < CONTRAST)))


def _shows(witness: _Glance, owner: _Glance, window: Window, thing: Array) -> bool:
    """Say whether a view has the thing's colours where it would, if each of its cells was at some height."""
    way = HIGHEST_SHIFT * (owner.eye - witness.eye)
    x, y = (np.argwhere(thing)[:, ::-1] + np.linspace([0, 0], way, int(np.hypot(*way)) + 2)[:, None]).T
    theirs, ours = (
        nearest(at.look, x + window.left - at.window.left, y + window.top - at.window.top)
        for at in (witness, owner)
    )
    differences = _unlike(theirs, ours[:, :1])
    is_ground = (_unlike(theirs, ours) < CONTRAST) & ~nearest(thing, x, y)  # a field of that colour is in both
    return bool(
        np.where(is_ground, np.inf, differences).min(axis=1).mean()
        < FAINT * max(differences[:, 0].mean(), CONTRAST)
    )


def _is_aligned(first: _Glance, second: _Glance, window: Window, thing: Array) -> bool:
    """Where the surface is far off, a wood looks alike in two views, and a mast in it would seem to have moved."""
    wide = window.grown(CONTEXT_CELLS)
    shared = wide & first.window & second.window
    around = ~touching(np.pad(thing, CONTEXT_CELLS))[shared.within(wide)]
    for glance in (first, second):
        around &= glance.inside[shared.within(glance.window)]
    ours, theirs = (glance.look[shared.within(glance.window)][around] for glance in (first, second))
    if len(ours) < 2:
        return False
    ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    return bool((ours * theirs).sum() > LEAST_CORRELATION * np.linalg.norm(ours) * np.linalg.norm(theirs))


def _unlike(first: Array, second: Array) -> Array:
    return reduce(np.maximum, np.moveaxis(np.abs(first - second), -1, 0))
