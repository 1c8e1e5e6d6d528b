"""Checks the control points against the photos, and says how they move and hold the block."""

from dataclasses import dataclass, replace
from itertools import combinations, compress
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.control_points import ControlPoint, Mark
from aerloom.geometry.bundle import Bundle, Sightings, errors_of
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.robust import fit_similarity, fit_similarity_robustly, sigma_of
from aerloom.geometry.rotations import from_rotation_vectors
from aerloom.mosaicking.shots import Shot
from aerloom.mosaicking.tracks import directions_of, triangulate

FEWEST_POINTS = 3
NARROWEST_SHARE, NARROWEST_M = 0.05, 5.0  # points that are narrower in both ways lie on a line
BEST_MARK, MARK_TOLERANCE = 0.0002, 0.006  # in lengths of the frame
TELLING_SPREAD = 0.03  # radians; rays that are nearer to parallel do not give a height
MOST_TRIED_MARKS = 12
BLUNDER = 7.0  # times what the other points miss by
WORST_FIT = 0.2  # of the points' spread
BEST_SURVEY_M = 0.005
UNMATCHED = "its photo is not matched, or is another sensor's"


@dataclass(frozen=True)
class Control:
    """A file's points, with (p, 3) `places` in the local frame."""

    path: Path
    points: list[ControlPoint]
    places: Array

    @classmethod
    def of(cls, path: Path, points: list[ControlPoint], frame: LocalFrame) -> Control:
        longitudes, latitudes, heights = np.array([(p.longitude, p.latitude, p.height_m) for p in points]).T
        control = cls(path, points, np.column_stack([frame.from_degrees(longitudes, latitudes), heights]))
        control.require_spread(~control.is_checkpoint, "")
        return control

    @property
    def is_checkpoint(self) -> Array:
        return np.array([point.is_checkpoint for point in self.points])

    def named(self, chosen: Array) -> str:
        points = (self.points[number] for number in np.flatnonzero(chosen)[:6])
        return ", ".join(f"{point.label} on line {point.marks[0].line}" for point in points) or "none"

    def require_spread(self, used: Array, which: str) -> None:
        if used.sum() < FEWEST_POINTS:
            raise InputError(
                f"{self.path} has too few control points{which} ({self.named(used)}); "
                f"at least {FEWEST_POINTS} are needed besides the checkpoints."
            )
        places = self.places[used, :2] - self.places[used, :2].mean(axis=0)
        length, width = np.linalg.svd(places, compute_uv=False) / np.sqrt(len(places))
        if width < min(NARROWEST_SHARE * length, NARROWEST_M):
            raise InputError(
                f"The control points{which} in {self.path} are collinear ({self.named(used)}); "
                "add one well to the side of their line."
            )


@dataclass(frozen=True)
class Hold:
    """The marks that were believed. `sightings` number the points as `control` does."""

    control: Control
    marks: list[Mark]
    sightings: Sightings
    starts: Array  # (p, 3) where the photos put the points; NaN without a mark
    used: Array  # (p,) whether a point holds the block
    sigmas_m: tuple[float, float]  # of the survey, as it seems: horizontal and vertical
    mark_sigma: float  # in lengths of the frame
    faults: dict[int, str]  # why marks were left out, by their line

    @property
    def has_heights(self) -> bool:
        return bool(np.isfinite(self.control.places[self.used, 2]).any())


def hold_block(control: Control, shots: list[Shot], bundle: Bundle, ties: Sightings) -> tuple[Bundle, Hold]:
    """Return the bundle moved onto the control, and the hold. `shots` are those of the bundle's cameras."""
    marks, sightings = _sightings(control, shots)
    faults = {mark.line: UNMATCHED for point in control.points for mark in point.marks if mark not in marks}
    tolerance = max(MARK_TOLERANCE, 6 * sigma_of(errors_of(bundle, ties), 2))
    on_ground = _on_ground(bundle, ties, sightings)
    numbers = range(len(control.points))
    offers = [_offers(bundle, sightings, on_ground, number, tolerance) for number in numbers]
    used = ~control.is_checkpoint & [bool(own) for own in offers]
    control.require_spread(used, " in matched photos")

    # Where the photos cannot say which of a point's marks is right, its surveyed place does.
    surveyed, starts = control.places[:, :2] @ [1, 1j], np.full((len(offers), 3), np.nan)
    starts[used] = [offers[number][0][0] for number in np.flatnonzero(used)]
    _require_same_side(control, starts[used, :2] @ [1, 1j], used)
    factor, shift = fit_similarity_robustly(starts[used, :2] @ [1, 1j], surveyed[used])
    believed = np.zeros(len(marks), bool)
    for number in filter(offers.__getitem__, numbers):
        starts[number], agreeing = min(
            offers[number], key=lambda offer: abs(factor * complex(*offer[0][:2]) + shift - surveyed[number])
        )
        believed[agreeing] = True
    for mark, number in zip(compress(marks, ~believed), sightings.points[~believed], strict=True):
        faults[mark.line] = f"it is not where the other photos show {control.points[number].label}"

    flying_m = abs(factor) * float(np.median(bundle.positions[:, 2]) - np.median(bundle.points[:, 2]))
    while (blunder := _blunder(starts, control.places, used, flying_m)) is not None:
        used[blunder[0]] = False
        reason = f"its coordinates are {blunder[1]:.1f} m from where the photos and the other points put it"
        faults |= {mark.line: reason for mark in control.points[blunder[0]].marks}
    control.require_spread(used, " that agree")
    move = _Move.onto(starts[used], control.places[used])
    starts = move(starts)
    sigmas_m = _survey_sigmas(control, starts, used)
    kept = Sightings(sightings.cameras[believed], sightings.points[believed], sightings.seen[believed])
    bundle = move.of_bundle(bundle)
    mark_sigma = max(2 * sigma_of(errors_of(replace(bundle, points=starts), kept), 2), BEST_MARK)
    return bundle, Hold(control, list(compress(marks, believed)), kept, starts, used, sigmas_m, mark_sigma, faults)


def _sightings(control: Control, shots: list[Shot]) -> tuple[list[Mark], Sightings]:
    camera_of = {file.path: camera for camera, shot in enumerate(shots) for file in shot.capture.files}
    rows = [
        (camera_of[mark.photo], number, mark)
        for number, point in enumerate(control.points)
        for mark in point.marks
        if mark.photo in camera_of
    ]
    rows.sort(key=lambda row: row[:2])
    seen = [shots[camera].to_frame(mark.photo, np.array(mark.pixel)) for camera, _, mark in rows]
    cameras, points = np.array([row[:2] for row in rows], int).reshape(-1, 2).T
    return [row[2] for row in rows], Sightings(cameras, points, np.reshape(seen, (-1, 2)))


def _on_ground(bundle: Bundle, ties: Sightings, marks: Sightings) -> Array:
    """Return where each mark's ray reaches the height of the tie points around it."""
    places = []
    rays = directions_of(bundle.cameras, marks.cameras, marks.seen)
    for camera, seen, ray in zip(marks.cameras, marks.seen, rays, strict=True):
        own = np.flatnonzero(ties.cameras == camera)
        near = ties.points[own[np.argsort(np.hypot(*(ties.seen[own] - seen).T))[:5]]]
        origin, height = bundle.positions[camera], np.median(bundle.points[near if len(near) else slice(None), 2])
        places.append(origin + ray * (origin[2] - height) / max(-ray[2], 0.1))
    return np.reshape(places, (-1, 3))


def _offers(
    bundle: Bundle, marks: Sightings, on_ground: Array, point: int, tolerance: float
) -> list[tuple[Array, Array]]:
    """Return the places for a point that the most of its marks agree with, each with the numbers of those."""
    own = np.flatnonzero(marks.points == point)
    offers = [(on_ground[mark], np.array([mark])) for mark in own]
    every = Sightings(marks.cameras[own], np.zeros(len(own), int), marks.seen[own])
    for pair in combinations(own[:MOST_TRIED_MARKS], 2):
        place = intersect(bundle, marks, np.array(pair), on_ground[pair[0]])
        agreeing = own[errors_of(replace(bundle, points=place[None]), every) < tolerance]
        # Two rays also meet in mid-air if one is wrong along the line between their cameras.
        drop = bundle.positions[marks.cameras[pair[0]], 2] - on_ground[pair[0], 2]
        if len(agreeing) > 1 and abs(place[2] - on_ground[list(pair), 2].mean()) < 0.15 * drop:
            offers.append((intersect(bundle, marks, agreeing, on_ground[agreeing].mean(axis=0)), agreeing))
    most = max((len(agreeing) for _, agreeing in offers), default=0)
    return [offer for offer in offers if len(offer[1]) == most]


def intersect(bundle: Bundle, marks: Sightings, chosen: Array, guess: Array) -> Array:
    """Return where some marks' rays meet or, if they are nearly one ray, where that passes `guess`."""
    cameras = [bundle.camera(number) for number in marks.cameras[chosen]]
    rays = Sightings(np.arange(len(chosen)), np.zeros(len(chosen), int), marks.seen[chosen])
    (place,), (spread,) = triangulate(cameras, rays)
    if spread > TELLING_SPREAD:
        return place
    direction = directions_of(cameras, rays.cameras, rays.seen)[0]
    return cameras[0].position + direction * (guess[2] - cameras[0].position[2]) / min(direction[2], -0.1)


def _require_same_side(control: Control, seen: Array, used: Array) -> None:
    surveyed = control.places[used, :2] @ [1, 1j]
    misses = []
    for places in (seen, seen.conj()):
        factor, shift = fit_similarity_robustly(places, surveyed)
        misses.append(np.quantile(abs(factor * places + shift - surveyed), 0.7))
    if misses[1] < 0.25 * misses[0]:
        raise InputError(
            f"Line {control.points[0].marks[0].line} of {control.path} and those after it: the points are a mirror "
            "image of the ground, so their two coordinates are swapped; easting or longitude comes first."
        )


def _blunder(seen: Array, surveyed: Array, used: Array, flying_m: float) -> tuple[int, float] | None:
    """Return the point that the others agree far better without, and how far off they put it."""
    members = np.flatnonzero(used)
    suspects: list[tuple[float, int, float]] = []
    for number in members.tolist() if len(members) > FEWEST_POINTS else ():
        others = members[members != number]
        misses = _Move.onto(seen[others], surveyed[others])(seen) - surveyed
        lengths = np.hypot(*misses[:, :2].T)
        usual_m = np.sqrt((lengths[others] ** 2).sum() / (len(others) - 2)) + 0.002 * flying_m
        suspects.append((lengths[number] / usual_m, number, lengths[number]))
        # Without control, a block tilts and bows by a few percent of its size.
        if np.isfinite(surveyed[others, 2]).sum() >= FEWEST_POINTS and np.isfinite(misses[number, 2]):
            usual_m = np.nanstd(misses[others, 2]) + 0.01 * flying_m
            suspects.append((abs(misses[number, 2]) / usual_m, number, abs(misses[number, 2])))
    times, number, miss_m = max(suspects, default=(0, 0, 0))
    return (int(number), float(miss_m)) if times > BLUNDER else None


def _survey_sigmas(control: Control, seen: Array, used: Array) -> tuple[float, float]:
    """No accuracy is stated, so it is taken from what no move or bow of the block explains."""
    surveyed, misses = control.places[used], (seen - control.places)[used]
    offsets = surveyed[:, :2] - surveyed[:, :2].mean(axis=0)
    horizontal = float(np.sqrt((misses[:, :2] ** 2).sum() / (2 * len(misses) - 4)))
    if horizontal > WORST_FIT * np.sqrt((offsets**2).sum(axis=1).mean()):
        raise InputError(
            f"The control points in {control.path} do not fit the photos, by about {horizontal:.1f} m "
            f"({control.named(used)}); check their labels, coordinates and pixels."
        )
    known = np.isfinite(misses[:, 2])
    bows = np.column_stack([np.ones(len(offsets)), offsets, (offsets**2).sum(axis=1)])[known]
    left = misses[known, 2] - bows @ np.linalg.lstsq(bows, misses[known, 2])[0]
    vertical = float(np.sqrt(left @ left / max(len(left) - 4, 1)))
    return max(horizontal, BEST_SURVEY_M), max(vertical, horizontal, BEST_SURVEY_M)


@dataclass(frozen=True)
class _Move:
    """A turn about the vertical, a scale and a shift. Any tilt is left to the adjustment."""

    factor: complex
    shift: Array

    @classmethod
    def onto(cls, seen: Array, surveyed: Array) -> _Move:
        factor, shift = fit_similarity(seen[:, :2] @ [1, 1j], surveyed[:, :2] @ [1, 1j])
        rises = (surveyed[:, 2] - abs(factor) * seen[:, 2])[np.isfinite(surveyed[:, 2])]
        return cls(factor, np.array([shift.real, shift.imag, np.median(rises) if len(rises) else 0]))

    @property
    def _turn(self) -> Array:
        return from_rotation_vectors(np.array([0, 0, np.angle(self.factor)]))

    def __call__(self, points: Array) -> Array:
        return abs(self.factor) * points @ self._turn.T + self.shift

    def of_bundle(self, bundle: Bundle) -> Bundle:
        return replace(
            bundle,
            attitudes=self._turn @ bundle.attitudes,
            positions=self(bundle.positions),
            points=self(bundle.points),
        )
