"""Tries the starts until one stands up to the judge."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from aerloom.errors import AlignmentError
from aerloom.matching.correlation import Scorer
from aerloom.registration.deformation import deformed
from aerloom.registration.method import Method
from aerloom.registration.probing import Pair
from aerloom.registration.refinement import Fit, finish, first_fit, glance
from aerloom.registration.verdict import LEAST_EVIDENCE, Judgement, Quality, is_contested, judge, quality_of
from aerloom.registration.warp import Warp

GLANCED, FITTED = 10, 3
CHANCE_GLANCE, OBVIOUS_GLANCE = 5.1, 9.0
RIVAL_SHARE = 0.75
CONVINCING = 1.25  # times the strength that is just enough
RIVAL_ROUNDS = 4  # these have tried every turn and scale, so a fit that just passes then stands
WIDE_OVERLAP = 0.7
DISTINCT = 0.04  # of the overlap's side
HOPEFUL = 0.75  # of the evidence needed; refining may bring the rest
LEAST_BENT_EVIDENCE = 12.0
WORST_ERROR = 0.02


class FaintMatchError(AlignmentError):
    """Too little was seen in common, which a keener descriptor may mend. It cannot mend an ambiguous scene."""


def align(pair: Pair, rounds: Iterable[list[Warp]], method: Method, transform: str) -> tuple[Fit, Quality]:
    """Raises AlignmentError, with the cause, unless the result can be trusted."""
    judged = _judged_fits(pair, rounds, method)
    if not judged:
        raise _no_match(Judgement(0, 0))
    (first, rough), *others = judged
    if any(
        other.strength > 1 and other.evidence > RIVAL_SHARE * first.evidence and _distinct(rough, fit.warp)
        for other, fit in others
    ):
        raise AlignmentError(
            "The images fit in more than one way, as repeated patterns do; use a larger or more varied area."
        )
    fit, judgement = (
        _bent(pair, judged, method)
        if transform == "deformable"
        else _finished(pair, first, rough, method, transform)
    )
    quality = quality_of(fit, judgement)
    if quality.error_px > max(WORST_ERROR * fit.overlap.side, 2 * fit.overlap.finest_step):
        raise AlignmentError(
            f"The images match only roughly or in part, to about {quality.error_px:.0f} px; "
            "mask what differs between them, such as clouds or tall things."
        )
    return fit, quality


def _judged_fits(pair: Pair, rounds: Iterable[list[Warp]], method: Method) -> list[tuple[Judgement, Fit]]:
    """Return the rough fits, the best first. The rounds stop at one that convinces."""
    judged: list[tuple[Judgement, Fit]] = []
    scorer = method.scout or method.scorer
    for done, starts in enumerate(rounds, 1):
        for warp in _promising(pair, starts, scorer):
            # A start near a weak fit may still be the better one, as when the georeferencing is slightly off.
            if all(_distinct(fit, warp) for judgement, fit in judged if judgement.strength > 1) and (
                fit := first_fit(pair, warp, scorer)
            ):
                judged.append((judge(pair, fit.warp, method.witness), fit))
        judged.sort(key=lambda entry: -entry[0].evidence * min(max(entry[0].strength, 0.5), 1))
        if judged and _convincing(pair, *judged[0], CONVINCING if done < RIVAL_ROUNDS else 1):
            break
    return judged


def _finished(pair: Pair, first: Judgement, rough: Fit, method: Method, transform: str) -> tuple[Fit, Judgement]:
    # After a scout, only the rough fit is judged by evidence that did not produce it.
    if first.evidence < HOPEFUL * LEAST_EVIDENCE or (method.scout and first.strength < 1):
        raise _no_match(first)
    start = (method.scout and first_fit(pair, rough.warp, method.scorer)) or rough
    fit = finish(pair, start, method.scorer, transform)
    stands = first.is_overwhelming and _apart(rough, fit.warp) < rough.ties.step
    judgement = first if stands else judge(pair, fit.warp, method.witness)
    if method.scout and transform == "auto" and judgement.strength > HOPEFUL and not _distinct(rough, fit.warp):
        judgement = first
    # Where a transform was asked for, a part of the images may well fit it while the rest lies far off.
    if (
        transform != "auto"
        and first.strength >= 1
        and (judgement.strength < 1 or judgement.evidence < first.evidence / 2)
    ):
        raise AlignmentError(f"The images match, but no {transform} fits them; leave out --transform.")
    if judgement.strength < 1:
        raise _no_match(judgement)
    if not judgement.is_overwhelming and is_contested(pair, fit.warp, fit.overlap):
        raise AlignmentError(
            "The images also fit at a shift far from the best, as long lines or roofs seen from two sides do; "
            "mask those, or use a larger area."
        )
    return deformed(pair, fit, method.scorer) if fit.kind == "deformable" else fit, judgement


def _bent(pair: Pair, judged: list[tuple[Judgement, Fit]], method: Method) -> tuple[Fit, Judgement]:
    """A strong deformation hides the evidence for any rigid warp, so the bent one may speak for itself.

    But a field can be bent to fit chance too, so it needs much more.
    """
    for first, rough in judged[:2]:
        fit = deformed(
            pair, replace(finish(pair, rough, method.scorer, "deformable"), kind="deformable"), method.scorer
        )
        if first.strength >= 1:
            return fit, first
        judgement = judge(pair, fit.warp, method.witness)
        if judgement.evidence >= LEAST_BENT_EVIDENCE and judgement.strength >= 1:
            return fit, judgement
    raise _no_match(judged[0][0])


def _promising(pair: Pair, starts: list[Warp], scorer: Scorer) -> list[Warp]:
    glances: list[tuple[float, Warp]] = []
    for warp in starts[:GLANCED]:
        glances.append(glance(pair, warp, scorer))
        if len(glances) >= FITTED and max(score for score, _ in glances) > OBVIOUS_GLANCE:
            break
    glances.sort(key=lambda entry: -entry[0])
    return [
        warp
        for score, warp in glances[:FITTED]
        if score > max(RIVAL_SHARE * glances[0][0], CHANCE_GLANCE) or len(starts) == 1
    ]


def _apart(fit: Fit, warp: Warp) -> float:
    """Return by how many of the reference's pixels two warps differ, on average."""
    points = fit.overlap.points[:: len(fit.overlap.points) // 20 + 1]
    return float(np.hypot(*(warp.to_reference(fit.warp.to_moving(points)) - points).T).mean())


def _distinct(fit: Fit, warp: Warp) -> bool:
    return _apart(fit, warp) > DISTINCT * fit.overlap.side


def _convincing(pair: Pair, judgement: Judgement, fit: Fit, enough: float) -> bool:
    """A small overlap may be one repetition of a pattern, so the search goes on in case a better one exists."""
    smaller_side = min(pair.reference.extent, pair.moving.extent / fit.overlap.zoom)
    wide = fit.overlap.side > WIDE_OVERLAP * smaller_side or fit.warp.location is not None
    return judgement.strength > (enough if wide else 2.5 * CONVINCING)


def _no_match(judgement: Judgement) -> AlignmentError:
    if judgement.evidence >= LEAST_EVIDENCE:
        return FaintMatchError(
            "The images fit about equally well at several shifts, as stripes or rows do; use a more varied area."
        )
    return FaintMatchError(
        f"The images show no structure in common (the best fit's evidence is {judgement.evidence:.1f}, and "
        f"{LEAST_EVIDENCE:g} is needed); "
        "check that they cover the same ground, or choose other bands."
    )
