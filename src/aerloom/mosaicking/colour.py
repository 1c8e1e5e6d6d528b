"""Evens out exposure, vignetting and the sun's gradient, from the ground that several photos share.

In logarithms, a photo's value is the ground's own, plus the photo's exposure, plus a shading that all photos of
a flight share: terms in the distance from the frame's centre, and terms in the direction of view. A gradient
across every photo and a ramp of exposures across the map explain the overlaps equally well, so the exposures
are pulled towards 0.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.graphs import factorise, summing
from aerloom.geometry.robust import cauchy_weights, sigma_of
from aerloom.geometry.sampling import resized
from aerloom.geometry.windows import Window
from aerloom.mosaicking.views import Lattice, View
from aerloom.runtime.workers import Workers

BLOCK_CELLS = 10
SHADING_TERMS = 7
EXPOSURE_PULL = 0.05  # against the photo's overlaps, which weigh 1 in all
SHADING_PULL = 1e-4
NEAR_WHITE = 0.97


@dataclass(frozen=True)
class _Blocks:
    """One view in blocks of cells."""

    window: Window
    terms: Array  # (rows, columns, SHADING_TERMS)
    usable: Array  # (rows, columns)
    logs: Array  # (usable, bands)


def log_of(pixels: Array) -> Array:
    """Return logarithms, in which noise near black cannot count for much."""
    logs = pixels.astype(np.float32)
    logs += 4
    return np.log(logs, out=logs)


def has_exposure(view: View) -> bool:
    """Signed and floating-point pixels are calibrated measurements, which no gain may change."""
    return view.pixels.dtype.kind == "u"


@dataclass(frozen=True)
class Tone:
    """The logarithm of a view's gain, by blocks of cells."""

    blocks: Window
    log_gains: Array

    def over(self, window: Window) -> Array:
        cells = self.blocks.scaled(BLOCK_CELLS)
        return resized(self.log_gains, cells.shape)[window.within(cells)]


def even_tones(views: list[View], flights: Array, lattice: Lattice, workers: Workers) -> list[Tone]:
    """`flights` numbers each view's flight."""
    blocks = workers.map("Evening colours", lambda view: _in_blocks(view, lattice), views)
    flights = np.unique(flights, return_inverse=True)[1]
    exposures, shadings = _solve(blocks, flights)
    return [
        Tone(part.window, -(exposure + part.terms @ shadings[flight]).astype(np.float32))
        for part, exposure, flight in zip(blocks, exposures, flights, strict=True)
    ]


def _in_blocks(view: View, lattice: Lattice) -> _Blocks:
    window = view.window.in_blocks(BLOCK_CELLS)
    cells = window.scaled(BLOCK_CELLS)
    pixels = np.zeros((*cells.shape, view.pixels.shape[2]), np.float32)
    inside = np.zeros(cells.shape, np.float32)
    pixels[view.window.within(cells)], inside[view.window.within(cells)] = view.pixels, view.inside
    means = np.dstack([resized(band, window.shape, cv2.INTER_AREA) for band in cv2.split(pixels)])
    usable = (resized(inside, window.shape, cv2.INTER_AREA) > 0.999) & has_exposure(view)
    if has_exposure(view):
        usable &= means.max(axis=2) < NEAR_WHITE * np.iinfo(view.pixels.dtype).max

    placement = view.placement
    centres = (
        np.stack(np.mgrid[window.top : window.bottom, window.left : window.right][::-1], 2) + 0.5
    ) * BLOCK_CELLS
    places = lattice.to_places(centres - 0.5)
    x, y, _, _ = placement.look(places[..., 0], places[..., 1])
    lens = placement.camera.lens
    radial = np.minimum((x * x + y * y) / (lens.half_width**2 + lens.half_height**2), 1.1)
    away = places - placement.camera.position[:2]
    east, north = np.moveaxis(away, 2, 0) / np.sqrt((away**2).sum(axis=2) + placement.height_m**2)
    terms = np.dstack([radial, radial**2, radial**3, east, north, east * north, east**2 - north**2])
    return _Blocks(window, terms, usable, log_of(means[usable]))


def _solve(blocks: list[_Blocks], flights: Array) -> tuple[Array, Array]:
    """Return the (views, bands) exposures and the (flights, SHADING_TERMS, bands) shadings."""
    count, shared = len(blocks), SHADING_TERMS * (flights.max() + 1)
    logs = np.concatenate([part.logs for part in blocks]).astype(float)
    solution = np.zeros((count + shared, logs.shape[1]))
    if len(logs):
        view_of = np.repeat(np.arange(count), [len(part.logs) for part in blocks])
        terms = np.concatenate([part.terms[part.usable] for part in blocks])
        columns = np.column_stack(
            [view_of, count + SHADING_TERMS * flights[view_of, None] + np.arange(SHADING_TERMS)]
        )
        values = np.column_stack([np.ones(len(logs)), terms])
        design = sparse.csr_array(
            (values.ravel(), columns.ravel(), np.arange(len(logs) + 1) * values.shape[1]),
            (len(logs), count + shared),
        )
        places = np.concatenate(
            [np.argwhere(part.usable) + [part.window.top, part.window.left] for part in blocks]
        )
        ground_of = np.unique(places @ [2**32, 1], return_inverse=True)[1]
        pulls = np.repeat([EXPOSURE_PULL / count, SHADING_PULL], [count, shared]) * len(logs)
        # The map is made from the photos' middles, so that is where the fit matters and the level must be kept.
        central = 1 / (1 + 4 * terms[:, 0]) ** 2
        solution = _fit_overlaps(design, logs, ground_of, central / central.mean(), pulls)
        solution[:count] -= np.average(design @ solution, axis=0, weights=central**2)
    return solution[:count], solution[count:].reshape(-1, SHADING_TERMS, logs.shape[1])


def _fit_overlaps(design: Any, logs: Array, ground_of: Array, importance: Array, pulls: Array) -> Array:
    """Robust least squares, with each block of ground's own value eliminated."""
    per_ground, weights = summing(ground_of, ground_of.max() + 1).tocsr(), importance
    compared = np.bincount(ground_of)[ground_of] > 1
    for _ in range(3):
        totals = per_ground @ weights
        weighted = sparse.diags_array(weights) @ design
        grounds = per_ground @ weighted
        matrix = (
            design.T @ weighted
            - grounds.T @ (sparse.diags_array(1 / totals) @ grounds)
            + sparse.diags_array(pulls)
        )

        def from_mean(values: Array, weights: Array = weights, totals: Array = totals) -> Array:
            return values - (per_ground @ (values * weights[:, None]) / totals[:, None])[ground_of]

        solution = factorise(matrix).solve(weighted.T @ from_mean(logs))
        misses = np.abs(from_mean(logs - design @ solution)).mean(axis=1)
        weights = importance * cauchy_weights(misses, 3 * sigma_of(np.append(misses[compared], 0), 1) + 0.01)
    return solution
