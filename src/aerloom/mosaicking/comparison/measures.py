"""Measures how well a trial's photos agree, and how its map looks."""

from functools import partial
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.pixels import cheapest_shrink
from aerloom.formats.rasters import open_raster
from aerloom.geometry.sampling import resized, sample
from aerloom.geometry.windows import Window
from aerloom.mosaicking.colours.tone import through_line
from aerloom.mosaicking.comparison.stages import Trial
from aerloom.mosaicking.ties import transfer_errors
from aerloom.mosaicking.views import CELLS_PER_FOOTPRINT
from aerloom.reporting import metrics
from aerloom.reporting.records import Record, spread_of
from aerloom.runtime.workers import Workers

OVERLAPS, PIXELS_PER_CELL, FEWEST_CELLS = 16, 4, 1000
PATCHES_ACROSS, PATCH_PX = 12, 128
SHARPNESS = {
    "entropy": metrics.entropy,
    "average_gradient": metrics.average_gradient,
    "standard_deviation": metrics.standard_deviation,
    "energy_gradient": metrics.energy_gradient,
}


def held_out_errors(trial: Trial) -> Record:
    shots = trial.solution.linked.shots
    sides = np.array([max(shot.photo.width, shot.photo.height) for shot in shots])
    errors = transfer_errors(trial.solution.placements, trial.held, len(shots)) * sides[trial.held.cameras[:, 1]]
    spread = spread_of(errors) or {}
    return {"held_out_rmse_px": spread.get("rms"), "held_out_median_px": spread.get("median")}


def overlap_agreement(trial: Trial, workers: Workers) -> Record:
    """Compare photos with their next ones, after the colours were evened, at pairs spread over the flight."""
    order = np.argsort(
        trial.solution.linked.telemetry.turns[[at.index for at in trial.solution.placements]]
    ).tolist()
    pairs = [pair for pair in pairwise(order) if _shared(trial, *pair)[1].sum() >= FEWEST_CELLS]
    pairs = pairs or [link for link in trial.borders if _shared(trial, *link)[1].sum() >= FEWEST_CELLS]
    scores = workers.map("Measuring overlaps", partial(_agreement, trial), pairs[:: len(pairs) // OVERLAPS + 1])
    psnr, ssim = np.mean(scores, axis=0).tolist() if scores else (np.nan, np.nan)
    return {"psnr_db": psnr, "ssim": ssim}


def _shared(trial: Trial, first: int, second: int) -> tuple[Window, Array]:
    ours, theirs = trial.views[first], trial.views[second]
    if not (window := ours.window & theirs.window):
        return window, np.zeros(0, bool)
    return window, ours.inside[window.within(ours.window)] & theirs.inside[window.within(theirs.window)]


def _agreement(trial: Trial, pair: tuple[int, int]) -> tuple[float, float]:
    window, shared = _shared(trial, *pair)
    fine = window.scaled(PIXELS_PER_CELL)
    places = trial.projection.lattice.to_places(fine.centres(1 / PIXELS_PER_CELL))
    pictures = []
    for number in pair:
        view, tone = trial.views[number], trial.evened.tones[number]
        placement = trial.solution.placements[number]
        shot = placement.shot
        pixels = through_line(
            shot.read(
                cheapest_shrink(max(shot.photo.width, shot.photo.height), CELLS_PER_FOOTPRINT * PIXELS_PER_CELL),
                shot.photo.height,
            ),
            tone.line,
        )
        x, y, _, _ = placement.look(places[..., 0], places[..., 1])
        seen = sample(pixels, *placement.lens.to_pixels(x, y, pixels.shape))
        pictures.append(
            view.levels.values(view.levels.of(seen) + resized(tone.over(window), fine.shape)).mean(axis=2)
        )
    outside = resized(shared.view(np.uint8), fine.shape) == 0
    span = 255 if pixels.dtype == np.uint8 else None
    ours, theirs = pictures
    return metrics.psnr(ours, theirs, outside, span), metrics.ssim(ours, theirs, outside, span)


def sharpness_of(path: Path) -> Record:
    """Measure a map at its full resolution, in patches that are spread over it."""
    with open_raster(path) as raster:
        height, width = raster.window.shape
        corners = (
            np.linspace(0, side - PATCH_PX, PATCHES_ACROSS).astype(int).clip(0).tolist() for side in (width, height)
        )
        patches = [
            raster.read(Window(x, y, x + PATCH_PX, y + PATCH_PX) & raster.window, raster.bands)
            for x, y in product(*corners)
        ]
    pixels, valid = (np.concatenate(parts) for parts in zip(*patches, strict=True))
    left_out = np.asarray(~valid.all(axis=2))
    left_out[:: len(patches[0][0])] = True  # so that no gradient is taken from one patch to the next
    return {name: measure(pixels, left_out) for name, measure in SHARPNESS.items()}
