"""Calibrates a camera from a video of the printed pad (after Zhang 2000, on edges instead of corners)."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares

from aerloom.arrays import Array
from aerloom.errors import AlignmentError, InputError
from aerloom.formats.video import VideoSource, is_live, open_video
from aerloom.geometry.lens import Lens, project_rays
from aerloom.geometry.rotations import from_rotation_vectors
from aerloom.landing.finders import SURE_SUPPORT
from aerloom.landing.fitting import Fit, fitted
from aerloom.landing.follower import Follower
from aerloom.landing.optics import calibration_record
from aerloom.landing.pads import SQUARE, Pad, PadName, pad_named
from aerloom.landing.view import View
from aerloom.reporting.records import Record, write_record
from aerloom.runtime.libraries import lean_libraries
from aerloom.runtime.outputs import require_no_input, require_writable, written_together
from aerloom.runtime.workers import Progress
from aerloom.tracking.toning import Toner

FEWEST_VIEWS, MOST_VIEWS, ROUNDS = 8, 36, 3
SMALLEST_SHARE = 0.2  # of the frame's shorter side
FREE = ("focal", "cx", "cy", "k1", "k2")
PRIOR_SPREADS = np.array([10, 0.1, 0.1, 1, 0.1])
MOST_FOCAL_ERROR, MOST_RMS_SHARE = 0.01, 1e-3  # the second is of the frame's longer side
LEAST_REACH = 0.6  # of the way to the frame's corners
EDGES_AS_ONE = 10  # neighbouring edges err together


@dataclass(frozen=True)
class Calibration:
    path: Path
    record: Record

    def summary(self) -> str:
        record = self.record
        return (
            f"Wrote {self.path}: {record['fov_deg']} degrees across {record['width']} x {record['height']}, with the "
            f"focal length good to {100 * record['focal_error']:.1f} %, from {record['views']} views."
        )


class _Shot(NamedTuple):
    view: View
    fit: Fit
    traits: Array  # where, how large and how tilted


def calibrate(
    video: VideoSource,
    output: str | os.PathLike[str],
    *,
    pad: PadName = "h",
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Calibration:
    """Write a camera's calibration, from a recording of a flat pad seen tilted, and in all parts of the picture.

    Raises:
        InputError: The video cannot be read.
        AlignmentError: It does not fix the lens; the message says what to film.
    """
    path, design = Path(output), pad_named(pad)
    if is_live(video):
        raise InputError("Calibration needs a recording; save half a minute from the camera first.")
    require_no_input([path], [Path(str(video)), Path(str(pad))])
    require_writable([path], overwrite)
    with lean_libraries():
        shots = _varied_shots(video, design, progress)
        lens, view = shots[0].view.lens, shots[0].view
        for _ in range(ROUNDS):  # a better lens finds more edges, above all in the corners
            lens, rms, focal_error = _adjusted(lens, shots)
            shots = [_refitted(shot, lens, design) for shot in shots]
    pixels = np.vstack([shot.fit.pixels for shot in shots])
    reach = np.hypot(*(2 * pixels - [view.width, view.height]).T).max() / np.hypot(view.width, view.height)
    if rms > MOST_RMS_SHARE:
        raise AlignmentError(
            "No lens fits these views; lay the pad flat, move slowly, and turn off zoom and stabilising."
        )
    if not focal_error < MOST_FOCAL_ERROR or reach < LEAST_REACH:
        advice = (
            "in the picture's corners too"
            if reach < LEAST_REACH
            else "tilted by 30 to 45 degrees, from several sides"
        )
        raise AlignmentError(f"These views do not fix the lens; film the pad {advice}.")
    side = max(view.width, view.height)
    along = np.eye(2)[int(view.height > view.width)]
    ends = lens.to_rays(np.outer([-0.5, 0.5], along)) @ along
    record = calibration_record(lens, view.width, view.height) | {
        "fov_deg": round(float(np.degrees(np.ptp(np.arctan(ends)))), 1),
        "focal_error": round(focal_error, 5),
        "rms_px": round(rms * side, 3),
        "views": len(shots),
    }
    with written_together([path]) as (draft,):
        write_record(draft, record)
    return Calibration(path, record)


def _varied_shots(video: VideoSource, pad: Pad, progress: Progress | None) -> list[_Shot]:
    follower, toner, shots, size = Follower(pad), Toner(), list[_Shot](), None
    with open_video(video) as source:
        for number, (pixels, time_s) in enumerate(source.frames):
            view = View(toner(pixels))
            if (size := size or pixels.shape[:2]) != pixels.shape[:2]:
                raise InputError(f"The frames of {source.name} are not all of one size.")
            if len(source.files) > 1:  # separate photos are no sequence
                follower = Follower(pad)
            fit = sight.fit if (sight := follower.step(view, time_s)) else None
            if fit and follower.look is pad.look and view.size_px(fit.homography) > SMALLEST_SHARE * min(size):
                middle, share = fit.homography[:2, 2], view.size_px(fit.homography) / view.focal_px
                tilt = np.linalg.solve(fit.homography[:2, :2].T, fit.homography[2, :2])
                shots.append(_Shot(view, fit, np.array([*middle, share / 2, *tilt / 2])))
            if len(shots) > MOST_VIEWS:  # of the two that are most alike, the worse one goes
                traits = np.array([shot.traits for shot in shots])
                apart = np.linalg.norm(traits[:, None] - traits, axis=2) + np.diag(np.full(len(shots), np.inf))
                del shots[min(divmod(int(apart.argmin()), len(shots)), key=lambda index: shots[index].fit.support)]
            if progress:
                progress("Following the pad", number + 1, source.count or 0)
    if len(shots) < FEWEST_VIEWS:
        raise AlignmentError(
            f"The pad {pad.name} is large and sharp in only {len(shots)} frames; film one that `aerloom pad` printed, "
            "from so near that it fills half of the picture's height."
        )
    return shots


def _refitted(shot: _Shot, lens: Lens, pad: Pad) -> _Shot:
    view = View(shot.view.frame.pixels, lens)
    guess = cv2.findHomography(shot.fit.places, view.to_rays(shot.fit.pixels))[0]
    fit = None if guess is None else fitted(view, pad.look, guess)
    return shot._replace(view=view, fit=fit) if fit and fit.support > min(SURE_SUPPORT, shot.fit.support) else shot


def _adjusted(lens: Lens, shots: list[_Shot]) -> tuple[Lens, float, float]:
    """Return the lens, the edges' miss in sides of the frame, and the focal length's relative error."""
    view, fits = shots[0].view, [shot.fit for shot in shots]
    side, owners = max(view.width, view.height), np.repeat(np.arange(len(fits)), [len(fit.places) for fit in fits])
    places, normals = np.vstack([fit.places for fit in fits]), np.vstack([fit.normals for fit in fits])
    seen = np.vstack([fit.pixels for fit in fits]) - [(view.width - 1) / 2, (view.height - 1) / 2]

    def lens_of(values: Array) -> Lens:
        return replace(lens, **dict(zip(FREE, values.tolist(), strict=False)))

    def misses(values: Array) -> Array:
        # A seventh number for each view takes up how far blur and glare spread the light side.
        poses = values[len(FREE) :].reshape(-1, 7)
        x, y, z = (
            np.einsum("nij,nj->ni", from_rotation_vectors(poses[:, :3])[owners, :, :2], places) + poses[owners, 3:6]
        ).T
        pixels = np.column_stack(project_rays(lens_of(values).terms, x / z, y / z)) * side
        return np.append(np.vecdot(pixels - seen, normals) + poses[owners, 6], values[: len(FREE)] / PRIOR_SPREADS)

    def slopes(values: Array) -> Array:
        """No edge belongs to two views, so one step moves the same number of every view."""
        table, here, rows = np.zeros((len(owners) + len(FREE), len(values))), misses(values), np.arange(len(owners))
        for column in range(len(FREE) + 7):
            step = np.zeros(len(values))
            step[column :: len(values) if column < len(FREE) else 7] = 1e-6
            change = (misses(values + step) - here) / 1e-6
            if column < len(FREE):
                table[:, column] = change
            else:
                table[rows, column + 7 * owners] = change[rows]
        return table

    start = np.concatenate([[getattr(lens, name) for name in FREE], *(_pose(fit.homography) for fit in fits)])
    result = least_squares(
        misses, start, slopes, loss="soft_l1", f_scale=0.5, x_scale="jac", max_nfev=25, ftol=1e-4
    )
    rms = float(np.sqrt(np.mean(result.fun**2)))
    variance = np.linalg.inv(result.jac.T @ result.jac + 1e-9 * np.eye(len(start)))[0, 0] * EDGES_AS_ONE
    return lens_of(result.x), rms / side, float(rms * np.sqrt(abs(variance)) / abs(result.x[0]))


def _pose(homography: Array) -> Array:
    corners, points = (
        np.column_stack([SQUARE / 2, np.zeros(4)]),
        np.column_stack([SQUARE / 2, np.ones(4)]) @ homography.T,
    )
    _, turn, place = cv2.solvePnP(
        corners, points[:, :2] / points[:, 2:], np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP
    )
    return np.concatenate([turn.ravel(), place.ravel(), [0]])
