"""Renders layers to a tiled raster with overviews, holding only the tiles that are still being painted.

The layers are painted in one sweep, each source being read once. A tile is compressed and forgotten as soon as
the last layer that can touch it is done, and an overview's tile as soon as its four children are.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aerloom.arrays import Array
from aerloom.formats.cog import TILE_PX, CogWriter
from aerloom.geometry.windows import Window
from aerloom.rendering.layers import Layer
from aerloom.rendering.painting import Piece, paint
from aerloom.rendering.tiles import Clip, Key, Tile, add_up, finish_tile
from aerloom.runtime.workers import Workers

LARGEST_AREA_PX = 12 * TILE_PX  # a layer with a longer side is painted in parts
PREVIEW_SIDE_PX = 3600

Delivery = tuple[Iterable[Key], list[Piece]]  # the tiles that were waiting for it, and what they get


@dataclass(frozen=True)
class Rendered:
    valid_pixels: int
    preview: tuple[Array, Array] | None  # the whole raster shrunk, and its mask; if asked for, and any is valid


def render(
    layers: Sequence[Layer],
    writer: CogWriter,
    node_px: int,
    workers: Workers,
    preview: Sequence[int] = (),
    clip: Clip | None = None,
) -> Rendered:
    """Paint the layers into the writer. Warps are evaluated every `node_px` pixels, a power of two.

    `preview` lists the bands of which a small copy is wanted.
    """
    jobs = _in_sweep_order(layers, Window(0, 0, *writer.shapes[0][::-1]))
    painted = workers.stream(lambda job: paint(*job, node_px, writer.codec), jobs)
    touched = [list(area.in_blocks(TILE_PX).cells()) for _, area in jobs]
    deliveries: Iterable[Delivery] = zip(touched, workers.counted("Rendering", painted, len(jobs)), strict=True)
    awaited = Counter(key for keys in touched for key in keys)

    preview_level = next(level for level, shape in enumerate(writer.shapes) if max(shape) <= PREVIEW_SIDE_PX)
    preview_pieces: list[Piece] = []
    valid_counts: Counter[int] = Counter()

    def write_level(level: int, complete: Iterable[tuple[Key, list[Piece]]]) -> Iterator[Delivery]:
        def finish(job: tuple[Key, list[Piece]]) -> tuple[Key, Tile | None]:
            shown = preview if level == preview_level else ()
            return job[0], finish_tile(*job, writer.codec, None if level else clip, shown)

        for key, tile in workers.stream(finish, complete, spare=16 if level == 0 else 2):
            if tile:
                preview_pieces.extend(filter(None, [tile.preview]))
                writer.add(level, *key, tile.pixels, tile.mask)
                valid_counts[level] += tile.valid_count
            yield [_parent(key)], [tile.shrunk] if tile else []

    for level in range(len(writer.shapes)):
        deliveries = write_level(level, _complete_tiles(deliveries, awaited.copy()))
        awaited = Counter(_parent(key) for key in awaited)
    for _ in deliveries:
        pass
    if not preview_pieces:
        return Rendered(valid_counts[0], None)
    whole = Window(0, 0, *writer.shapes[preview_level][::-1])
    padded = add_up(whole.in_blocks(TILE_PX).scaled(TILE_PX), preview_pieces)
    return Rendered(
        valid_counts[0], (padded.pixels[whole.within(padded.window)], padded.valid[whole.within(padded.window)])
    )


def _in_sweep_order(layers: Sequence[Layer], whole: Window) -> list[tuple[Layer, Window]]:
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


def _complete_tiles(deliveries: Iterable[Delivery], awaited: Counter[Key]) -> Iterator[tuple[Key, list[Piece]]]:
    waiting: dict[Key, list[Piece]] = defaultdict(list)
    for keys, pieces in deliveries:
        for piece in pieces:
            waiting[piece.window.left // TILE_PX, piece.window.top // TILE_PX].append(piece)
        for key in keys:
            awaited[key] -= 1
            if not awaited[key]:
                yield key, waiting.pop(key, [])


def _parent(key: Key) -> Key:
    return key[0] // 2, key[1] // 2
