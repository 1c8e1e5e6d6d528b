"""Adjusts the recent key frames together, against the older ones that they overlap.

The first keys are all adjusted, with the lens, as a batch mosaic's are. After those the lens stays, so that the work
for each key does not grow.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from aerloom.geometry.adjustment import LinearPriors, adjust
from aerloom.geometry.bundle import Bundle
from aerloom.geometry.camera import Camera
from aerloom.geometry.robust import cauchy_weights
from aerloom.geometry.rotations import tilt_deg
from aerloom.geometry.schur import POSE
from aerloom.geometry.surface import fit_surface
from aerloom.livemap.keys import Key
from aerloom.livemap.reckoning import Reckoning
from aerloom.mosaicking.layout import lay_out
from aerloom.mosaicking.lenses import share_lenses
from aerloom.mosaicking.links import Link, edges_of
from aerloom.mosaicking.priors import Priors, leaning
from aerloom.mosaicking.telemetry import Telemetry, read_telemetry
from aerloom.mosaicking.tracks import Matches, thinned, triangulated
from aerloom.runtime.workers import Workers

LEARNING_KEYS = 24
MATCHES_PER_LINK, TRACKS_PER_KEY = 120, 60
TOLERANCE = 0.03  # in lengths of the frame
# Radians, or shares of the flying height. The older keys give a little, so that a long strip can be bent back.
OLDER_GIVE, RECENT_GIVE, USUAL_TILT = 0.0005, 0.1, 0.04
GPS_DOUBT = 2  # neighbouring fixes share their errors
FEWEST_POINTS = 20
SURFACE_HALVINGS = 2


def start_over(keys: list[Key]) -> float:
    """Level the first few keys by their links alone, and return their tilt in degrees."""
    layout = lay_out([link for key in keys for link in key.links], _unlocated(keys))
    if np.isfinite(layout.heights).all():
        for key, attitude, place, height in zip(
            keys, layout.attitudes, layout.positions, layout.heights, strict=True
        ):
            key.camera = Camera(key.camera.lens, attitude, np.append(place, height))
    return float(np.median([tilt_deg(key.camera.attitude) for key in keys]))


def refine(keys: list[Key], first_free: int, reckoning: Reckoning, workers: Workers) -> None:
    links = [_shortened(link) for key in keys[first_free:] for link in key.links]
    if not links:
        return
    numbers = np.unique(edges_of(links))
    own = [keys[number] for number in numbers]
    lenses = list(dict.fromkeys(key.camera.lens for key in own))
    attitudes, positions = (
        np.array([getattr(key.camera, part) for key in own]) for part in ("attitude", "position")
    )
    bundle = Bundle(
        attitudes, positions, np.array([lenses.index(key.camera.lens) for key in own]), lenses, np.empty((0, 3))
    )
    matches = Matches.among(numbers, links)
    bundle, sightings, _ = triangulated(
        bundle, thinned(matches.chained(matches.on_ground), TRACKS_PER_KEY), TOLERANCE
    )
    if len(bundle.points) < FEWEST_POINTS:
        return
    height = float(np.median(positions[:, 2]) - np.median(bundle.points[:, 2]))
    # A run of keys that starts over water has only its GPS to go by, which the first keys' priors do not know.
    is_learning = not first_free and all(key.is_matched for key in keys)
    priors = (
        _learning(bundle, own)
        if is_learning
        else _Holding(bundle, own, first_free, height, keys[:LEARNING_KEYS], reckoning)
    )
    bundle = adjust(
        bundle,
        sightings,
        priors,
        side_px=own[0].shot.side_px,
        steps=8 if is_learning else 2,
        executor=workers.executor,
    )
    footprint = height / lenses[0].focal
    surface = fit_surface(bundle.points, np.ones(len(bundle.points)), footprint, 0.002 * height, SURFACE_HALVINGS)
    for key, camera in zip(own, bundle.cameras, strict=True):
        if key.number >= first_free:
            key.camera, key.surface = camera, surface


def _shortened(link: Link) -> Link:
    """Keep the matches of the strongest keypoints, which the other links are likeliest to have too."""
    own = link.pairings.get()
    return link.subset(np.argsort(np.where(own.on_ground, own.keys.max(axis=1), np.inf))[:MATCHES_PER_LINK])


def _unlocated(keys: list[Key]) -> Telemetry:
    return read_telemetry([replace(key.shot.photo, fix=None) for key in keys])


def _learning(bundle: Bundle, keys: list[Key]) -> Priors:
    examples = [keys[list(bundle.lens_of).index(lens)].shot.photo for lens in range(len(bundle.lenses))]
    # Photos that look down cannot tell the focal length, and a change of it would rescale the whole map.
    stated = [
        share_lenses([replace(photo, lens_source="tags") if photo.lens_source == "guess" else photo])
        for photo in examples
    ]
    terms, sigmas = np.array([photo.lens.terms for photo in examples]), np.vstack([own[2] for own in stated])
    return Priors(_unlocated(keys), -bundle.attitudes[:, 2], terms, sigmas)


class _Holding:
    """Each camera stays near its last place and its fix, and leans as the first did, so that no strip bends."""

    def __init__(
        self,
        start: Bundle,
        keys: list[Key],
        first_free: int,
        height: float,
        firsts: list[Key],
        reckoning: Reckoning,
    ) -> None:
        self._start, self._fixes = start, reckoning.places(keys)
        self._down = np.median([-key.camera.attitude[2] for key in firsts], axis=0)
        gives = [OLDER_GIVE if key.number < first_free else RECENT_GIVE for key in keys]
        self._stiffness = np.outer(np.reciprocal(gives), [1, 1, 1, *[1 / height] * 3])
        self._gps_sigma = GPS_DOUBT * reckoning.gps_sigma_m / reckoning.frame.unit_m if reckoning.frame else 1

    def __call__(self, bundle: Bundle) -> LinearPriors:
        turns = self._start.attitudes.mT @ bundle.attitudes
        moves = np.column_stack(
            [turns[:, 2, 1], turns[:, 0, 2], turns[:, 1, 0], bundle.positions - self._start.positions]
        )
        leans, by_lean = leaning(bundle.attitudes, self._down)
        strays = (bundle.positions[:, :2] - self._fixes) / self._gps_sigma
        trust = np.nan_to_num(np.sqrt(cauchy_weights(np.hypot(*strays.T), 3)))[:, None]
        by_stray = trust[..., None] * np.eye(POSE)[3:5] / self._gps_sigma
        blocks = np.hstack([self._stiffness[:, :, None] * np.eye(POSE), by_lean / USUAL_TILT, by_stray])
        by_poses = sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1)))
        misses = np.hstack([moves * self._stiffness, leans / USUAL_TILT, np.nan_to_num(strays) * trust])
        slopes = sparse.block_diag([by_poses, 1e8 * sparse.eye_array(bundle.terms.size)], "csr")
        return LinearPriors(np.append(misses, np.zeros(bundle.terms.size)), slopes)
