"""The report's layers, in the map's pixels."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.bundle import AT_ONCE
from aerloom.geometry.grid import MapGrid
from aerloom.geometry.windows import Window
from aerloom.mosaicking.composition import Composition
from aerloom.mosaicking.solving import Solution
from aerloom.reporting.pages import palette_url

RASTER_SIDE_PX = 1200
TIE_POINT_REACH = 1 / 8  # footprints
OVERLAP_LEGEND = {"1": "#d7301f", "2": "#fc8d59", "3": "#fee08b", "4": "#a6d96a", "5 or more": "#1a9850"}
WEAK_LEGEND = {"Seen by one photo": "#ffb000", "No tie point nearby": "#00b8ff", "Placed from GPS alone": "#ff2d95"}


@dataclass(frozen=True)
class Shape:
    name: str
    path: str  # SVG path data
    matched: bool
    camera: tuple[float, float]


@dataclass(frozen=True)
class Overlays:
    footprints: list[Shape]
    regions: list[Shape]
    overlap: str  # pictures as data URLs
    weak_spots: str
    overlap_legend: dict[str, str]
    weak_legend: dict[str, str]


def draw_overlays(solution: Solution, composition: Composition, grid: MapGrid, names: dict[Path, str]) -> Overlays:
    zoom = RASTER_SIDE_PX / max(grid.width, grid.height)
    raster = Window(0, 0, max(round(grid.width * zoom), 1), max(round(grid.height * zoom), 1))
    seen_by, guessed = np.zeros(raster.shape, np.int32), np.zeros(raster.shape, np.uint8)
    footprints, regions = [], []
    for number, placement in enumerate(solution.placements):
        if not placement.matched and number not in composition.shown:
            continue
        name = names[placement.shot.photo.path]
        (x, y), *_ = (grid.from_local(placement.eye[None, :2]) + 0.5).round(1).tolist()
        outline = grid.from_local(placement.outline) + 0.5
        footprints.append(Shape(name, svg_path([outline]), placement.matched, (x, y)))
        if part := Window.around(outline * zoom) & raster:
            corners = np.rint(outline * zoom - [part.left + 0.5, part.top + 0.5]).astype(np.int32)
            seen_by[part.within(raster)] += cv2.fillPoly(np.zeros(part.shape, np.uint8), [corners], [1]) > 0
        if number in composition.shown:
            rings = [grid.from_local(ring) + 0.5 for ring in _rings(composition, number)]
            regions.append(Shape(name, svg_path(rings), placement.matched, (x, y)))
            if not placement.matched:
                cv2.fillPoly(guessed, [np.rint(ring * zoom - 0.5).astype(np.int32) for ring in rings], [1])

    untied = np.ones(raster.shape, np.uint8)
    for some in np.array_split(places := solution.tie_places, len(places) // AT_ONCE + 1):
        columns, rows = (grid.from_local(some) * zoom).astype(int).T
        untied[rows.clip(0, raster.bottom - 1), columns.clip(0, raster.right - 1)] = 0
    reach_px = (
        TIE_POINT_REACH * np.median([placement.footprint_m for placement in solution.placements]) * zoom / grid.step
    )
    far_from_ties = cv2.distanceTransform(untied, cv2.DIST_L2, 5) > max(reach_px, 2)
    weak = np.select([guessed > 0, seen_by == 1, far_from_ties & (seen_by > 1)], [3, 1, 2])
    overlap = palette_url(np.minimum(seen_by, len(OVERLAP_LEGEND)), list(OVERLAP_LEGEND.values()))
    return Overlays(
        footprints, regions, overlap, palette_url(weak, list(WEAK_LEGEND.values())), OVERLAP_LEGEND, WEAK_LEGEND
    )


def _rings(composition: Composition, number: int) -> list[Array]:
    """Return the borders of the ground that one photo shows, in the local frame."""
    window = composition.seams.regions[number].grown(1)
    # Contours run through the centres of the outermost cells. With the cells' corners as the raster,
    # two neighbours trace one and the same line.
    corners = cv2.dilate((composition.seams.owners[window] == number).view(np.uint8), np.ones((2, 2), np.uint8))
    contours = cv2.findContours(corners, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [
        composition.lattice.to_places(contour[:, 0] + [window.left - 0.5, window.top - 0.5]) for contour in contours
    ]


def svg_path(rings: list[Array], digits: int = 0) -> str:
    return "".join(f"M{' '.join(f'{value:.{digits}f}' for value in ring.ravel().tolist())}Z" for ring in rings)
