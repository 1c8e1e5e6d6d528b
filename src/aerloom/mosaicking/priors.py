"""What the tags and common sense say about the cameras, weighted by how well each has fitted so far.

No stated accuracy is believed: each flight's errors are estimated from its residuals. Errors that a whole
flight shares (an altimeter's offset and drift, a crooked mount, a gimbal leaning in the wind) are unknowns of
their own, since averaging does not remove them. That is what keeps a map level when its altitudes are bad.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.adjustment import LinearPriors
from aerloom.geometry.bundle import Bundle
from aerloom.geometry.robust import cauchy_weights, sigma_of
from aerloom.geometry.rotations import cross_matrices
from aerloom.geometry.schur import POSE
from aerloom.mosaicking.control import Hold
from aerloom.mosaicking.control_priors import control_rows
from aerloom.mosaicking.telemetry import BEST_GPS_M, Telemetry

USELESS_ALTITUDE_M = 5.0
GPS_OFFSET_M = 30.0  # from the control points, which may be in another datum
UNHELD_GIVE = 0.01  # of the flight's extent, for its middle in each step
DEGREE = np.pi / 180
FLIGHT_SLOPE = 3 * DEGREE  # of a flight without usable altitudes
GROUND_SLOPE = 7 * DEGREE
GIMBAL_LEAN = 1 * DEGREE
TAGGED_MOUNT = np.array([1.5, 1.5]) * DEGREE
UNTAGGED_MOUNT = np.array([1.5, 20]) * DEGREE  # cameras are often pitched on purpose, but seldom rolled


@dataclass(frozen=True)
class _Belief:
    """`misses + slopes @ step - patterns @ shared` is noise of `sigma`, for each of m cameras."""

    cameras: Array  # (m,)
    misses: Array  # (m, d)
    slopes: Array  # (m, d, 6) by the camera's pose
    patterns: Array  # (m, d, k) the k errors that the cameras share
    shared_sigmas: Array  # (k,)
    sigma: float = 1.0
    weights: Array | float = 1.0

    def doubted(self, doubts: Array) -> _Belief:
        """Take each camera's noise to be (m,) times that of the best."""
        misses, slopes, patterns = ((part.T / doubts).T for part in (self.misses, self.slopes, self.patterns))
        return replace(self, misses=misses, slopes=slopes, patterns=patterns)

    def fitted(self, floor: float, spent: int = 0) -> _Belief:
        """Estimate the noise, and weight the outliers down. `spent` more values were fitted elsewhere."""
        count, dimensions, shared = self.patterns.shape
        left = self.misses - (np.median(self.misses, axis=0) if shared else 0)
        for _ in range(3 if shared else 0):
            lengths = np.linalg.norm(left, axis=1)
            roots = np.sqrt(cauchy_weights(lengths, 3 * sigma_of(lengths, dimensions) + floor))[:, None]
            design = (self.patterns * roots[..., None]).reshape(-1, shared)
            left = self.misses - self.patterns @ np.linalg.lstsq(design, (self.misses * roots).ravel())[0]
        lengths = np.linalg.norm(left, axis=1)
        freedom = max(count * dimensions - shared - spent, 1)
        # A handful of residuals can be small by luck, so the floor is higher for them.
        sigma = max(
            sigma_of(lengths, dimensions) * np.sqrt(count * dimensions / freedom),
            floor * max(1, 25 / freedom) ** 1.5,
        )
        return replace(self, sigma=sigma, weights=cauchy_weights(lengths, 3 * sigma))


@dataclass(frozen=True)
class Priors:
    telemetry: Telemetry
    ground_normals: Array  # (n, 3) in each camera's axes
    lens_terms: Array  # (l, 9)
    lens_sigmas: Array  # (l, 9)
    is_swinging: bool = False  # see `levelling`
    hold: Hold | None = None

    def __call__(self, bundle: Bundle) -> LinearPriors:
        beliefs = [self._ground_is_level(bundle)]
        for flight in () if self.is_swinging else np.unique(self.telemetry.flights):
            cameras = np.flatnonzero(self.telemetry.flights == flight)
            beliefs += [self._altitudes(bundle, cameras), self._tilts(bundle, cameras)]
            if self.telemetry.has_fix[cameras].any():
                beliefs.append(self._positions(bundle, cameras[self.telemetry.has_fix[cameras]]))
        if not self.telemetry.has_fix.any():
            beliefs.append(self._stays(bundle))
        residuals, by_poses, by_shared = zip(
            *(_rows(belief, len(bundle.positions)) for belief in beliefs), strict=True
        )
        by_lenses = sparse.diags_array(1 / self.lens_sigmas.ravel())
        misses = [*residuals, ((bundle.terms - self.lens_terms) / self.lens_sigmas).ravel()]
        by_cameras = sparse.block_diag([sparse.vstack(by_poses), by_lenses])
        by_others = [*map(sparse.coo_array, by_shared), sparse.coo_array((self.lens_sigmas.size, 0))]
        if self.hold:
            control_misses, control_slopes, by_places = control_rows(self.hold, bundle)
            misses.append(control_misses)
            by_cameras = sparse.vstack([by_cameras, control_slopes])
            by_others.append(by_places)
        return LinearPriors(
            np.concatenate(misses), sparse.hstack([by_cameras, sparse.block_diag(by_others)], "csr")
        )

    def gps_misfit_m(self, bundle: Bundle) -> float:
        """Return the mean distance of the cameras from their fixes, without the worst tenth."""
        misses = (bundle.positions[:, :2] - self.telemetry.positions)[self.telemetry.has_fix]
        distances = np.hypot(*(misses - (np.median(misses, axis=0) if self.hold else 0)).T)
        return float(np.sort(distances)[: int(0.9 * len(distances))].mean())

    def _positions(self, bundle: Bundle, cameras: Array) -> _Belief:
        misses = bundle.positions[cameras, :2] - self.telemetry.positions[cameras]
        belief = _unshared(cameras, misses, np.tile(np.eye(POSE)[3:5], (len(cameras), 1, 1)))
        if self.hold:
            offsets = np.tile(np.eye(2), (len(cameras), 1, 1))
            belief = replace(belief, patterns=offsets, shared_sigmas=np.full(2, GPS_OFFSET_M))
        return belief.doubted(self.telemetry.doubts[cameras, 0]).fitted(BEST_GPS_M, spent=4)

    def _stays(self, bundle: Bundle) -> _Belief:
        """Without GPS, the block keeps its place, turn and size from step to step unless something else moves it."""
        count = len(bundle.positions)
        belief = _unshared(np.arange(count), np.zeros((count, 3)), np.tile(np.eye(POSE)[3:], (count, 1, 1)))
        return replace(
            belief,
            sigma=(1 if self.hold else UNHELD_GIVE) * np.ptp(bundle.positions, axis=0).max() * np.sqrt(count),
        )

    def _altitudes(self, bundle: Bundle, cameras: Array) -> _Belief:
        offsets = bundle.positions[cameras, :2] - bundle.positions[cameras, :2].mean(axis=0)
        radius = np.sqrt((offsets**2).sum(axis=1).mean()) + 1
        patterns = np.column_stack([np.ones(len(cameras)), offsets])[:, None]

        def belief_in(altitudes: Array, doubts: Array) -> _Belief:
            known = np.isfinite(altitudes)
            misses = (bundle.positions[cameras, 2] - altitudes)[known, None]
            slopes = np.tile(np.eye(POSE)[5], (len(misses), 1, 1))
            belief = _Belief(cameras[known], misses - np.median(misses), slopes, patterns[known], np.empty(0))
            return belief.doubted(doubts[known]).fitted(BEST_GPS_M)

        own, alike = self.telemetry.of(cameras), np.ones(len(cameras))
        tags = (own.altitudes, own.doubts[:, 1]), (own.above_takeoff, alike)
        measured = [belief_in(*tag) for tag in tags if np.isfinite(tag[0]).mean() > 0.5]
        best = min(measured, key=lambda belief: belief.sigma, default=None)
        steady = belief_in(np.zeros(len(cameras)), alike)
        if best is None or best.sigma > max(USELESS_ALTITUDE_M, 3 * steady.sigma):
            return replace(steady, shared_sigmas=np.array([100, FLIGHT_SLOPE, FLIGHT_SLOPE]))
        return replace(best, shared_sigmas=np.array([100, best.sigma / radius, best.sigma / radius]))

    def _tilts(self, bundle: Bundle, cameras: Array) -> _Belief:
        def belief_in(downs: Array, mount: Array) -> _Belief:
            known = cameras[np.isfinite(downs[:, 0])]
            misses, slopes = leaning(bundle.attitudes[known], downs[np.isfinite(downs[:, 0])])
            patterns = np.concatenate(
                [np.tile(np.eye(2), (len(known), 1, 1)), bundle.attitudes[known, :2, :2].mT], 2
            )
            belief = _Belief(known, misses, slopes, patterns, np.empty(0)).fitted(0.1 * DEGREE)
            return replace(belief, shared_sigmas=np.array([*mount, *[GIMBAL_LEAN + belief.sigma / 2] * 2]))

        straight_down = belief_in(np.zeros((len(cameras), 3)), UNTAGGED_MOUNT)
        downs = -self.telemetry.attitudes[cameras, 2]
        if np.isfinite(downs[:, 0]).mean() > 0.5:
            tagged = belief_in(downs, TAGGED_MOUNT)
            if tagged.sigma < 1.5 * straight_down.sigma and np.median(np.hypot(*tagged.misses.T)) < 35 * DEGREE:
                return tagged
        return straight_down

    def _ground_is_level(self, bundle: Bundle) -> _Belief:
        """Weak, but the only evidence on the roll of a single strip besides the cameras' own tilt."""
        count = len(bundle.positions)
        belief = _unshared(np.arange(count), *leaning(bundle.attitudes, self.ground_normals))
        return replace(belief, sigma=GROUND_SLOPE * np.sqrt(count))


def leaning(attitudes: Array, expected_downs: Array) -> tuple[Array, Array]:
    downs = -attitudes[:, 2]
    by_turn = cross_matrices(downs)[:, :2]
    return (downs - expected_downs)[:, :2], np.concatenate([by_turn, np.zeros_like(by_turn)], axis=2)


def _unshared(cameras: Array, misses: Array, slopes: Array) -> _Belief:
    return _Belief(cameras, misses, slopes, np.empty((*misses.shape, 0)), np.empty(0))


def _rows(belief: _Belief, camera_count: int) -> tuple[Array, sparse.csr_array, Array]:
    """Return the belief's residuals at the likeliest shared errors, and their slopes by poses and by those."""
    count, dimensions, shared = belief.patterns.shape
    roots = (np.sqrt(belief.weights) / belief.sigma * np.ones(count)).repeat(dimensions)
    patterns = belief.patterns.reshape(count * dimensions, shared) * roots[:, None]
    by_shared = np.vstack([-patterns, np.diag(1 / belief.shared_sigmas)])
    residuals = np.concatenate([belief.misses.ravel() * roots, np.zeros(shared)])
    residuals -= by_shared @ np.linalg.lstsq(by_shared, residuals)[0]
    columns = POSE * belief.cameras.repeat(dimensions)[:, None] + np.arange(POSE)
    starts = POSE * np.minimum(np.arange(len(residuals) + 1), len(roots))
    values = belief.slopes.reshape(-1, POSE) * roots[:, None]
    by_poses = sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(residuals), POSE * camera_count))
    return residuals, by_poses, by_shared
