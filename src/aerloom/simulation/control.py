"""Surveys some of a simulated flight's targets as control points."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.geometry.camera import Camera
from aerloom.geometry.earth import LocalFrame

SURVEY_ERROR_M, CLICK_ERROR_PX = 0.01, 0.3
MOST_MARKS = 5


def frames_of(targets: Array, cameras: Sequence[Camera]) -> Array:
    """Return (cameras, targets, 2): where each target lies in each frame, or NaN if not well inside it."""
    seen = np.array([np.column_stack(camera.to_frame(*targets.T)) for camera in cameras])
    lens = cameras[0].lens
    return np.where(
        (np.abs(seen) < 0.9 * np.array([lens.half_width, lens.half_height])).all(axis=2, keepdims=True),
        seen,
        np.nan,
    )


def control_list(
    targets: Array,
    cameras: dict[Path, Camera],
    size: Array,
    frame: LocalFrame,
    altitude_m: float,
    count: int,
    random: np.random.Generator,
) -> Iterator[str]:
    """Yield the lines of a gcp_list.txt: `count` points far apart, and as many checkpoints between them."""
    seen = frames_of(targets, list(cameras.values()))
    usable = np.flatnonzero(np.isfinite(seen[..., 0]).sum(axis=0) >= 3)
    if len(usable) < count:
        raise InputError(
            f"--control-points {count} is more than the {len(usable)} targets that the photos see well."
        )
    distances = np.hypot(*(targets[usable, :2] - targets[usable, :2].mean(axis=0)).T)
    yield "EPSG:4326"
    for number in range(min(2 * count, len(usable))):
        target = usable[distances.argmax()]
        distances = np.minimum(
            distances if number else np.inf, np.hypot(*(targets[usable, :2] - targets[target, :2]).T)
        )
        place = targets[target] + random.normal(0, SURVEY_ERROR_M, 3)
        (longitude, latitude), label = (
            frame.to_degrees(place[None, :2])[0],
            f"{'gcp' if number < count else 'CHK'}-{number + 1}",
        )
        for camera in np.argsort(np.hypot(*seen[:, target].T))[:MOST_MARKS]:
            column, row = seen[camera, target] * size.max() + (size - 1) / 2 + random.normal(0, CLICK_ERROR_PX, 2)
            if np.isfinite(column):
                name = list(cameras)[camera].name
                surveyed = f"{longitude:.9f} {latitude:.9f} {altitude_m + place[2]:.3f}"
                yield f"{surveyed} {column:.2f} {row:.2f} {name} {label}"
