"""Solves a flight, and turns its overlaps into samples. Nothing is labelled by hand."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.errors import AlignmentError, InputError
from aerloom.geometry.lens import pixels_to_frame
from aerloom.geometry.sampling import NodeLattice
from aerloom.matching.features.learned import learned
from aerloom.matching.keypoints import Finder
from aerloom.matching.picture import Picture
from aerloom.mosaicking.footage import Footage
from aerloom.mosaicking.linkers import small_picture
from aerloom.mosaicking.neighbours import as_pairs, nearest
from aerloom.mosaicking.options import Options
from aerloom.mosaicking.placement import Placed
from aerloom.mosaicking.request import settle
from aerloom.mosaicking.shots import more_keypoints
from aerloom.mosaicking.solving import Solution, solve
from aerloom.mosaicking.ties import coherent
from aerloom.runtime.workers import Workers
from aerloom.training.pairs import TrainingPair
from aerloom.training.samples import KeypointPair

FEWEST_PHOTOS, MOST_PAIRS, NEIGHBOURS, SCENES = 4, 400, 20, 8
NEAR_TIES, TIE_REACH = 5, 0.04  # the latter in lengths of the frame, as are the next
SURE_DOUBT = 0.004
LEAST_SHARED, NODE_PX = 0.1, 8


@dataclass(frozen=True)
class Overlap:
    first: Placed
    second: Placed
    scene: str
    ties: Array  # (m, 2, 2); none if the solution alone brings the photos together

    @property
    def name(self) -> str:
        return f"{self.first.shot.photo.path.name} {self.second.shot.photo.path.name}"

    def carried(self, points: Array) -> Array:
        """Take (n, 2) points of the first frame over the ground to the second."""
        return np.column_stack(self.second.look(*self.first.places_of(points.astype(float)).T)[:2])

    def followed(self, points: Array) -> tuple[Array, Array]:
        """The same, mended by what the nearest ties miss by. Also return how much those disagree."""
        if len(self.ties) < NEAR_TIES:
            return self.carried(points), np.full(len(points), 2 * SURE_DOUBT)
        distances, near = KDTree(self.ties[:, 0]).query(points, NEAR_TIES)
        misses = (self.ties[:, 1] - self.carried(self.ties[:, 0]))[near]
        weights = (1 / (1 + (distances / TIE_REACH) ** 4))[..., None]
        mend = (weights * misses).sum(axis=1) / (weights.sum(axis=1) + 0.05)
        return self.carried(points) + mend, np.linalg.norm(misses - mend[:, None], axis=2).mean(axis=1) * 2

    @property
    def shared(self) -> float:
        """The share of the first photo that the second shows."""
        lens = self.first.lens
        points = (np.indices((12, 12)).reshape(2, -1).T - 5.5) / 6 * [lens.half_width, lens.half_height]
        return float(np.mean(self.second.look(*self.first.places_of(points).T)[2] > 0))


def overlaps_in(folder: Path, workers: Workers) -> list[Overlap]:
    """Return neighbours in random order, of which some share no ground. A scene is a slice across the flight."""
    try:
        solution = _solved(folder, Options(), workers)
    except AlignmentError:  # the overlaps can be right where the GPS or the cameras are not
        solution = _solved(folder, Options(warp="elastic"), workers)
    placed: list[Placed] = [at for at in solution.placements if at.matched and not at.rank]
    if len(placed) < FEWEST_PHOTOS:
        raise InputError(
            f"Training needs {FEWEST_PHOTOS} or more photos that match, and {folder} has {len(placed)}."
        )
    links = {link.photos: link for link in solution.linked.layout.links}
    centres, everyone = np.vstack([at.places_of(np.zeros((1, 2))) for at in placed]), np.ones(len(placed), bool)
    slices = centres[:, np.ptp(centres, axis=0).argmax()].argsort().argsort() * SCENES // len(placed)
    pairs = sorted(as_pairs(*nearest(centres, everyone, everyone, NEIGHBOURS + 1)[:2]))
    overlaps = []
    for first, second in np.random.default_rng(0).permutation(pairs):
        link = links.get((placed[first].index, placed[second].index))
        ties = link.pairings.get().points[coherent(link)] if link else np.empty((0, 2, 2))
        overlaps.append(Overlap(placed[first], placed[second], str(slices[first]), ties))
    return overlaps


def _solved(folder: Path, options: Options, workers: Workers) -> Solution:
    with tempfile.TemporaryDirectory() as work:  # no map is written
        request = settle([folder], Path(work, "map.tif"), options, Footage())
    return solve(request.maps[0].batch, request, None, workers)


def keypoint_pairs(overlaps: list[Overlap], workers: Workers) -> list[KeypointPair]:
    """Half have learned keypoints. Those see so far that false matches come in clusters, which must be learned."""
    shots = {at.index: at.shot for overlap in overlaps for at in (overlap.first, overlap.second)}
    learned_in = cache(lambda at: more_keypoints(shots[at], Finder(learned()), (1,), len(shots[at].keypoints.dark)))

    def labelled(number: int) -> KeypointPair:
        overlap = overlaps[number]
        first, second = (
            learned_in(at.index) if number % 2 else at.shot.keypoints for at in (overlap.first, overlap.second)
        )
        return KeypointPair(overlap.name, overlap.scene, (first, second), *overlap.followed(first.points))

    return workers.map("Labelling", labelled, range(min(len(overlaps), MOST_PAIRS)))


def aligned_pairs(overlaps: list[Overlap], workers: Workers, side_px: int | None = None) -> list[TrainingPair]:
    """Draw each second photo on the first one's grid.

    At their matching size, they follow the ties and leave out where those disagree. At `side_px`, they keep
    their parallax.
    """
    tied = [overlap for overlap in overlaps if len(overlap.ties) >= NEAR_TIES][:MOST_PAIRS]
    shots = {at.index: at.shot for overlap in overlaps for at in (overlap.first, overlap.second)}
    picture_of: Callable[[int], Picture] = cache(
        lambda index: small_picture(shots[index], side_px or shots[index].side_px)
    )

    def aligned(overlap: Overlap) -> TrainingPair | None:
        first, second = picture_of(overlap.first.index), picture_of(overlap.second.index)
        nodes = NodeLattice(first.window, NODE_PX)
        points = pixels_to_frame(nodes.points.reshape(-1, 2), *first.window.shape[::-1])
        targets, doubts = (overlap.carried(points), 0 * points[:, 0]) if side_px else overlap.followed(points)
        x, y, doubts = (nodes.at_pixels(values.reshape(nodes.points.shape[:2])) for values in (*targets.T, doubts))
        values = second.at(*overlap.second.lens.to_pixels(x, y, second.window.shape), 1, cv2.INTER_CUBIC)
        moved = Picture.of_values(np.where(doubts < SURE_DOUBT, values, np.nan))
        if moved.extent**2 < LEAST_SHARED * first.extent**2:
            return None
        return TrainingPair(overlap.name, overlap.scene, (), (first, moved))

    if not (pairs := list(filter(None, workers.map("Aligning pairs", aligned, tied)))):
        raise InputError(f"No two photos beside {overlaps[0].first.shot.photo.path} share a tenth of their ground.")
    return pairs
