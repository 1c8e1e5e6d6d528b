"""Photos that matching did not place: why not, and where their GPS puts them if that can be relied on."""

from bisect import bisect
from collections import defaultdict

import numpy as np

from aerloom.geometry.camera import Camera
from aerloom.geometry.rotations import heading_deg, nearest_rotations, tilt_deg, wrapped_deg
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.telemetry import Telemetry
from aerloom.mosaicking.verdict import MOST_TILT_DEG, TOO_LOW, Verdict, too_oblique

NO_MATCH = "matches no other photo"
NEAREST = 5
AGREEMENT_DEG = 15
STRAIGHT_DEG = 25
FARTHEST_WITNESS = 5  # footprints; the ground's height is taken from there
HEIGHT_CHANGE = 0.3  # of the witnesses' height above the ground


def place_unmatched(
    shots: list[Shot], telemetry: Telemetry, matched: list[Placement], verdict: Verdict
) -> tuple[list[Placement], dict[int, str]]:
    """Return the photos that can be placed from their GPS, and a reason for every photo that is not matched."""
    placements, reasons = [], dict(verdict.unusable)
    in_turn = sorted(matched, key=lambda placement: telemetry.turns[placement.index])
    flights: dict[int, list[Placement]] = defaultdict(list)
    for placement in in_turn:
        flights[telemetry.flights[placement.index]].append(placement)
    has_fix, tilts = telemetry.has_fix, tilt_deg(telemetry.attitudes)
    located = {flight: [at for at in own if has_fix[at.index]] for flight, own in flights.items()}
    # Some firmware writes a level camera into every photo; then the tag says nothing about a single one.
    is_telling = {
        flight: np.mean(tilts[[at.index for at in flights.get(flight, in_turn)]] > MOST_TILT_DEG) < 0.5
        for flight in np.unique(telemetry.flights)
    }
    last_rank = max(placement.rank for placement in matched) + 1
    for index in sorted(set(range(len(shots))) - {placement.index for placement in matched} - set(reasons)):
        cause = verdict.unplaced.get(index, NO_MATCH)
        flight = telemetry.flights[index]
        tilt = tilts[index] if is_telling[flight] else 0
        if obstacle := _ruled_out(
            index, telemetry, _around(index, telemetry, flights.get(flight, in_turn)), tilt, cause
        ):
            reasons[index] = obstacle
        elif found := _confirmed_camera(index, telemetry, _around(index, telemetry, located.get(flight, []))):
            camera, witness = found
            same_shape = abs(shots[index].photo.lens.half_height - camera.lens.half_height) < 0.01
            lens = camera.lens if same_shape else shots[index].photo.lens
            placed = Camera(lens, camera.attitude, camera.position)
            placements.append(Placement(index, shots[index], placed, witness.surface, last_rank))
            reasons[index] = cause
        else:
            reasons[index] = f"{cause}, and its neighbours do not confirm its heading"
    return placements, reasons


def _around(index: int, telemetry: Telemetry, in_turn: list[Placement]) -> list[Placement]:
    """Return those that were taken just before and after a photo."""
    middle = bisect(in_turn, telemetry.turns[index], key=lambda other: telemetry.turns[other.index])
    return in_turn[max(middle - NEAREST, 0) : middle + NEAREST]


def _ruled_out(index: int, telemetry: Telemetry, others: list[Placement], tilt: float, cause: str) -> str | None:
    if telemetry.far_m[index]:
        return f"its GPS position is {telemetry.far_m[index] / 1000:,.0f} km from the flight; map that place separately"
    if tilt > MOST_TILT_DEG:
        return too_oblique(tilt)
    nearest = sorted(others, key=lambda other: abs(telemetry.turns[other.index] - telemetry.turns[index]))[:NEAREST]
    climb = np.median([_climb_m(telemetry, other.index, index) / other.height_m for other in nearest])
    if climb < -0.5:
        return TOO_LOW
    if abs(climb) > HEIGHT_CHANGE:
        return f"{cause}, and was taken at another height"
    return None if telemetry.has_fix[index] else f"{cause}, and has no GPS position"


def _climb_m(telemetry: Telemetry, start: int, end: int) -> float:
    climbs = (heights[end] - heights[start] for heights in (telemetry.above_takeoff, telemetry.altitudes))
    return next((float(climb) for climb in climbs if np.isfinite(climb)), 0.0)


def _confirmed_camera(
    index: int, telemetry: Telemetry, located: list[Placement]
) -> tuple[Camera, Placement] | None:
    """The two matched photos before this one, or the two after, vouch for it if it continues their strip.

    Its heading tag, corrected by their tags' error, must then be their heading. Without tags both sides must
    vouch, and agree.
    """
    before = sum(telemetry.turns[other.index] < telemetry.turns[index] for other in located)
    sides = [
        side
        for side in (located[:before][:-3:-1], located[before : before + 2])
        if _in_line(index, side, telemetry)
    ]
    tagged = np.isfinite(telemetry.attitudes[[index, *(other.index for side in sides for other in side)]]).all()
    if not tagged:
        sides = [sides[0] + sides[1]] if len(sides) == 2 else []
    for witnesses in sides:
        solved = np.array([witness.camera.attitude for witness in witnesses])
        corrections = telemetry.attitudes[[witness.index for witness in witnesses]].mT @ solved
        guesses = telemetry.attitudes[index] @ corrections if tagged else solved
        if np.abs(wrapped_deg(heading_deg(guesses)[:, None] - heading_deg(solved))).max() < AGREEMENT_DEG:
            nearest = witnesses[0]
            step = telemetry.positions[index] - telemetry.positions[nearest.index]
            position = nearest.camera.position + np.append(step, _climb_m(telemetry, nearest.index, index))
            return Camera(nearest.camera.lens, nearest_rotations(guesses.sum(axis=0)), position), nearest
    return None


def _in_line(index: int, side: list[Placement], telemetry: Telemetry) -> bool:
    if len(side) < 2:
        return False
    near, far = np.diff(telemetry.positions[[index, side[0].index, side[1].index]] @ [1, 1j])
    turn_deg = abs(np.angle(near * far.conjugate(), deg=True))
    return bool(turn_deg < STRAIGHT_DEG and abs(near) < FARTHEST_WITNESS * side[0].footprint_m)
