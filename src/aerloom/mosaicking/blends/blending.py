"""Runs a blend on each sector of a map, with so many views around it that its edge cannot show."""

from dataclasses import dataclass
from functools import partial

from aerloom.geometry.windows import Window, blocks_in
from aerloom.kept import Kept
from aerloom.mosaicking.blends.blend import Blend, Blender
from aerloom.mosaicking.seams.patchwork import Seams
from aerloom.mosaicking.sectors import Evened, Windows
from aerloom.runtime.workers import Workers

CONTEXT_CELLS = 80  # no blend at a cell depends on the ground farther away
LOOKED_AT_CELLS = 40  # around a view's own


@dataclass(frozen=True)
class KeptBlend:
    reach: Window
    blend: Kept[Blend]


def blend_sectors(evened: Evened, seams: Seams, blender: Blender, workers: Workers) -> dict[int, KeptBlend]:
    regions, jobs = Windows(seams.regions), []
    for own in regions.sectors():
        blended = regions.touching(regions.around(own).grown(CONTEXT_CELLS))
        seen = regions.around(blended).grown(LOOKED_AT_CELLS)
        near = Seams(blocks_in(seams.blocks, seen), {number: seams.regions[number] for number in blended})
        jobs.append((own, evened.only(regions.touching(seen)), near))
    parts = workers.share_large("Blending", partial(_blended, blender), jobs)
    return dict(sorted(entry for part in parts for entry in part.items()))


def _blended(blender: Blender, job: tuple[list[int], Evened, Seams], workers: Workers) -> dict[int, KeptBlend]:
    own, evened, seams = job
    blends = blender(evened.views(), evened.tones, seams, workers)
    return {number: KeptBlend(blends[number].reach, Kept(blends[number])) for number in own}
