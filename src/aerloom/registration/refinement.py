"""Takes a rough warp to a fraction of a pixel, from coarse tiles to fine ones."""

from dataclasses import dataclass, replace

import numpy as np

from aerloom.arrays import Array
from aerloom.matching.correlation import Scorer
from aerloom.registration.consensus import STRETCH_AND_SHEAR, TURN_AND_ZOOM, best_correction, evidence
from aerloom.registration.probing import Overlap, Pair, Probe
from aerloom.registration.ties import Ties, find_ties, simplest_transform
from aerloom.registration.warp import Warp

GLANCE_SIDE_PX, FIRST_SIDE_PX = 100, 140
FEWEST_TILES = 6
STRONG = 12.0  # evidence at which single tiles can be believed farther from the expected shift
FADED = 0.7
FIRST_PASSES, REPEATS = 3, 3


@dataclass(frozen=True)
class Fit:
    warp: Warp
    kind: str
    overlap: Overlap
    ties: Ties
    misses: Array  # (n, 2) the tie points' residuals


def glance(pair: Pair, warp: Warp, scorer: Scorer) -> tuple[float, Warp]:
    """Look at a candidate a little closer than the search did; return its score and its corrected warp."""
    if not (overlap := pair.overlap(warp)):
        return 0.0, warp
    probe = pair.probe(warp, overlap, scorer, overlap.step_for(GLANCE_SIDE_PX), 20, 6)
    score, correction = best_correction(probe, [TURN_AND_ZOOM])
    return score, warp.after(correction)


def tiles_at(pair: Pair, warp: Warp, overlap: Overlap, scorer: Scorer, step: float) -> Probe:
    side = int(np.clip(overlap.side / step // 80 * 8, 16, 32))
    return pair.probe(warp, overlap, scorer, step, side, 8)


def first_fit(pair: Pair, warp: Warp, scorer: Scorer, passes: int = FIRST_PASSES) -> Fit | None:
    """Fit at the coarse level at which a candidate is judged."""
    if not (overlap := pair.overlap(warp)):
        return None
    probe = tiles_at(pair, warp, overlap, scorer, overlap.step_for(FIRST_SIDE_PX))
    if len(probe.centres) < FEWEST_TILES:
        return None
    turned, correction = best_correction(probe, [TURN_AND_ZOOM])
    sheared, richer = best_correction(probe, [TURN_AND_ZOOM, STRETCH_AND_SHEAR, TURN_AND_ZOOM])
    stretched = sheared > 1.05 * turned + 0.7
    kind = "affine" if stretched or passes < FIRST_PASSES else "similarity"
    ties = find_ties(probe, warp, richer if stretched else correction)
    matrix = ties.fit(kind)[0]
    fit = Fit(replace(warp, matrix=matrix), kind, overlap, ties, ties.misses(matrix))
    # The search knows no stretch, and one pass can take up only a little of it.
    return (first_fit(pair, fit.warp, scorer, passes - 1) if stretched and passes > 1 else None) or fit


def finish(pair: Pair, fit: Fit, scorer: Scorer, transform: str) -> Fit:
    """Measure ever finer, as long as the images still have that detail in common."""
    finest, strongest, repeats = fit.overlap.finest_step, 0.0, REPEATS
    # Where most tiles agree by themselves, the fit is already good to a fraction of a step.
    step = max(fit.ties.step / (4 if fit.ties.clear.mean() > 0.7 else 1.6), finest)
    while True:
        probe = tiles_at(pair, fit.warp, fit.overlap, scorer, step)
        strength = evidence(probe)[0]
        if len(probe.centres) < FEWEST_TILES or strength < FADED * min(strongest, STRONG):
            return fit
        strongest = max(strongest, strength)
        ties = find_ties(probe, fit.warp, np.eye(3), 3.5 if strength > STRONG else 2.0)
        kind = simplest_transform(ties, allow_deformable=step == finest) if transform == "auto" else transform
        matrix = ties.fit("affine" if kind == "deformable" else kind)[0]
        misses = ties.misses(matrix)
        moved = np.abs(misses - ties.misses(fit.warp.matrix)).mean()
        fit = Fit(replace(fit.warp, matrix=matrix), kind, fit.overlap, ties, misses)
        # Peaks were sought near the old warp, and are drawn towards whole pixels from it; so after a move, again.
        if repeats and moved > (np.median(np.abs(misses)) if step == finest else 0.5 * step):
            repeats -= 1
        elif step == finest:
            return fit
        else:
            step = finest if step < 3 * finest else step / 2.5
