"""Reads what stands in a proposed ring: where the ring's edges are, and the mark's place and size."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.landing.classifier import features_of
from aerloom.landing.pads import CIRCLE
from aerloom.landing.rings import LEAST_DEPTH, Ring
from aerloom.landing.view import View, similarity

TURNS = np.arange(12) * np.pi / 12  # an H looks the same after half a turn
DISC_PX = 80
INK_SHARE = 0.3  # of the mark's depth
MARK_PER_SPREAD = 2.4
OVER_GRAIN = 3.0
OUR_SIZES, GAPS_SHOW_PX = (0.42, 0.62), 30
SMALLEST_SPREAD, MOST_OFF_CENTRE = 0.08, 0.22  # in the ring's inner radii

_RADII = np.linspace(0.6, 1.45, 69)
_POLAR = (2 * CIRCLE[::2, None] * _RADII[:, None]).astype(np.float32)
_DISC = np.dstack(np.meshgrid(*[(np.arange(DISC_PX) + 0.5) * 2 / DISC_PX - 1] * 2)).astype(np.float32)
_FROM_MIDDLE = np.hypot(*_DISC.T)
_CORE, _MIDDLE = np.flatnonzero(_FROM_MIDDLE < 0.35), np.flatnonzero(_FROM_MIDDLE < 0.45)
_GROUND = np.flatnonzero((_FROM_MIDDLE > 0.7) & (_FROM_MIDDLE < 0.85))[::3]
_TURNED = np.array([similarity(angle=turn) for turn in TURNS])


class Letter(NamedTuple):
    homography: Array  # of the pad, with the mark in its middle
    size: float  # of the mark, in pad sizes
    is_light: bool

    def features(self, view: View) -> Array:
        """Return a row for each of `TURNS`."""
        return features_of(view, self.homography @ similarity(self.size), _TURNED, self.is_light)

    def may_be_inner_mark(self, view: View, upright: Array) -> bool:
        """Whether it has our proportions, and the gaps in its ring, or is too small to show them."""
        if not OUR_SIZES[0] < self.size < OUR_SIZES[1]:
            return False
        places = np.array([0.93 * CIRCLE[::16], 0.93 * CIRCLE[8::16], 0.68 * CIRCLE[::16]])
        gaps, arcs, ground = view.sample(view.to_pixels(upright, places), 1).astype(float)
        is_broken = (np.abs(gaps - ground) < 0.55 * np.median(np.abs(arcs - ground))).sum() >= 3
        return bool(is_broken or (self.is_light and view.size_px(upright) < GAPS_SHOW_PX))


def our_letter_in(view: View, ring: Ring) -> Letter:
    """Take the ring to be that of our own pad, whose H a shadow may have run into."""
    outer = _edges(_median(_darkness(view, ring, _POLAR, _RADII[1] - _RADII[0])))[1]
    pixels = 2 * outer * CIRCLE[::16] @ ring.frame[:, :2].T + ring.frame[:, 2]
    return Letter(view.homography(CIRCLE[::16], pixels), sum(OUR_SIZES) / 2, ring.is_light)


def letter_in(view: View, ring: Ring) -> Letter | None:
    polar = _darkness(view, ring, _POLAR, _RADII[1] - _RADII[0])
    if not _stands_out(polar):
        return None
    inner, outer = _edges(_median(polar))
    disc = _darkness(view, ring, _DISC, 2 / DISC_PX, inner)
    depth = disc - _median(disc.take(_GROUND))
    deepest = depth.take(_MIDDLE).max()
    if deepest < LEAST_DEPTH:
        return None
    # Blur may cut the mark into pieces. Arrows and writing near the ring are no part of it.
    count, pieces = cv2.connectedComponents(((depth > INK_SHARE * deepest) & (_FROM_MIDDLE < 0.9)).view(np.uint8))
    is_central = np.bincount(pieces.take(_CORE), minlength=count) > 0
    is_central[0] = False
    is_ink = is_central.take(pieces)
    ink = _DISC.reshape(-1, 2).compress(is_ink.ravel(), axis=0)
    if len(ink) < 4:
        return None
    centre, spread = ink.mean(axis=0), math.sqrt(ink.var(axis=0).sum())
    if spread < SMALLEST_SPREAD or math.hypot(*centre) > MOST_OFF_CENTRE:
        return None
    # In perspective, the circle's middle is not the ellipse's; the mark shows where it is.
    rim = 2 * CIRCLE[::16] @ [1, 1j]
    offset = complex(*centre) * inner / outer
    stretch = offset / (1 + math.sqrt(1 - abs(offset) ** 2))
    rim = (rim + stretch) / (1 + stretch.conjugate() * rim)
    homography = view.homography(
        CIRCLE[::16], outer * np.column_stack([rim.real, rim.imag]) @ ring.frame[:, :2].T + ring.frame[:, 2]
    )
    return Letter(homography, MARK_PER_SPREAD * spread * inner / (2 * outer), ring.is_light)


def _darkness(view: View, ring: Ring, places: Array, step: float, zoom: float = 1) -> Array:
    radius_px = math.sqrt(np.linalg.det(ring.frame[:, :2]))
    grey = view.sample(cv2.transform(places, ring.frame * [zoom, zoom, 1]), step * radius_px).astype(np.float32)
    return grey if ring.is_light else 255 - grey


def _median(values: Array) -> Array:
    return np.sort(values, axis=0)[len(values) // 2]  # five times as fast as NumPy's on so few


def _stands_out(polar: Array) -> bool:
    """Whether the ring is darker than the gap by more than grain, in which some ellipse can always be found."""
    gap = polar[:, 10:22]
    grain = np.sort(np.abs(gap[:, 4:] - gap[:, :-4]), axis=None)[gap[:, 4:].size // 2]
    return bool(_median(polar[:, 28:44].max(axis=1) - gap.mean(axis=1)) > OVER_GRAIN * grain)


def _edges(darkness: Array) -> tuple[float, float]:
    """Return the radii of the ring's edges. A disc's rim may be all that there is of a ring."""
    slopes = np.gradient(darkness)
    inner = int(np.where((_RADII > 0.7) & (_RADII < 1.06), slopes, -np.inf).argmax())
    falling = np.flatnonzero(slopes[inner:] < -0.25 * slopes[inner])
    outer = inner + falling[0] if len(falling) else inner
    while outer > inner and outer + 1 < len(slopes) and slopes[outer + 1 : outer + 4].min() < slopes[outer]:
        outer += 1
    return float(_RADII[inner]), float(_RADII[outer])
