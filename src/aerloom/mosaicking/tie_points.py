"""Finds a flight's tie points, a sector of cameras at a time, so that all matches are never in memory at once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.bundle import Bundle, Sightings
from aerloom.geometry.partition import compact_groups
from aerloom.kept import Kept
from aerloom.mosaicking.links import Link, edges_of
from aerloom.mosaicking.tracks import Matches, on_flat_ground, thinned, triangulated
from aerloom.runtime.workers import Workers

SECTOR_CAMERAS = 500
REACH_LINKS = 3  # how far past its sector a track is followed
ROUGH_TRACKS, FINE_TRACKS = 40, 100  # per photo
SMALL_FLIGHT_TRACKS = 8000  # in all; a small flight has little redundancy and can afford more


@dataclass(frozen=True)
class TiePoints:
    sightings: Sightings
    places: Array  # (p, 3)
    ray_spreads: Array  # (p,) radians; the wider, the surer a point's height


@dataclass(frozen=True)
class Sector:
    """Some cameras and those around them. A track is its own if the track's first camera is."""

    cameras: Array
    photos: Array  # the cameras' numbers in the flight
    is_own: Array
    links: list[Link]

    def own(self, sightings: Sightings) -> Sightings:
        if self.is_own.all():
            return sightings
        return sightings.subset(self.is_own[sightings.first_cameras()][sightings.points])

    def numbered(self, sightings: Sightings) -> Sightings:
        """Give the cameras their numbers among all, in the least memory."""
        cameras, points = (part.astype(np.int32) for part in (self.cameras[sightings.cameras], sightings.points))
        return Sightings(cameras, points, sightings.seen.astype(np.float32))


@dataclass(frozen=True)
class Tracked:
    """A sector's tracks that fit the cameras."""

    every: Kept[Sightings]
    best: Kept[TiePoints]
    confirmed: Array  # the share of each own camera's matches that the cameras explain


def sectors_of(photos: Array, places: Array, links: list[Link]) -> list[Sector]:
    """The sorted `photos`, at their (n, 2) places, become cameras 0, 1 and so on."""
    chosen = np.flatnonzero(np.isin(edges_of(links)[:, 0], photos))
    edges = np.searchsorted(photos, edges_of(links)[chosen])
    graph = sparse.csr_array((np.ones(len(edges), bool), edges.T), (len(photos),) * 2)
    graph, sectors = graph + graph.T, []
    for members in compact_groups(places, SECTOR_CAMERAS):
        near = is_own = np.bincount(members, minlength=len(photos)) > 0
        for _ in range(REACH_LINKS):
            near = near | (graph @ near)
        among = [links[number] for number in chosen[near[edges].all(axis=1)].tolist()]
        sectors.append(Sector(np.flatnonzero(near), photos[near], is_own[near], among))
    return sectors


def rough_points(sectors: list[Sector], bundle: Bundle, workers: Workers) -> TiePoints:
    """Return a few tracks of the matches that a homography explains, on flat ground."""
    jobs = [(sector, bundle.of(sector.cameras)) for sector in sectors]
    return joined(workers.share_large("Chaining matches", _rough, jobs))


def track(sectors: list[Sector], bundle: Bundle, tolerance: float, workers: Workers) -> list[Tracked]:
    """With cameras, the matches that no homography explains (roofs, trees, hills) can be judged too."""
    work = partial(_track, tolerance, max(FINE_TRACKS, SMALL_FLIGHT_TRACKS // len(bundle.positions)))
    return list(
        workers.share_large("Checking matches", work, [(sector, bundle.of(sector.cameras)) for sector in sectors])
    )


def all_points(
    sectors: list[Sector], tracked: list[Tracked], bundle: Bundle, tolerance: float, workers: Workers
) -> TiePoints:
    jobs = [
        (replace(sector, links=[]), bundle.of(sector.cameras), own.every)
        for sector, own in zip(sectors, tracked, strict=True)
    ]
    return joined(workers.share_large("Triangulating", partial(_all, tolerance), jobs))


def joined(parts: Iterable[TiePoints]) -> TiePoints:
    columns: list[list[Array]] = [[] for _ in range(5)]
    count = 0
    for part in parts:
        own = part.sightings
        for column, values in zip(
            columns, (own.cameras, own.points + count, own.seen, part.places, part.ray_spreads), strict=True
        ):
            column.append(values)
        count += len(part.places)
    order = np.argsort(np.concatenate(columns[0]), kind="stable")
    sightings = Sightings(*(np.concatenate(columns.pop(0))[order] for _ in range(3)))
    return TiePoints(sightings, *map(np.concatenate, columns))


def _rough(job: tuple[Sector, Bundle], _: Workers) -> TiePoints:
    sector, bundle = job
    matches = Matches.among(sector.photos, sector.links)
    rough = sector.own(thinned(matches.chained(matches.on_ground), ROUGH_TRACKS))
    places = on_flat_ground(bundle.cameras, rough)
    return TiePoints(sector.numbered(rough), places, np.zeros(len(places)))


def _track(tolerance: float, per_photo: int, job: tuple[Sector, Bundle], _: Workers) -> Tracked:
    sector, bundle = job
    matches = Matches.among(sector.photos, sector.links)
    meeting = matches.rays_meet(bundle.cameras, 2 * tolerance / float(np.median(bundle.terms[:, 0])))
    tried, met = (
        np.bincount(matches.cameras[kept].ravel(), minlength=len(sector.photos))[sector.is_own]
        for kept in (matches.on_ground, matches.on_ground & meeting)
    )
    every = matches.chained(meeting)
    best = _placed(sector, bundle, sector.own(thinned(every, per_photo)), 2 * tolerance)
    return Tracked(Kept(sector.own(every)), Kept(best), met / tried)


def _all(tolerance: float, job: tuple[Sector, Bundle, Kept[Sightings]], _: Workers) -> TiePoints:
    return _placed(job[0], job[1], job[2].get(), tolerance)


def _placed(sector: Sector, bundle: Bundle, sightings: Sightings, tolerance: float) -> TiePoints:
    bundle, sightings, spreads = triangulated(bundle, sightings, tolerance)
    return TiePoints(sector.numbered(sightings), bundle.points, spreads)
