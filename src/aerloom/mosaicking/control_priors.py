"""The control points' part in the adjustment, and their errors after it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from aerloom.arrays import Array
from aerloom.geometry.bundle import Bundle, Sightings, errors_of
from aerloom.geometry.graphs import summing
from aerloom.geometry.schur import LENS, POSE, slopes_of
from aerloom.mosaicking.control import Hold, intersect

UNKNOWN_HEIGHT = 0.03  # of the flying height: how well the ground around a point gives its own


def control_rows(hold: Hold, bundle: Bundle) -> tuple[Array, sparse.csr_array, sparse.csr_array]:
    """Return the residuals at the points' likeliest places, and their slopes by poses and lenses, and by those."""
    kept = hold.used[hold.sightings.points]
    marks = Sightings(
        hold.sightings.cameras[kept],
        (np.cumsum(hold.used) - 1)[hold.sightings.points[kept]],
        hold.sightings.seen[kept],
    )
    places, surveyed = hold.starts[hold.used], hold.control.places[hold.used]
    flying_m = np.median(bundle.positions[:, 2]) - np.median(bundle.points[:, 2])
    sigmas = np.where(np.isfinite(surveyed), np.repeat(hold.sigmas_m, [2, 1]), UNKNOWN_HEIGHT * flying_m)
    surveyed = np.where(np.isfinite(surveyed), surveyed, places)
    weights, per_point = np.full(len(marks.points), 1 / hold.mark_sigma), summing(marks.points, len(places))
    for step in range(3):
        rows, by_point = slopes_of(replace(bundle, points=places), marks, weights)
        if step < 2:
            stiffness = (per_point @ (by_point.mT @ by_point).reshape(-1, 9)).reshape(-1, 3, 3)
            pull = per_point @ (by_point.mT @ rows[..., -1:])[..., 0] + (places - surveyed) / sigmas**2
            places = places - np.linalg.solve(stiffness + np.eye(3) / sigmas[:, None] ** 2, pull[..., None])[..., 0]

    def spread(blocks: Array, columns: Array, count: int) -> sparse.bsr_array:
        shape = 2 * len(blocks), blocks.shape[2] * count
        return sparse.bsr_array((np.ascontiguousarray(blocks), columns, np.arange(len(blocks) + 1)), shape)

    by_cameras = sparse.hstack([
        spread(rows[..., :POSE], marks.cameras, len(bundle.positions)),
        spread(rows[..., POSE : POSE + LENS], bundle.lens_of[marks.cameras], len(bundle.lenses)),
    ], "csr")  # fmt: skip
    by_cameras.resize(by_cameras.shape[0] + places.size, by_cameras.shape[1])
    by_places = sparse.vstack(
        [spread(by_point, marks.points, len(places)), sparse.diags_array(1 / sigmas.ravel())], "csr"
    )
    return np.concatenate([rows[..., -1].ravel(), ((places - surveyed) / sigmas).ravel()]), by_cameras, by_places


def measure_points(hold: Hold, bundle: Bundle) -> tuple[Array, Array]:
    """Return where the adjusted photos put each point (NaN without a mark), and each mark's error in the frame."""
    places = hold.starts.copy()
    for number in np.unique(hold.sightings.points):
        places[number] = intersect(
            bundle, hold.sightings, np.flatnonzero(hold.sightings.points == number), places[number]
        )
    return places, errors_of(replace(bundle, points=places), hold.sightings)
