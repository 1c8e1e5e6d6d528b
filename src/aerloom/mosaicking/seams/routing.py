"""Takes the steps of a seam method through a map's sectors.

Each sector finds the seams as its neighbours left them, so no join can show. Those that are apart work at once.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from aerloom.arrays import Array
from aerloom.geometry.windows import Canvas, Window
from aerloom.mosaicking.seams.patchwork import NOBODY, Patchwork, Seams, State
from aerloom.mosaicking.sectors import Evened, Windows
from aerloom.mosaicking.views import Projection
from aerloom.runtime.workers import Workers

TILE_CELLS = 4 * Canvas.BLOCK
REACH_CELLS = 32  # how far past its own views' windows a sector may change a cell

Step = Callable[[Patchwork, Workers], None]


def route(
    projection: Projection, evened: Evened, obstacles: Array, steps: Sequence[Step], workers: Workers
) -> Seams:
    """`obstacles` are the (k, 2) places of things that stand up."""
    windows, state = Windows(dict(enumerate(projection.windows))), State()
    cells = np.rint(projection.lattice.to_cells(obstacles)).astype(int)
    keys = sorted({key for window in projection.windows for key in window.in_blocks(TILE_CELLS).cells()})
    tiles = [
        (tile, evened.only(windows.touching(tile)), cells[(cells // TILE_CELLS == key).all(axis=1)])
        for key in keys
        for tile in [Window.of_block(*key, TILE_CELLS)]
    ]
    for changes in workers.share_large("Choosing views", _started, tiles):
        state.update(changes)

    sectors = [(own, windows.around(own).grown(REACH_CELLS)) for own in windows.sectors()]
    turns, done = _turns([reach for _, reach in sectors]), 0
    # A single sector shows the progress of its own stages.
    inner = workers if len(sectors) == 1 else workers.quiet()
    for step in steps:
        for turn in turns:
            jobs = [
                (evened.only(windows.touching(reach)), own, state.within(reach))
                for own, reach in map(sectors.__getitem__, turn)
            ]
            for changes in inner.share_large("Routing seams", partial(_stepped, step), jobs):
                state.update(changes)
                if inner is not workers:
                    workers.progress("Routing seams", done := done + 1, len(steps) * len(sectors))
    owners = Canvas(NOBODY, np.int32, kept=state.owners)
    regions = (window.where(owners[window] == number) for number, window in enumerate(projection.windows))
    return Seams(state.owners, {number: region for number, region in enumerate(regions) if region})


def _turns(reaches: list[Window]) -> list[list[int]]:
    """Group the sectors so that no two of a group reach the same block."""
    turns: list[list[int]] = []
    taken: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for number, reach in enumerate(reaches):
        blocks = set(reach.in_blocks(Canvas.BLOCK).cells())
        if (turn := next(turn for turn in range(len(turns) + 1) if taken[turn].isdisjoint(blocks))) == len(turns):
            turns.append([])
        turns[turn].append(number)
        taken[turn] |= blocks
    return turns


def _started(job: tuple[Window, Evened, Array], _: Workers) -> State:
    patchwork = Patchwork(job[1], [], State())
    patchwork.start(job[0], job[2])
    return patchwork.changes()


def _stepped(step: Step, job: tuple[Evened, list[int], State], workers: Workers) -> State:
    step(patchwork := Patchwork(*job), workers)
    return patchwork.changes()
