"""Judges a warp by evidence that did not produce it.

The search and the fits have tried thousands of warps, so their own scores flatter the winner. The judge uses
another descriptor at other resolutions, on small tiles that do not overlap, and asks how far the agreement
with no shift stands above that at every nearby shift. docs/benchmarks.md says how its limits were set.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.robust import weighted_median
from aerloom.geometry.transforms import FREEDOMS, design_of
from aerloom.matching import mind
from aerloom.matching.correlation import Scorer, correlating
from aerloom.registration.consensus import DISTINCT_PX, evidence
from aerloom.registration.probing import Overlap, Pair
from aerloom.registration.refinement import Fit
from aerloom.registration.warp import Warp

JUDGE_SIDES_PX, JUDGE_TILE_PX, JUDGE_REACH_PX = (135, 220), 16, 8
LEAST_EVIDENCE, LEAST_MARGIN = 7.0, 3.0
STRONG_RIVAL, CLEAR_MARGIN, OVERWHELMING_MARGIN = 10.0, 9.0, 11.0
GROSS_ERROR_PX = 10
AGREEING_PX = 1.5
SHARED_ERROR = 1.0  # of the tie points' scatter: what two sensors disagree by everywhere, which no fit removes
TILES_PER_ERROR = 4  # neighbours share their errors


@dataclass(frozen=True)
class Witness:
    """What the judge measures by."""

    scorer: Scorer
    chance: float = 1.0  # how many times as high its chance fits reach as MIND's

    def evidence(self, pair: Pair, warp: Warp, overlap: Overlap, step: float) -> tuple[float, float]:
        here, elsewhere = evidence(pair.probe(warp, overlap, self.scorer, step, JUDGE_TILE_PX, JUDGE_REACH_PX))
        return here / self.chance, elsewhere / self.chance


MIND = Witness(correlating(mind.describe))


@dataclass(frozen=True)
class Judgement:
    evidence: float  # in standard deviations of chance
    margin: float  # over the best distinct shift

    @property
    def strength(self) -> float:
        """1 is just enough."""
        return min(self.evidence / LEAST_EVIDENCE, self.margin / LEAST_MARGIN)

    @property
    def is_overwhelming(self) -> bool:
        """So far beyond chance that a second look could not change the verdict."""
        return self.margin > OVERWHELMING_MARGIN


@dataclass(frozen=True)
class Quality:
    error_px: float  # estimated RMS over the overlap, in the reference's pixels
    tie_points: int
    agreeing: int
    agreeing_rate: float
    spread: float  # the share of the overlap that the agreeing tie points enclose
    evidence: float


def judge(pair: Pair, warp: Warp, witness: Witness) -> Judgement:
    if not (overlap := pair.overlap(warp)):
        return Judgement(0, 0)
    found = []
    for step in sorted({overlap.step_for(side_px) for side_px in JUDGE_SIDES_PX}, reverse=True):
        found.append(witness.evidence(pair, warp, overlap, step))
        here, elsewhere = np.mean(found, axis=0).tolist()
        if Judgement(here, here - elsewhere).is_overwhelming:
            break
    return Judgement(here, here - elsewhere)


def is_contested(pair: Pair, warp: Warp, overlap: Overlap) -> bool:
    """Say whether a shift that is grossly different would pass easily too, and is not itself clearly beaten."""
    here, elsewhere = MIND.evidence(pair, warp, overlap, max(GROSS_ERROR_PX / DISTINCT_PX, overlap.finest_step))
    return elsewhere > STRONG_RIVAL and here - elsewhere < CLEAR_MARGIN


def agreeing_ties(fit: Fit) -> Array:
    return fit.ties.clear & (fit.ties.distances(fit.misses) < AGREEING_PX * fit.ties.step)


def quality_of(fit: Fit, judgement: Judgement) -> Quality:
    ties, agreeing = fit.ties, agreeing_ties(fit)
    scatter = weighted_median(np.hypot(*fit.misses.T), ties.weights)
    kind = fit.kind if fit.kind in FREEDOMS else "homography"
    middle, radius = ties.reference.mean(axis=0), fit.overlap.side
    design = (
        ties.shapes @ design_of(kind, (ties.reference - middle) / radius) * np.sqrt(ties.weights)[:, None, None]
    )
    normal = np.einsum("nik,nil->kl", design, design) * ties.weights.sum() / (ties.weights**2).sum()
    everywhere = design_of(kind, (fit.overlap.points - middle) / radius)
    leverage = np.einsum("nik,kl,nil->", everywhere, np.linalg.pinv(normal), everywhere) / len(everywhere)
    error_px = scatter * np.sqrt(SHARED_ERROR**2 + TILES_PER_ERROR * leverage)
    spread = _enclosed(ties.reference[agreeing]) / max(_enclosed(ties.reference), 1)
    return Quality(
        round(float(error_px), 3),
        len(agreeing),
        int(agreeing.sum()),
        round(float(agreeing.mean()), 3),
        round(spread, 3),
        round(judgement.evidence, 1),
    )


def _enclosed(points: Array) -> float:
    return cv2.contourArea(cv2.convexHull(points.astype(np.float32))) if len(points) > 2 else 0.0
