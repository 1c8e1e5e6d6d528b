"""Lays the bands of a multispectral camera, each seen through its own lens, onto the pixels of one of them.

How the lenses differ is fitted once, over several captures. What the exposures' timing and the height add to that
is then measured in each capture.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import AlignmentError, InputError
from aerloom.formats.photo import Photo
from aerloom.formats.pixels import decode
from aerloom.geometry.grey import to_grey
from aerloom.geometry.grid import SmoothMap
from aerloom.geometry.robust import cauchy_weights, weighted_median
from aerloom.geometry.sampling import sample
from aerloom.geometry.windows import Window
from aerloom.matching.picture import Picture
from aerloom.mosaicking.captures import Capture
from aerloom.registration.consensus import TURN_AND_ZOOM, best_correction
from aerloom.registration.methods import CLASSICAL, PLAIN
from aerloom.registration.pipeline import register
from aerloom.registration.probing import Pair
from aerloom.registration.ties import Ties, find_ties
from aerloom.registration.warp import Location, Warp
from aerloom.runtime.workers import Workers

SAMPLED_AT = (0.5, 0.3, 0.7, 0.15, 0.85)  # of the flight, whose ends may be on the ground
MEASURED_SIDE_PX, TILE_PX, REACH_PX = 640, 32, 8
LEAST_EVIDENCE = 8.0
WIDEST_SHIFT = 0.25  # of the side


@dataclass(frozen=True)
class Alignment:
    """From the pixels of a capture's leading file to each file's; None for the leading one itself."""

    warps: tuple[Warp | None, ...]
    residuals_px: tuple[float, ...] = ()  # of the bands in which they could be measured

    def stacked(self, bands: Sequence[Array], lead: Photo) -> Array:
        """Return height x width x bands."""
        stack = np.empty((lead.height, lead.width, len(bands)), np.float32)
        for number, (band, warp) in enumerate(zip(bands, self.warps, strict=True)):
            if warp:
                x, y = _smooth(warp, lead).on_grid(np.arange(lead.width), np.arange(lead.height))
                band = np.maximum(sample(band, x, y, cv2.INTER_CUBIC), 0)
            stack[..., number] = band
        return stack

    def seen_by_all(self, capture: Capture, shape: tuple[int, int]) -> Array:
        """Say which pixels of a small copy of the leading file lie inside every other one."""
        pixels = Window(0, 0, *shape[::-1]).centres(capture.photo.width / shape[1])
        inside = np.ones(shape, bool)
        for file, warp in zip(capture.files, self.warps, strict=True):
            if warp:
                x, y = _smooth(warp, capture.photo).on_grid(pixels[0, :, 0], pixels[:, 0, 1])
                inside &= (x > 1) & (y > 1) & (x < file.width - 2) & (y < file.height - 2)
        return inside


@dataclass(frozen=True)
class Rigs:
    usual: dict[str, list[Warp | None]]  # the alignment of each camera

    @classmethod
    def fit(cls, captures: list[Capture], workers: Workers) -> Rigs:
        usual = {}
        for name in dict.fromkeys(map(_camera_of, captures)):
            own = [capture for capture in captures if _camera_of(capture) == name]
            samples = [own[number] for number in dict.fromkeys(int(share * len(own)) for share in SAMPLED_AT)]
            usual[name] = workers.keep("Aligning bands", _fit_rig, samples, workers)
        return cls(usual)

    def align(self, capture: Capture, bands: Sequence[Array]) -> Alignment:
        """Where a band shows too little to measure, as over water, the usual alignment stands."""
        usual, warps, residuals = self.usual[_camera_of(capture)], [], []
        lead = _picture(bands[usual.index(None)])
        for band, warp in zip(bands, usual, strict=True):
            if warp and (ties := _measure(Pair(lead, _picture(band)), warp, MEASURED_SIDE_PX)):
                warp = replace(warp, matrix=ties.fit("affine" if ties.clear.sum() > 40 else "translation")[0])
                residuals.append(weighted_median(np.hypot(*ties.misses(warp.matrix).T), ties.weights))
            warps.append(warp)
        return Alignment(tuple(warps), tuple(residuals))


def _camera_of(capture: Capture) -> str:
    return " ".join([capture.photo.camera, capture.photo.serial, *(str(file.width) for file in capture.files)])


def _fit_rig(samples: list[Capture], workers: Workers) -> list[Warp | None]:
    leads, example = [_picture_of(capture.photo) for capture in samples], samples[0]

    def fit(band: int) -> Warp | None:
        if example.files[band].path == example.photo.path:
            return None
        pictures = zip(leads, (_picture_of(capture.files[band]) for capture in samples), strict=True)
        return _fit_band([Pair(a, b) for a, b in pictures if a and b], example.photo, example.files[band])

    return workers.map("Aligning bands", fit, range(len(example.files)))


def _fit_band(pairs: list[Pair], lead: Photo, file: Photo) -> Warp:
    warp = _rough_warp(pairs, lead, file)
    for side_px in (MEASURED_SIDE_PX, 2 * MEASURED_SIDE_PX):
        # A faint hold on the warp so far keeps the cubic sane where there are no tie points.
        nodes = _nodes(lead)
        sources, shifts, weights = [nodes], [0 * nodes], [np.full(len(nodes), 0.1)]
        for ties in filter(None, (_measure(pair, warp, side_px) for pair in pairs)):
            misses = ties.targets - ties.reference
            sources.append(ties.reference)
            shifts.append(misses - np.median(misses[ties.clear], axis=0))
            weights.append(ties.weights)
        source, trust = np.concatenate(sources), np.concatenate(weights)
        target, robust = warp.to_moving(source + np.concatenate(shifts)), trust
        for _ in range(4):
            forward = SmoothMap.fit(source, target, robust)
            robust = trust * cauchy_weights(np.hypot(*(forward(source) - target).T), 0.7)
        warp = _located(nodes, forward(nodes))
    return warp


def _rough_warp(pairs: list[Pair], lead: Photo, file: Photo) -> Warp:
    nodes = _nodes(lead)
    for pair in pairs:
        with suppress(AlignmentError, InputError):
            moved = register(pair.reference.levels[0], pair.moving.levels[0], method=PLAIN).to_moving(nodes)
            if np.abs(moved * lead.width / file.width - nodes).max() < WIDEST_SHIFT * lead.width:
                return _located(nodes, moved)
    raise AlignmentError(
        f"The band {file.band_names[0]} cannot be aligned with {lead.band_names[0]} in any of {len(pairs)} captures "
        "that were tried; leave its files out."
    )


def _measure(pair: Pair, warp: Warp, side_px: int) -> Ties | None:
    if not (overlap := pair.overlap(warp)):
        return None
    step = max(round(max(pair.reference.window.shape) / side_px), overlap.finest_step)
    probe = pair.probe(warp, overlap, CLASSICAL[PLAIN].scorer, step, TILE_PX, REACH_PX)
    evidence, correction = best_correction(probe, [TURN_AND_ZOOM])
    ties = find_ties(probe, warp, correction, 3.0) if evidence > LEAST_EVIDENCE else None
    return ties if ties and ties.clear.any() else None


def _nodes(photo: Photo) -> Array:
    shares = np.linspace(0, 1, 8)
    return np.dstack(np.meshgrid(shares * photo.width, shares * photo.height)).reshape(-1, 2)


def _located(source: Array, target: Array) -> Warp:
    return Warp(np.eye(3), Location(SmoothMap.fit(source, target), SmoothMap.fit(target, source)))


def _smooth(warp: Warp, lead: Photo) -> SmoothMap:
    return SmoothMap.fit(_nodes(lead), warp.to_moving(_nodes(lead)))


def _picture(band: Array) -> Picture:
    return Picture.of(to_grey(band[..., None]).clip(1, 255).astype(np.uint8))


def _picture_of(file: Photo) -> Picture | None:
    with suppress(InputError):  # the capture is reported as damaged when its turn comes
        return _picture(decode(file)[..., 0])
    return None
