"""Evens out exposure, vignetting and the sun's gradient, from the ground that several photos share.

In logarithms, a photo's value is the ground's own, plus the photo's exposure, plus a shading that all photos of
a flight share: terms in the distance from the frame's centre, and terms in the direction of view. A gradient
across every photo and a ramp of exposures across the map explain the overlaps equally well, so the exposures
are pulled towards 0.

A multispectral capture has one exposure for all its bands, which so keep their ratios. A thermal photo has an
offset in its place, and a pattern that is fixed in the frame. There the ramp is real: the sensor drifts.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.graphs import rows_of
from aerloom.geometry.sampling import blurred, sample
from aerloom.geometry.windows import Window
from aerloom.kept import Kept
from aerloom.mosaicking.colours.tone import (
    BLOCK_CELLS,
    Tone,
    block_means,
    shared_grounds,
    stride_for,
    usable_blocks,
)
from aerloom.mosaicking.overlap_fit import Overlaps
from aerloom.mosaicking.placement import Placed
from aerloom.mosaicking.views import Lattice, Projection, View
from aerloom.runtime.workers import Workers

# The shading's terms: three radial ones, then four of the direction, of which the first two are the direction.
TERMS, DIRECTION = 7, slice(3, 5)
# Pulls towards 0 of the exposures and of the terms, against overlaps that weigh 1 in all. Hue is held tighter:
# grass changes its hue with the light and a road does not, so a fit to the one tints the other.
BRIGHTNESS_PULLS = 0.05, np.full(TERMS, 1e-4)
HUE_PULLS = 0.3, np.array([1e-3, 1e-2, 1e-2, 1e-3, 1e-3, 1e-2, 1e-2])
DRIFT_PULLS = 1e-6, np.full(TERMS, 1e-4)
DIRECTION_BINS = 64
DOUBT_SAMPLES = 3.0


@dataclass(frozen=True)
class _Blocks:
    """One view in blocks of cells."""

    window: Window
    terms: Array  # (rows, columns, TERMS)
    usable: Array  # (rows, columns)
    logs: Array  # (usable, bands)


@dataclass(frozen=True)
class _Lighting:
    exposures: Array  # (views, bands)
    shadings: Array  # (flights, TERMS, bands)
    hot_spots: Array  # (flights, DIRECTION_BINS, DIRECTION_BINS)


def even_tones(projection: Projection, flights: Array, workers: Workers) -> list[Tone]:
    """`flights` numbers each view's flight."""
    work = partial(_in_blocks, projection.lattice, stride_for(projection))
    blocks = workers.share("Evening colours", work, list(zip(projection.placements, projection.views, strict=True)))
    pulls = DRIFT_PULLS if projection.levels.adds else BRIGHTNESS_PULLS
    return workers.keep("Fitting the light", _tones, blocks, np.unique(flights, return_inverse=True)[1], pulls)


def _tones(blocks: list[Kept[_Blocks]], flights: Array, pulls: tuple[float, Array]) -> list[Tone]:
    lighting, tones = _fit_lighting(blocks, flights, pulls), []
    for part, exposure, flight in zip(map(Kept.get, blocks), lighting.exposures, flights, strict=True):
        hot_spot = sample(lighting.hot_spots[flight], *np.moveaxis(_direction_bins(part.terms), 2, 0))
        light = exposure + part.terms @ lighting.shadings[flight] + hot_spot[..., None]
        tones.append(Tone(part.window, -light.astype(np.float32)))
    return tones


def _in_blocks(lattice: Lattice, stride: int, job: tuple[Placed, Kept[View]]) -> Kept[_Blocks]:
    placement, lens, view = job[0], job[0].lens, job[1].get()
    window, means = block_means(view, view.pixels)
    usable = usable_blocks(view, means, stride)
    places = lattice.to_places(window.centres(BLOCK_CELLS))
    x, y, _, _ = placement.look(places[..., 0], places[..., 1])
    radial = np.minimum((x * x + y * y) / (lens.half_width**2 + lens.half_height**2), 1.1)
    away = places - placement.eye[:2]
    east, north = np.moveaxis(away, 2, 0) / np.sqrt((away**2).sum(axis=2) + placement.height_m**2)
    if view.levels.adds:
        east, north = 1.5 * x.clip(-0.6, 0.6), 1.5 * y.clip(-0.6, 0.6)
    terms = np.dstack([radial, radial**2, radial**3, east, north, east * north, east**2 - north**2])
    return Kept(_Blocks(window, terms, usable, view.levels.of(means[usable])))


def _fit_lighting(blocks: list[Kept[_Blocks]], flights: Array, pulls: tuple[float, Array]) -> _Lighting:
    count, flight_count = len(blocks), flights.max() + 1
    samples = (((part.window, part.usable), part.logs, part.terms[part.usable]) for part in map(Kept.get, blocks))
    usable, all_logs, all_terms = zip(*samples, strict=True)
    shared, ground_of = shared_grounds(list(usable))
    logs = np.concatenate(all_logs)[shared].astype(float)
    unknowns = np.zeros((count + TERMS * flight_count, logs.shape[1]))
    hot_spots = np.zeros((flight_count, DIRECTION_BINS, DIRECTION_BINS), np.float32)
    if shared.any():
        view_of = np.repeat(np.arange(count), list(map(len, all_logs)))[shared]
        terms = np.concatenate(all_terms)[shared]
        design = _design(view_of, count + TERMS * flights[view_of], terms, len(unknowns))
        # The map is made from the photos' middles, so that is where the fit matters and the level must be kept.
        central = 1 / (1 + 4 * terms[:, 0]) ** 2
        overlaps = Overlaps(ground_of, central / central.mean())

        def fit(values: Array, exposure_pull: float, term_pulls: Array) -> Array:
            each = np.concatenate([np.full(count, exposure_pull / count), np.tile(term_pulls, flight_count)])
            return overlaps.fit(design, values, each * len(logs))

        brightness = logs.mean(axis=1, keepdims=True)
        overlaps.distrust(brightness - design @ fit(brightness, *pulls))
        evened = fit(brightness, *pulls)
        unknowns = evened + fit(logs - brightness, *HUE_PULLS)
        unknowns[:count] -= np.average(design @ unknowns, axis=0, weights=central**2)
        hot_spots = _fit_hot_spots(overlaps, brightness - design @ evened, terms, flights[view_of], hot_spots.shape)
    return _Lighting(unknowns[:count], unknowns[count:].reshape(flight_count, TERMS, -1), hot_spots)


def _design(exposure_of: Array, shading_of: Array, terms: Array, unknowns: int) -> Any:
    columns = np.column_stack([exposure_of, shading_of[:, None] + np.arange(TERMS)])
    return rows_of(columns, np.column_stack([np.ones(len(terms)), terms]), unknowns)


def _fit_hot_spots(
    overlaps: Overlaps, left: Array, terms: Array, flight_of: Array, shape: tuple[int, ...]
) -> Array:
    """Tabulate what is `left` by the direction of view: mostly the bright spot around the aircraft's shadow."""
    columns, rows = np.rint(_direction_bins(terms)).astype(int).T
    bins = np.ravel_multi_index((flight_of, rows, columns), shape)

    def smooth_sums(values: Array) -> Array:
        sums = np.bincount(bins, values * overlaps.weights, np.prod(shape)).reshape(shape).astype(np.float32)
        return np.array([blurred(table, 0.6) for table in sums])

    tables, totals = np.zeros(shape, np.float32), smooth_sums(np.ones(len(bins))) + DOUBT_SAMPLES
    for _ in range(3):
        tables += smooth_sums(overlaps.disagreement(left - tables.ravel()[bins, None])[:, 0]) / totals
    return tables


def _direction_bins(terms: Array) -> Array:
    return (terms[..., DIRECTION] + 1) * ((DIRECTION_BINS - 1) / 2)
