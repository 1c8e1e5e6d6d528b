"""Runs the mosaic's stages for one combination after another, and repeats none that two of them share."""

import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import AerloomError
from aerloom.geometry.grid import MapGrid
from aerloom.mosaicking.composition import Composition, blend, even_out, route_seams
from aerloom.mosaicking.linked import Linked, link, link_for_warp, see
from aerloom.mosaicking.methods import LEARNED, SURFACE, Methods
from aerloom.mosaicking.neighbours import Pair
from aerloom.mosaicking.products import Sheet
from aerloom.mosaicking.request import Request
from aerloom.mosaicking.resolution import choose_grid, require_room
from aerloom.mosaicking.seams.borders import border_lengths
from aerloom.mosaicking.sectors import Evened
from aerloom.mosaicking.solving import Solution
from aerloom.mosaicking.stitch import stitch_photos
from aerloom.mosaicking.survey import survey_flight
from aerloom.mosaicking.telemetry import read_telemetry
from aerloom.mosaicking.ties import held_out, ties_of, without
from aerloom.mosaicking.tracks import Matches
from aerloom.mosaicking.verdict import no_match
from aerloom.mosaicking.views import Projection, View
from aerloom.runtime.workers import Workers


@dataclass(frozen=True)
class Trial:
    solution: Solution
    held: Matches  # the same for all warps of one matching
    correct_match_rate: float
    projection: Projection
    evened: Evened
    composition: Composition
    grid: MapGrid
    preview: tuple[Array, Array]
    seconds: float  # as if it had shared no stage
    cpu_seconds: float

    @cached_property
    def views(self) -> Mapping[int, View]:
        return self.evened.views()

    @property
    def borders(self) -> list[Pair]:
        return list(border_lengths(dict(enumerate(self.projection.windows)), self.composition.seams.owners))


class Stages:
    """Keeps each stage's last product."""

    def __init__(self, request: Request, workers: Workers) -> None:
        self._request, self._workers = request, workers
        self._kept: dict[str, tuple[Hashable, Any, Array]] = {}

    def run(self, methods: Methods, path: Path) -> Trial:
        """Write the map to `path`."""
        request, workers, up_to, main = self._request, self._workers, methods.up_to, self._request.maps[0]
        methods.require_installed()
        methods.require_fit_for(main.batch.sensor)
        seen = self.once("keypoints", up_to("features"), lambda: see(main.batch, request.intake, methods, workers))
        telemetry = read_telemetry([shot.photo for shot in seen.shots], request.references.frame)
        matching = "links"
        linked = self.once(matching, up_to("estimator"), lambda: link(seen, telemetry, methods, workers))
        held, rate = self.once("held out", up_to("estimator"), lambda: _held_out(linked))
        if methods.warp != SURFACE and (telemetry.has_fix.any() or methods.warp == LEARNED):
            matching, key = "links for a warp", (up_to("estimator"), methods.warp == LEARNED)
            linked = self.once(matching, key, lambda: link_for_warp(seen, telemetry, methods, workers))
        solution = self.once("places", up_to("warp"), lambda: _solved(linked, held, methods.warp, workers))
        projection, evened = self.once(
            "colours", up_to("colour"), lambda: even_out(solution, methods.colour, workers)
        )
        seams = self.once(
            "seams", up_to("seam"), lambda: route_seams(solution, projection, evened, methods.seam, workers)
        )
        composition = self.once(
            "blends", up_to("blend"), lambda: blend(solution, projection, evened, seams, methods, workers)
        )
        frame = request.references.frame if methods.warp == SURFACE else None
        grid = choose_grid([composition], frame, None, None, None, None)
        require_room(path.parent, path.parent, grid, main.codec, composition)
        sheet = Sheet(grid, frame, None, workers)
        preview = self.once(
            "map", up_to("blend"), lambda: sheet.write_map(path, main.batch, composition, main.codec)
        ).preview
        assert preview
        used = ("keypoints", matching, "places", "colours", "seams", "blends", "map")
        return Trial(
            solution,
            held,
            rate,
            projection,
            evened,
            composition,
            grid,
            preview,
            *np.sum([self._kept[stage][2] for stage in used], axis=0).tolist(),
        )

    def once[Product](self, stage: str, key: Hashable, make: Callable[[], Product]) -> Product:
        if stage not in self._kept or self._kept[stage][0] != key:
            started = _clocks()
            try:
                product: Product | AerloomError = make()
            except AerloomError as error:
                product = error
            self._kept[stage] = key, product, _clocks() - started
        if isinstance(kept := self._kept[stage][1], AerloomError):
            raise kept
        return kept


def _clocks() -> Array:
    return np.array([time.perf_counter(), time.process_time()])


def _held_out(linked: Linked) -> tuple[Matches, float]:
    """Also return the share of the linked pairs' matches that are ties."""
    if not (links := linked.layout.links or linked.layout.dropped):
        raise no_match(len(linked.shots))
    ties = ties_of(links, len(linked.shots))
    return held_out(ties), len(ties.keys) / sum(link.count for link in links)


def _solved(linked: Linked, held: Matches, warp: str, workers: Workers) -> Solution:
    if warp != SURFACE:
        return stitch_photos(linked, warp, held, None, workers)
    layout = replace(linked.layout, links=without(held, linked.layout.links, len(linked.shots)))
    return survey_flight(replace(linked, layout=layout), None, True, False, workers)
