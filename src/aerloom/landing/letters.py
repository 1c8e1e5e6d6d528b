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
SMALLEST_SPREAD, MOST_OFF_CENTRE = 0.08, 0.22  # in the ring's inner radii

_RADII = np.linspace(0.6, 1.45, 69)
_POLAR = 2 * CIRCLE[::2, None] * _RADII[:, None]
_DISC = np.dstack(np.meshgrid(*[(np.arange(DISC_PX) + 0.5) * 2 / DISC_PX - 1] * 2))
_FROM_MIDDLE = np.hypot(*_DISC.T)
_TURNED = np.array([similarity(angle=turn) for turn in TURNS])


class Letter(NamedTuple):
    homography: Array  # of the pad, with the mark in its middle
    size: float  # of the mark, in pad sizes
    is_light: bool

    def features(self, view: View) -> Array:
        """Return a row for each of `TURNS`."""
        return features_of(view, self.homography @ similarity(self.size), _TURNED, self.is_light)


def letter_in(view: View, ring: Ring) -> Letter | None:
    axes, middle = ring.frame[:, :2], ring.frame[:, 2]
    radius_px = math.sqrt(np.linalg.det(axes))

    def darkness(places: Array, step: float) -> Array:
        grey = view.sample(places @ axes.T + middle, step * radius_px).astype(np.float32)
        return grey if ring.is_light else 255 - grey

    inner, outer = _edges(np.median(darkness(_POLAR, _RADII[1] - _RADII[0]), axis=0))
    disc = darkness(_DISC * inner, 2 / DISC_PX)
    depth = disc - np.median(disc[(_FROM_MIDDLE > 0.7) & (_FROM_MIDDLE < 0.85)])
    deepest = depth[_FROM_MIDDLE < 0.45].max()
    if deepest < LEAST_DEPTH:
        return None
    # Blur may cut the mark into pieces. Arrows and writing near the ring are no part of it.
    count, pieces = cv2.connectedComponents(((depth > INK_SHARE * deepest) & (_FROM_MIDDLE < 0.9)).view(np.uint8))
    is_central = np.bincount(pieces[_FROM_MIDDLE < 0.35], minlength=count) > 0
    ink = _DISC[is_central[pieces] & (pieces > 0)]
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
    homography = view.homography(CIRCLE[::16], outer * np.column_stack([rim.real, rim.imag]) @ axes.T + middle)
    return Letter(homography, MARK_PER_SPREAD * spread * inner / (2 * outer), ring.is_light)


def _edges(darkness: Array) -> tuple[float, float]:
    """Return the radii of the ring's edges. A disc's rim may be all that there is of a ring."""
    slopes = np.gradient(darkness)
    inner = int(np.where((_RADII > 0.7) & (_RADII < 1.06), slopes, -np.inf).argmax())
    falling = np.flatnonzero(slopes[inner:] < -0.25 * slopes[inner])
    outer = inner + falling[0] if len(falling) else inner
    while outer > inner and outer + 1 < len(slopes) and slopes[outer + 1 : outer + 4].min() < slopes[outer]:
        outer += 1
    return float(_RADII[inner]), float(_RADII[outer])
