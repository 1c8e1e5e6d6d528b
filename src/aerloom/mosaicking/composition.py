"""The pictorial half of a mosaic: which photo shows where, and in what tone."""

from dataclasses import dataclass

from aerloom.geometry.grid import MapGrid
from aerloom.mosaicking.blending import Gain, blend_tones
from aerloom.mosaicking.colour import even_tones
from aerloom.mosaicking.photo_layer import PhotoLayer
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.seams import Seams, route_seams
from aerloom.mosaicking.survey import Survey
from aerloom.mosaicking.views import Lattice, project_views
from aerloom.runtime.workers import Workers


@dataclass(frozen=True)
class Composition:
    lattice: Lattice
    seams: Seams
    shown: dict[int, Placement]  # by their number in the seams
    gains: dict[int, Gain]

    def layers(self, grid: MapGrid) -> list[PhotoLayer]:
        owners, regions = self.seams.owners, self.seams.regions
        return [
            PhotoLayer(placement, number, owners, regions[number], self.gains[number], self.lattice, grid)
            for number, placement in self.shown.items()
        ]


def compose(survey: Survey, workers: Workers) -> Composition:
    lattice, views = project_views(survey.placements, workers)
    flights = survey.telemetry.flights[[placement.index for placement in survey.placements]]
    tones = even_tones(views, flights, lattice, workers)
    seams = route_seams(views, tones, survey.ground.obstacles, lattice, workers)
    gains = blend_tones(views, tones, seams, workers)
    return Composition(lattice, seams, {number: survey.placements[number] for number in gains}, gains)
