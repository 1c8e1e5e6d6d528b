"""The pictorial half of a mosaic: which photo shows where, and in what tone."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grid import MapGrid
from aerloom.mosaicking.blends.blending import KeptBlend, blend_sectors
from aerloom.mosaicking.captures import Batch
from aerloom.mosaicking.levels import Levels
from aerloom.mosaicking.methods import COLOURS, SEAMS, Methods
from aerloom.mosaicking.photo_layer import PhotoLayer
from aerloom.mosaicking.placement import Placed
from aerloom.mosaicking.seams.patchwork import Seams
from aerloom.mosaicking.seams.routing import route
from aerloom.mosaicking.seams.wholes import keep_whole
from aerloom.mosaicking.sectors import Evened
from aerloom.mosaicking.solving import Solution
from aerloom.mosaicking.stitch import Stitch
from aerloom.mosaicking.views import Lattice, Projection, project_views
from aerloom.runtime.workers import Workers


@dataclass(frozen=True)
class Composition:
    batch: Batch
    lattice: Lattice
    seams: Seams
    shown: dict[int, Placed]  # by their number in the seams
    lines: list[Array | None]  # see `Tone`
    blends: dict[int, KeptBlend]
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
    projection, evened = even_out(solution, methods.colour, workers)
    seams = route_seams(solution, projection, evened, methods.seam, workers)
    return blend(solution, projection, evened, seams, methods, workers)


def even_out(solution: Solution, colour: str, workers: Workers) -> tuple[Projection, Evened]:
    projection = project_views(solution.placements, solution.linked.batch.sensor, workers)
    flights = solution.linked.telemetry.flights[[placement.index for placement in solution.placements]]
    return projection, Evened.of(projection, COLOURS[colour](projection, flights, workers))


def route_seams(solution: Solution, projection: Projection, evened: Evened, seam: str, workers: Workers) -> Seams:
    steps = [*SEAMS[seam], *[keep_whole] * bool(solution.placements[0].shot.look.regions)]
    return route(projection, evened, solution.obstacles, steps, workers)


def blend(
    solution: Solution, projection: Projection, evened: Evened, seams: Seams, methods: Methods, workers: Workers
) -> Composition:
    return Composition(
        solution.linked.batch,
        projection.lattice,
        seams,
        {number: solution.placements[number] for number in seams.shown},
        [tone.line for tone in evened.tones.values()],
        blend_sectors(evened, seams, methods.only("blend").blender, workers),
        projection.levels,
        isinstance(solution, Stitch),
    )
