"""Lays tiles over the two images under a warp, and scores every small shift of each."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.sampling import resized
from aerloom.geometry.windows import Window
from aerloom.matching.correlation import Scorer, Tiling, Weighing
from aerloom.matching.picture import Picture
from aerloom.registration.warp import Warp

NODE_PX = 16
FEWEST_KNOWN_SHARE = 0.35
LARGEST_REGION_PX = 720
SAMPLED_REGIONS, REGION_TILES = 7, 3  # each way, in an overlap too large to be read whole

Likening = Callable[[Array, Array], tuple[Array, Array]]  # makes two views of one ground look more alike


@dataclass(frozen=True)
class Overlap:
    """The ground that both images show, in the reference's pixels."""

    points: Array  # (n, 2), spread evenly
    side: float  # of a square of the same area
    zoom: float  # moving pixels per reference pixel

    @property
    def finest_step(self) -> float:
        """The coarser image's pixel."""
        return max(1.0, 1 / self.zoom)

    def step_for(self, side_px: float) -> float:
        """Return the step at which the overlap is `side_px` across, or the finest if that is too fine."""
        return max(self.side / side_px, self.finest_step)


@dataclass(frozen=True)
class Probe:
    step: float  # reference pixels per pixel of the surfaces
    centres: Array  # (n, 2) reference pixels
    surfaces: Array  # (n, 2 reach + 1, 2 reach + 1), in standard deviations

    @property
    def reach(self) -> int:
        return self.surfaces.shape[1] // 2


@dataclass(frozen=True)
class Pair:
    reference: Picture
    moving: Picture
    liken: Likening | None = None

    def overlap(self, warp: Warp) -> Overlap | None:
        """Measured on the image that covers less ground, which samples the overlap more densely."""
        zoom = warp.zoom_at(warp.to_reference(self.moving.known.mean(axis=0, keepdims=True))[0])
        if not 1e-3 < zoom < 1e3:
            return None
        if self.reference.extent * zoom <= self.moving.extent:
            points, side = self.reference.known, self.reference.extent
            shared = self.moving.knows(warp.to_moving(points))
        else:
            points, side = warp.to_reference(self.moving.known), self.moving.extent / zoom
            shared = self.reference.knows(points)
        return Overlap(points[shared], side * float(np.sqrt(shared.mean())), zoom) if shared.sum() > 8 else None

    def images(
        self, warp: Warp, zoom: float, window: Window, step: float, fine: bool = False
    ) -> tuple[Array, Array]:
        """Return both images over a window of the reference, in pixels that are `step` times its own."""
        ours = _warped(self.reference, Warp(np.eye(3)), 1, window, step, fine)
        theirs = _warped(self.moving, warp, zoom, window, step, fine)
        return self.liken(ours, theirs) if self.liken else (ours, theirs)

    def moving_image(self, warp: Warp, zoom: float, window: Window, step: float) -> Array:
        return _warped(self.moving, warp, zoom, window, step, fine=False)

    def probe(self, warp: Warp, overlap: Overlap, scorer: Scorer, step: float, side: int, reach: int) -> Probe:
        centres, surfaces = [np.empty((0, 2))], [np.empty((0, 2 * reach + 1, 2 * reach + 1), np.float32)]
        for region in _regions(overlap, step, side):
            window = region.grown(reach)
            first, second = self.images(warp, overlap.zoom, window, step, fine=step <= overlap.finest_step)
            known = (np.isfinite(first) & np.isfinite(second))[region.within(window)].astype(np.float32)
            shares = resized(known, (region.shape[0] // side, region.shape[1] // side), cv2.INTER_AREA)
            corners = np.argwhere(shares > FEWEST_KNOWN_SHARE)[:, ::-1] * side + reach
            if len(corners):
                surfaces.append(scorer(first, second, Tiling(corners, side, reach)))
                centres.append((corners + [window.left + side / 2, window.top + side / 2]) * step - 0.5)
        scores = np.concatenate(surfaces)
        scores -= scores.mean(axis=(1, 2), keepdims=True)
        spreads = np.sqrt((scores**2).mean(axis=(1, 2)))
        textured = spreads > 1e-3 * spreads.max(initial=0)
        if isinstance(scorer, Weighing) and textured.any():
            spreads[:] = np.sqrt(np.mean(spreads[textured] ** 2))
        return Probe(step, np.concatenate(centres)[textured], scores[textured] / spreads[textured, None, None])


def _warped(picture: Picture, warp: Warp, zoom: float, window: Window, step: float, fine: bool) -> Array:
    node_px = NODE_PX // 4 if warp.field else NODE_PX
    nodes = window.in_blocks(node_px).grown(1)
    full, places = nodes.scaled(node_px), warp.to_moving(nodes.centres(node_px * step)).astype(np.float32)
    x, y = (resized(places[..., axis], full.shape)[window.within(full)] for axis in (0, 1))
    return picture.at(x, y, step * zoom, cv2.INTER_CUBIC if fine else cv2.INTER_LINEAR)


def _regions(overlap: Overlap, step: float, side: int) -> list[Window]:
    """Return windows of whole tiles that do not touch: the entire overlap, or samples of it."""
    points = (overlap.points + 0.5) / step
    low, high = points.min(axis=0) - side / 8, points.max(axis=0) + side / 8
    if (high - low).prod() <= LARGEST_REGION_PX**2:
        counts = np.maximum(np.rint((high - low) / side), 1).astype(int)
        left, top = np.rint((low + high - counts * side) / 2).astype(int).tolist()
        return [Window(left, top, left + int(counts[0]) * side, top + int(counts[1]) * side)]
    spacing = max(overlap.side / step / SAMPLED_REGIONS, REGION_TILES * side)
    cells = np.unique((points - low) // spacing, axis=0, return_inverse=True)[1]
    middles = np.column_stack([np.bincount(cells, axis) / np.bincount(cells) for axis in points.T])
    blocks = np.unique((middles // (REGION_TILES * side)).astype(int), axis=0)
    return [Window.of_block(column, row, REGION_TILES * side) for column, row in blocks.tolist()]
