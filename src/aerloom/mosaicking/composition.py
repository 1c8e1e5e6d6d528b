"""The pictorial half of a mosaic: which photo shows where, and in what tone."""

from dataclasses import dataclass, replace

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grid import MapGrid
from aerloom.mosaicking.blends.blend import Blend, Blender
from aerloom.mosaicking.captures import Batch
from aerloom.mosaicking.colours.tone import Tone, through_line
from aerloom.mosaicking.levels import Levels
from aerloom.mosaicking.methods import COLOURS, SEAMS, Methods
from aerloom.mosaicking.photo_layer import PhotoLayer
from aerloom.mosaicking.placement import Placed
from aerloom.mosaicking.seams.patchwork import Patchwork, Seams
from aerloom.mosaicking.seams.wholes import keep_whole
from aerloom.mosaicking.solving import Solution
from aerloom.mosaicking.stitch import Stitch
from aerloom.mosaicking.views import Lattice, View, project_views
from aerloom.runtime.workers import Workers


@dataclass(frozen=True)
class Evened:
    lattice: Lattice
    views: list[View]
    tones: list[Tone]


@dataclass(frozen=True)
class Composition:
    batch: Batch
    lattice: Lattice
    seams: Seams
    shown: dict[int, Placed]  # by their number in the seams
    lines: list[Array | None]  # see `Tone`
    blends: dict[int, Blend]
    levels: Levels
    is_upright: bool  # whether the top of the plane is the top of the scene, as on a facade

    @property
    def outlines(self) -> Array:
        return np.concatenate([placement.outline for placement in self.shown.values()])

    @property
    def finest_cell_m(self) -> float:
        return min([self.lattice.cell_m, *(at.relief.cell_m for at in self.shown.values() if at.relief)])

    def layers(self, grid: MapGrid) -> list[PhotoLayer]:
        return [
            PhotoLayer(placement, self.lines[number], self.blends[number], self.levels, self.lattice, grid)
            for number, placement in self.shown.items()
        ]


def compose(solution: Solution, methods: Methods, workers: Workers) -> Composition:
    evened = even_out(solution, methods.colour, workers)
    return blend(solution, evened, route_seams(solution, evened, methods.seam, workers), methods.blender, workers)


def even_out(solution: Solution, colour: str, workers: Workers) -> Evened:
    lattice, views = project_views(solution.placements, solution.linked.batch.sensor, workers)
    flights = solution.linked.telemetry.flights[[placement.index for placement in solution.placements]]
    tones = COLOURS[colour](views, flights, lattice, workers)
    views = [
        replace(view, pixels=through_line(view.pixels, tone.line)) for view, tone in zip(views, tones, strict=True)
    ]
    return Evened(lattice, views, tones)


def route_seams(solution: Solution, evened: Evened, seam: str, workers: Workers) -> Seams:
    obstacles = np.rint(evened.lattice.to_cells(solution.obstacles)).astype(int)
    patchwork = Patchwork(evened.views, evened.tones, obstacles)
    SEAMS[seam](patchwork, workers)
    keep_whole(patchwork)
    return patchwork.seams()


def blend(solution: Solution, evened: Evened, seams: Seams, blender: Blender, workers: Workers) -> Composition:
    return Composition(
        solution.linked.batch,
        evened.lattice,
        seams,
        {number: solution.placements[number] for number in seams.shown},
        [tone.line for tone in evened.tones],
        blender(evened.views, evened.tones, seams, workers),
        evened.views[0].levels,
        isinstance(solution, Stitch),
    )
