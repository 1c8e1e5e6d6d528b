"""The pictorial half of a mosaic: which photo shows where, and in what tone."""

from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.grid import MapGrid
from aerloom.mosaicking.blending import Gain, blend_tones
from aerloom.mosaicking.captures import Batch
from aerloom.mosaicking.colour import even_tones
from aerloom.mosaicking.levels import Levels
from aerloom.mosaicking.photo_layer import PhotoLayer
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.seams import Seams, route_seams
from aerloom.mosaicking.survey import Survey
from aerloom.mosaicking.views import Lattice, project_views
from aerloom.runtime.workers import Workers


@dataclass(frozen=True)
class Composition:
    batch: Batch
    lattice: Lattice
    seams: Seams
    shown: dict[int, Placement]  # by their number in the seams
    gains: dict[int, Gain]
    levels: Levels

    @property
    def outlines(self) -> Array:
        return np.concatenate([placement.outline for placement in self.shown.values()])

    @property
    def finest_cell_m(self) -> float:
        return min([self.lattice.cell_m, *(at.relief.cell_m for at in self.shown.values() if at.relief)])

    def layers(self, grid: MapGrid) -> list[PhotoLayer]:
        owners, regions = self.seams.owners, self.seams.regions
        return [
            PhotoLayer(
                placement, number, owners, regions[number], self.gains[number], self.levels, self.lattice, grid
            )
            for number, placement in self.shown.items()
        ]


def compose(survey: Survey, workers: Workers) -> Composition:
    lattice, views = project_views(survey.placements, survey.batch.sensor, workers)
    flights = survey.telemetry.flights[[placement.index for placement in survey.placements]]
    tones = even_tones(views, flights, lattice, workers)
    seams = route_seams(views, tones, survey.ground.obstacles, lattice, workers)
    gains = blend_tones(views, tones, seams, workers)
    return Composition(
        survey.batch,
        lattice,
        seams,
        {number: survey.placements[number] for number in gains},
        gains,
        views[0].levels,
    )
