"""Measures the edges of a simulated flight's roofs in its map."""

from pathlib import Path

import numpy as np
import rasterio

from aerloom.arrays import Array
from aerloom.geometry.peaks import vertex
from aerloom.geometry.sampling import sample
from aerloom.reporting.records import Record
from aerloom.simulation.accuracy import pixels_of, well_seen

REACH_PX = 16
BRIGHTNESS_WEIGHT, CLEAR_DIFFERENCE = 0.25, 0.18
STRETCH_PX = 6  # of an edge that give one measurement


def measure_roofs(map_path: Path, truth: Record) -> Record:
    """Find where each roof's own colour ends, and fit a line to each of its edges.

    `corner_px` is the distance of the lines' crossings from the true corners, and `straight_px` an edge's RMS
    distance from its line; each as the median, the 90th percentile and the worst.
    """
    corner_errors, crookedness = [], []
    with rasterio.open(map_path) as raster:
        picture = np.moveaxis(raster.read(), 0, 2).astype(np.float32)
        roofs = [np.array(roof) for roof in truth["roofs"]]
        for corners in (pixels_of(raster, truth, roof[:, :2]) for roof in roofs if well_seen(roof, truth).all()):
            lines = [
                _edge(picture, a, b, corners.mean()) for a, b in zip(corners, np.roll(corners, -1), strict=True)
            ]
            crookedness += [line[2] for line in lines]
            for corner, (start, way, _), (other, across, _) in zip(
                corners, lines, np.roll(lines, 1, 0), strict=True
            ):
                crossing = (
                    start + way * ((other - start) * across.conjugate()).imag / (way * across.conjugate()).imag
                )
                corner_errors.append(abs(crossing - corner))
    return {
        "roofs": len(corner_errors) // 4,
        "corner_px": np.percentile(corner_errors, [50, 90, 100]).round(2).tolist(),
        "straight_px": np.percentile(crookedness, [50, 90, 100]).round(2).tolist(),
    }


def _edge(picture: Array, start: complex, end: complex, middle: complex) -> tuple[complex, complex, float]:
    """Return a point of the edge as the picture has it, its direction, and how crooked it is."""
    way = (end - start) / abs(end - start)
    outwards = 1j * way * np.sign(((start - middle) / (1j * way)).real)
    along = np.arange(STRETCH_PX, abs(end - start) - STRETCH_PX)
    along = along[: len(along) // STRETCH_PX * STRETCH_PX]
    places = start + along[:, None] * way + np.arange(-REACH_PX, REACH_PX + 1) * outwards
    profiles = sample(picture, places.real, places.imag).reshape(-1, STRETCH_PX, places.shape[1], 3).mean(axis=1)
    # Hue tells a roof from a wall of its own brightness, and the roof's grain hardly changes it.
    logs = np.log(profiles + 4)
    logs -= (1 - BRIGHTNESS_WEIGHT) * logs.mean(axis=2, keepdims=True)
    unlike = np.linalg.norm(logs - np.median(logs[:, :4], axis=(0, 1)), axis=2)
    # The roof ends where the picture stops looking like it, though a wall's foot may make a larger step.
    foreign = np.minimum(unlike / CLEAR_DIFFERENCE, 1) ** 2 - 0.5
    rough = foreign.cumsum(axis=1)[:, : REACH_PX + 8].argmin(axis=1)
    steps = unlike[:, 2:] - unlike[:, :-2]
    is_near = np.abs(np.arange(1, steps.shape[1] - 1) - rough[:, None] - 0.5) < 2.5
    each, first = np.arange(len(steps)), np.where(is_near, steps[:, 1:-1], -np.inf).argmax(axis=1) + 1
    offsets = first + vertex(*(steps[each, first + side] for side in (-1, 0, 1))).clip(-1, 1) + 1 - REACH_PX
    at = along.reshape(-1, STRETCH_PX).mean(axis=1)
    slope, offset = np.polyfit(at, offsets, 1)
    return start + offset * outwards, way + slope * outwards, float(np.std(offsets - slope * at))
