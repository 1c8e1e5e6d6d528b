"""A camera that turns on the spot (Brown and Lowe 2007). The plane is longitude and latitude."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.errors import AlignmentError
from aerloom.geometry.camera import Camera
from aerloom.geometry.graphs import factorise, summing
from aerloom.geometry.lens import Lens
from aerloom.geometry.rotations import cross_matrices, from_rotation_vectors, nearest_rotations
from aerloom.mosaicking.ties import pair_numbers
from aerloom.mosaicking.tracks import Matches, rows_by_photo
from aerloom.mosaicking.warps.block import Block, design_of_pairs, trust_in

ZOOMS = 2 ** np.linspace(-1.5, 3, 28)  # of the focal length that the tags state
MOST_STATED_ZOOM = 2.0
STEPS, SETTLED = 25, 1e-6
LENS_PULLS = np.array([1e-7, 1e-7, 1e-6])  # of all ties: on the zoom's logarithm, k1 and k2


@dataclass(frozen=True)
class Turned:
    """The world's axes are those of a level camera: right, down and forward."""

    camera: Camera
    radius: float  # of the sphere, in the plane's units

    def to_plane(self, points: Array) -> Array:
        x, y, z = self.camera.directions(points).T
        ahead = complex(*self.camera.attitude[[2, 0], 2])
        # A photo behind the viewer stays in one piece, at one end of the plane.
        longitudes = np.angle(ahead) + np.angle((z + 1j * x) * np.exp(-1j * np.angle(ahead)))
        return self.radius * np.column_stack([longitudes, np.arctan2(y, np.hypot(x, z))])

    def to_frame(self, x: Array, y: Array) -> tuple[Array, Array]:
        longitudes, latitudes = x / self.radius, np.clip(y / self.radius, -np.pi / 2, np.pi / 2)
        level = np.cos(latitudes)
        return self.camera.to_frame(
            level * np.sin(longitudes), np.sin(latitudes) + 0 * x, level * np.cos(longitudes)
        )

    @cached_property
    def outline(self) -> Array:
        border = self.to_plane(self.camera.lens.outline(24))
        if np.abs(np.diff(border[:, 0], append=border[0, 0])).max() < np.pi * self.radius:
            return border
        # The border runs around a pole, which is a whole edge of the plane.
        border, pole = border[np.argsort(border[:, 0])], np.copysign(np.pi / 2 * self.radius, border[:, 1].sum())
        return np.vstack([border, [border[-1, 0], pole], [border[0, 0], pole]])

    @property
    def stretch(self) -> float:
        return 1.0  # what happens near the poles is the plane's doing


def fit_rotations(block: Block) -> list[Turned]:
    ties, count, stated = block.few_ties(), len(block.shots), [shot.photo.lens for shot in block.shots]
    rows, ends = rows_by_photo(ties.cameras.ravel(), count), ties.points.reshape(-1, 2).astype(float)

    def rays_with(changes: Array) -> Array:
        rays, lenses = np.ones((len(ends), 3)), {lens: _changed(lens, changes) for lens in stated}
        for lens, own in zip(stated, rows, strict=True):
            rays[own, :2] = lenses[lens].to_rays(ends[own])
        return (rays / np.linalg.norm(rays, axis=1, keepdims=True)).reshape(-1, 2, 3)

    changes = np.zeros(3)
    changes[0] = np.log(min(ZOOMS, key=lambda zoom: zoom * _turns(ties, rays_with(np.log([zoom, 1, 1])))[2]))
    attitudes = _averaged(*_turns(ties, rays_with(changes))[:2], count)

    def misses_with(changes: Array) -> tuple[Array, Array]:
        """Return the misses in about the frame's units, so that a longer lens does not seem to fit better."""
        rays = (attitudes[ties.cameras] @ rays_with(changes)[..., None])[..., 0] * np.exp(changes[0])
        return rays[:, 1] - rays[:, 0], rays

    pulls = np.append(np.full(3 * count, 1e-8), LENS_PULLS * len(ties.keys))
    for _ in range(STEPS):
        misses, rays = misses_with(changes)
        turning = np.moveaxis(cross_matrices(rays.reshape(-1, 3)).reshape(-1, 2, 3, 3), 1, 2) * [[-1], [1]]
        by_lens = [(misses - misses_with(changes + 1e-4 * unit)[0]).ravel() / 1e-4 for unit in np.eye(3)]
        design = sparse.hstack([design_of_pairs(ties.cameras, turning, count), np.transpose(by_lens)], format="csr")
        weighted = design * trust_in(misses).repeat(3)[:, None]
        step = factorise(design.T @ weighted + sparse.diags_array(pulls)).solve(
            weighted.T @ misses.ravel() - pulls * np.append(np.zeros(3 * count), changes)
        )
        attitudes, changes = (
            from_rotation_vectors(step[:-3].reshape(-1, 3)) @ attitudes,
            changes + step[-3:].clip(-0.1, 0.1),
        )
        if np.abs(step).max() < SETTLED:
            break
    is_stated = all(shot.photo.lens_source != "guess" for shot in block.shots)
    if changes[0] > np.log(MOST_STATED_ZOOM if is_stated else ZOOMS[-1]):  # a long lens turning looks like a move
        raise AlignmentError(
            "--warp spherical needs a camera that turned on the spot, and this one moved; try --warp elastic."
        )
    lenses = [_changed(lens, changes) for lens in stated]
    radius = float(np.median([lens.focal for lens in lenses]))
    return [
        Turned(Camera(lens, attitude, np.zeros(3)), radius)
        for lens, attitude in zip(lenses, _levelled(attitudes), strict=True)
    ]


def _changed(lens: Lens, changes: Array) -> Lens:
    zoom, k1, k2 = changes.tolist()
    return replace(lens, focal=lens.focal * float(np.exp(zoom)), k1=lens.k1 + k1, k2=lens.k2 + k2)


def _turns(ties: Matches, rays: Array) -> tuple[Array, Array, float]:
    """Return the pairs of photos, the turn from the first to the second of each, and the usual miss."""
    pair_of = pair_numbers(ties)
    pairs = np.empty((pair_of.max() + 1, 2), int)
    pairs[pair_of] = ties.cameras
    products = summing(pair_of, len(pairs)) @ (rays[:, 1, :, None] * rays[:, 0, None]).reshape(-1, 9)
    turns = nearest_rotations(products.reshape(-1, 3, 3))
    misses = (turns[pair_of] @ rays[:, 0, :, None])[..., 0] - rays[:, 1]
    return pairs, turns, float(np.median(np.linalg.norm(misses, axis=1)))


def _averaged(pairs: Array, turns: Array, count: int) -> Array:
    """Return the attitudes that agree best with the turns, the first camera's being none."""
    design = design_of_pairs(pairs, np.stack([turns, np.broadcast_to(-np.eye(3), turns.shape)], axis=2), count)
    anchor, weights = sparse.eye_array(3 * count, 3), np.ones(len(pairs))
    for _ in range(5):
        matrix = design.T @ (design * weights.repeat(3)[:, None]) + anchor @ anchor.T
        inverses = nearest_rotations(factorise(matrix).solve(anchor.toarray()).reshape(count, 3, 3))
        weights = trust_in((design @ inverses.reshape(-1, 3)).reshape(-1, 9))
    return inverses.mT


def _levelled(attitudes: Array) -> Array:
    """A camera seldom rolls, so down is at right angles to all frames' rows. Forward faces away from the widest gap."""
    rows, mean_down = attitudes[:, :, 0], attitudes[:, :, 1].mean(axis=0)
    down = np.linalg.eigh(rows.T @ rows / len(rows) - 0.002 * np.outer(mean_down, mean_down))[1][:, 0]
    down *= np.sign(down @ mean_down)
    right = rows[0] - down * (down @ rows[0])
    attitudes = (
        np.array([right / np.linalg.norm(right), down, np.cross(right, down) / np.linalg.norm(right)]) @ attitudes
    )
    longitudes = np.sort(np.arctan2(attitudes[:, 0, 2], attitudes[:, 2, 2]))
    gaps = np.diff(longitudes, append=longitudes[0] + 2 * np.pi)
    return from_rotation_vectors(np.array([[0, np.pi - longitudes[gaps.argmax()] - gaps.max() / 2, 0]])) @ attitudes
