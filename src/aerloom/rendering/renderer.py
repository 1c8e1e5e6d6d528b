"""Renders layers to a Cloud-Optimized GeoTIFF, a square panel at a time, so that its size costs no memory."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.cog import TILE_PX, level_shapes, write_cog
from aerloom.formats.tiff import Tags
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.windows import Window
from aerloom.rendering.layers import Layer
from aerloom.rendering.sweep import Job, Style, paint_panel, shrink_panels
from aerloom.rendering.tiles import Clip, Key, add_up
from aerloom.runtime.store import Store
from aerloom.runtime.workers import Workers

LARGEST_AREA_PX = 12 * TILE_PX  # a layer with a longer side is painted in parts
PREVIEW_SIDE_PX = 3600
# A layer on a panel's edge is read twice, so panels are as large as memory and resuming allow.
WIDEST_PANEL_LEVEL, MOST_PANEL_LAYERS = 6, 1000


@dataclass(frozen=True)
class Target:
    path: Path
    shape: tuple[int, int]
    tags: Tags
    codec: TileCodec


@dataclass(frozen=True)
class Rendered:
    valid_pixels: int
    preview: tuple[Array, Array] | None  # the whole raster shrunk, and its mask; if asked for, and any is valid


def render(
    layers: Sequence[Layer],
    target: Target,
    node_px: int,
    workers: Workers,
    preview: Sequence[int] = (),
    clip: Clip | None = None,
) -> Rendered:
    """Warps are evaluated every `node_px` pixels, a power of two. `preview` lists the bands of a small copy.

    If the workers have a store, the layers are shared work.
    """
    shapes = level_shapes(target.shape)
    preview_level = next(level for level, shape in enumerate(shapes) if max(shape) <= PREVIEW_SIDE_PX)
    style = Style(target.codec, node_px, clip, tuple(preview), preview_level)
    jobs = _in_sweep_order(layers, Window(0, 0, *target.shape[::-1]))
    level, panels = _panels(jobs, min(len(shapes) - 1, WIDEST_PANEL_LEVEL), workers)
    with ExitStack() as stack:
        if store := workers.store:
            parts = list(workers.share_large("Rendering", partial(paint_panel, style, level), panels))
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=target.path.parent, prefix=".aerloom-"))
            stack.callback((store := Store(Path(folder))).flush)
            workers = replace(workers, store=store)
            parts = [paint_panel(style, level, panel, workers) for panel in panels]
        parts.append(workers.keep("Overviews", shrink_panels, style, range(level + 1, len(shapes)), parts, workers))
        tiles = {place: tile for part in parts for place, tile in part.tiles.items()}
        write_cog(target.path, target.shape, target.tags, target.codec, tiles)
        pieces = [piece.get() for part in parts for piece in part.preview]
    valid_pixels, whole = sum(part.valid_pixels for part in parts), Window(0, 0, *shapes[preview_level][::-1])
    if not pieces:
        return Rendered(valid_pixels, None)
    padded = add_up(whole.in_blocks(TILE_PX).scaled(TILE_PX), pieces)
    part = whole.within(padded.window)
    return Rendered(valid_pixels, (padded.pixels[part], padded.valid[part]))


def _in_sweep_order(layers: Sequence[Layer], whole: Window) -> list[Job]:
    jobs = []
    for layer in layers:
        area = layer.window & whole
        if max(area.shape) <= LARGEST_AREA_PX:
            jobs.append((layer, area))
        else:
            blocks = area.in_blocks(LARGEST_AREA_PX).cells()
            jobs += [(layer, area & Window.of_block(*block, LARGEST_AREA_PX)) for block in blocks]
    # Sweeping along the long side keeps the front of unfinished tiles short.
    axis = 1 - int(np.argmax(whole.shape))
    return sorted((job for job in jobs if job[1]), key=lambda job: job[1].corners[:, axis].mean())


def _panels(jobs: list[Job], level: int, workers: Workers) -> tuple[int, list[tuple[Key, list[Job]]]]:
    """Return the level at which a panel is one tile, and the jobs of each. The raster is the same for any."""
    most = min(MOST_PANEL_LAYERS, len(jobs) / workers.cluster.count) if workers.cluster else MOST_PANEL_LAYERS
    usual_side = np.median([max(area.shape) for _, area in jobs] or [0])
    while True:
        panels = defaultdict(list)
        for job in jobs:
            for key in job[1].in_blocks(TILE_PX << level).cells():
                panels[key].append(job)
        if not level or max(map(len, panels.values()), default=0) <= most or TILE_PX << level < 4 * usual_side:
            return level, sorted(panels.items(), key=lambda panel: panel[0])
        level -= 1
