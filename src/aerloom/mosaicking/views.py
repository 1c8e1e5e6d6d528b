"""The photos at low resolution on one lattice over the ground, where colours and seams are worked out.

The lattice belongs to the flight and not to the output, so seams lie the same at any resolution and in any CRS.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.cuts import touching
from aerloom.geometry.relief import hidden_depths
from aerloom.geometry.sampling import NodeLattice, sample
from aerloom.geometry.windows import Window
from aerloom.kept import Kept
from aerloom.mosaicking.levels import Levels
from aerloom.mosaicking.placement import Placed
from aerloom.mosaicking.semantics import PROTECT, REMOVE, SURROUNDINGS
from aerloom.runtime.workers import Workers

CELLS_PER_FOOTPRINT = 192
SAMPLED_PHOTOS = 50
OVERHANG_CELLS = 2  # a view reaches past its photo's edge, so that the map can end exactly at that edge
UNSEEN = np.inf
# Costs are in tangents of the viewing angle. These two outweigh any angle.
RANK_COST, EDGE_COST = 5.0, 100.0
REMOVED_COST, SURROUNDINGS_COST = 3.0, 1.5  # each more than any seam may give up
BLUR_COST, UNNOTICED_BLUR = 1.0, 0.1
HIDDEN_COST, HIDING_DEPTH = 1.0, 0.015  # the latter of the flying height


@dataclass(frozen=True)
class Lattice:
    """Columns run east and rows south, from the local frame's origin."""

    cell_m: float

    def to_cells(self, places: Array) -> Array:
        return places * [1, -1] / self.cell_m

    def to_places(self, cells: Array) -> Array:
        return cells * [1, -1] * self.cell_m


@dataclass(frozen=True)
class View:
    eye_cells: Array  # the column and row below the camera
    window: Window
    pixels: Array  # (rows, columns, bands), of the photo's type
    cost: Array  # how poorly the photo sees each cell, or UNSEEN
    levels: Levels
    hidden: Array | None  # the cells that something stands in front of
    protected: Array | None  # those that seams must not cross
    removed: Array | None  # those that another view is to show, if any can

    def look(self, window: Window) -> Array:
        return self.levels.of(self.pixels[window.within(self.window)])

    @property
    def inside(self) -> Array:
        """The cells that lie well inside the photo, and in its sight."""
        return self.cost < EDGE_COST if self.hidden is None else (self.cost < EDGE_COST) & ~self.hidden


@dataclass(frozen=True)
class Projection:
    """All photos' views."""

    lattice: Lattice
    levels: Levels
    placements: Sequence[Placed]
    windows: list[Window]
    views: list[Kept[View]]


def project_views(placements: Sequence[Placed], sensor: str, workers: Workers) -> Projection:
    lattice = Lattice(float(np.median([placement.footprint_m for placement in placements])) / CELLS_PER_FOOTPRINT)
    usual_gsd_m = float(np.median([placement.gsd_m for placement in placements]))
    levels = Levels.suiting(
        sensor, (at.shot.thumbnail for at in placements[:: len(placements) // SAMPLED_PHOTOS + 1])
    )
    project = partial(_project, lattice=lattice, usual_gsd_m=usual_gsd_m, levels=levels)
    windows, views = zip(*workers.share("Projecting", project, placements), strict=True)
    return Projection(lattice, levels, placements, list(windows), list(views))


def _project(placement: Placed, lattice: Lattice, usual_gsd_m: float, levels: Levels) -> tuple[Window, Kept[View]]:
    window = Window.around(lattice.to_cells(placement.outline)).grown(OVERHANG_CELLS + 2)
    # A surface without relief is no finer than every other cell.
    nodes = NodeLattice(window, 1 if placement.relief else 2)
    east, south = (axis * lattice.cell_m for axis in nodes.axes)
    x, y, margin, obliqueness = map(nodes.at_pixels, placement.look(east, -south))
    lens = placement.lens
    columns, rows = lens.to_pixels(x, y, placement.shot.thumbnail.shape)

    # Straight down shows the least lean, and the middle of the frame the least blur and vignetting.
    cost = 0.6 * obliqueness + 0.4 / lens.focal * np.sqrt(x * x + y * y)
    cost += 0.4 * float(np.log(placement.gsd_m / usual_gsd_m)) + RANK_COST * min(placement.rank, 15)
    cost += min(BLUR_COST * max(placement.blur - UNNOTICED_BLUR, 0), 1)
    margin_cells = margin * (placement.footprint_m / lattice.cell_m)
    cost += np.where(margin_cells < 1.5, EDGE_COST * (3 - margin_cells), 0.1 * np.maximum(6 - margin_cells, 0))
    hidden, eye_cells = None, lattice.to_cells(placement.eye[:2])
    if placement.relief:
        eye = np.append(eye_cells - [window.left, window.top], placement.eye[2])
        hidden = (
            hidden_depths(nodes.at_pixels(placement.heights(east, -south)), eye) > HIDING_DEPTH * placement.height_m
        )
        # Beside hidden ground the photos would be mixed, and what hides it would show through.
        cost += HIDDEN_COST * (hidden.astype(np.float32) + touching(hidden, 2))
    protected, removed = None, None
    if regions := placement.shot.regions:
        protected, removed, around = (regions.at(x, y, role) for role in (PROTECT, REMOVE, SURROUNDINGS))
        cost += REMOVED_COST * removed + SURROUNDINGS_COST * around
        hidden = around if hidden is None else hidden | around
    cost[margin_cells < -OVERHANG_CELLS] = UNSEEN
    pixels = sample(placement.shot.thumbnail, columns, rows)
    return window, Kept(View(eye_cells, window, pixels, cost, levels, hidden, protected, removed))
