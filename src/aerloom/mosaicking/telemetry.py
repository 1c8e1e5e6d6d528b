"""The photos' tags as arrays in the local frame, with NaN for what is unknown."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.formats.photo import Photo
from aerloom.geometry.earth import LocalFrame, on_sphere
from aerloom.geometry.graphs import components
from aerloom.runtime.limits import MAX_SITE_GAP_M

LANDING_PAUSE_S = 120
BEST_GPS_M, ORDINARY_GPS_M = 0.008, 3.0


@dataclass(frozen=True)
class Telemetry:
    frame: LocalFrame | None  # None if nothing says where the flight was
    positions: Array  # (n, 2) metres east and north
    altitudes: Array
    doubts: Array  # (n, 2) each fix's stated horizontal and vertical error, over that of the flight's best
    above_takeoff: Array
    attitudes: Array  # (n, 3, 3)
    far_m: Array  # how far from the site a fix lay that was set aside for that; otherwise 0
    flights: Array  # numbers the runs of one camera between landings, which reset the altimeter
    turns: Array  # each photo's place in the order of taking, flight after flight

    @property
    def has_fix(self) -> Array:
        return np.isfinite(self.positions[:, 0])

    def without_fixes(self) -> Telemetry:
        return replace(self, frame=None, positions=self.positions * np.nan)

    def of(self, photos: Array) -> Telemetry:
        return replace(self, **{field.name: getattr(self, field.name)[photos] for field in fields(self)[1:]})


def read_telemetry(photos: list[Photo], frame: LocalFrame | None = None) -> Telemetry:
    """Without a `frame`, it is laid around the fixes."""
    fixes = [photo.fix for photo in photos]
    rows = [(fix.longitude, fix.latitude, fix.altitude_m) if fix else (None,) * 3 for fix in fixes]
    longitudes, latitudes, altitudes = np.array(rows, float).T
    located = np.isfinite(longitudes)
    far_m, positions = np.zeros(len(photos)), np.full((len(photos), 2), np.nan)
    located &= located.sum() > 1
    if located.any():
        far_m[located] = _distances_from_site(on_sphere(longitudes[located], latitudes[located]))
        located &= far_m == 0
        frame = frame or LocalFrame.around(longitudes[located], latitudes[located])
        positions[located] = frame.from_degrees(longitudes[located], latitudes[located])
    stated = [(fix.horizontal_sigma_m, fix.vertical_sigma_m) if fix else (None, None) for fix in fixes]
    sigmas = np.nan_to_num(np.array(stated, float), nan=ORDINARY_GPS_M).clip(BEST_GPS_M)
    above_takeoff = np.array([photo.above_takeoff_m for photo in photos], float)
    unknown = np.full((3, 3), np.nan)
    return Telemetry(
        frame,
        positions,
        np.where(located, altitudes, np.nan),
        np.maximum(sigmas / np.quantile(sigmas, 0.25, axis=0), 1),
        np.where(located.any(), above_takeoff, np.nan),  # without fixes, the flight is not solved in metres
        np.array([unknown if photo.attitude is None else photo.attitude for photo in photos]),
        far_m,
        *_flights_and_turns(photos),
    )


def _distances_from_site(points: Array) -> Array:
    """The site is the largest cluster of fixes; its own members get 0."""
    cells, cell_of = np.unique(np.round(points / 100) * 100, axis=0, return_inverse=True)
    clusters = components(KDTree(cells).query_pairs(MAX_SITE_GAP_M, output_type="ndarray"), len(cells))[cell_of]
    return KDTree(points[clusters == np.bincount(clusters).argmax()]).query(points)[0]


def _flights_and_turns(photos: list[Photo]) -> tuple[Array, Array]:
    cameras = np.unique([f"{photo.camera} {photo.serial}" for photo in photos], return_inverse=True)[1]
    times = np.array([photo.taken_s or 0 for photo in photos])
    order = np.lexsort((times, cameras))
    starts = (np.diff(cameras[order]) != 0) | (np.diff(times[order]) > LANDING_PAUSE_S)
    turns = np.argsort(order)
    return np.concatenate([[0], np.cumsum(starts)])[turns], turns
