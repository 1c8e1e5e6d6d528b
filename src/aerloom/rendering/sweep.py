"""Paints a panel's layers in one sweep, holding only the tiles that are still being painted.

A tile is compressed and stored as soon as the last layer that can touch it is done, and an overview's tile as soon
as its four children are.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from aerloom.formats.cog import TILE_PX, StoredTile, TilePlace
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.windows import Window
from aerloom.kept import Kept
from aerloom.rendering.layers import Layer
from aerloom.rendering.painting import Piece, paint
from aerloom.rendering.tiles import Clip, Key, Tile, finish_tile
from aerloom.runtime.workers import Workers

Job = tuple[Layer, Window]
_Delivery = tuple[Iterable[Key], list[Piece]]  # the tiles that were waiting for it, and what they get


@dataclass(frozen=True)
class Style:
    codec: TileCodec
    node_px: int
    clip: Clip | None
    preview_bands: tuple[int, ...]
    preview_level: int


@dataclass(frozen=True)
class Pyramid:
    tiles: dict[TilePlace, StoredTile]
    valid_pixels: int
    preview: list[Kept[Piece]]
    shrunk: dict[Key, Kept[Piece]]  # its top, by the tile of the next level that this is a quarter of


def paint_panel(style: Style, top_level: int, panel: tuple[Key, list[Job]], workers: Workers) -> Pyramid:
    window, jobs = Window.of_block(*panel[0], TILE_PX << top_level), panel[1]
    painted = workers.stream(lambda job: paint(job[0], job[1], window, style.node_px, style.codec), jobs)
    touched = [list((area & window).in_blocks(TILE_PX).cells()) for _, area in jobs]
    deliveries = zip(touched, workers.counted("Rendering", painted, len(jobs)), strict=True)
    return _pyramid(
        style, range(top_level + 1), deliveries, Counter(key for keys in touched for key in keys), workers
    )


def shrink_panels(style: Style, levels: range, panels: list[Pyramid], workers: Workers) -> Pyramid:
    """Return the overviews that span several panels."""
    tops = [top for panel in panels for top in panel.shrunk.items()]
    deliveries = (([key], [piece.get()]) for key, piece in tops)
    return _pyramid(style, levels, deliveries, Counter(key for key, _ in tops), workers)


def _pyramid(
    style: Style, levels: range, deliveries: Iterable[_Delivery], awaited: Counter[Key], workers: Workers
) -> Pyramid:
    tiles, preview, valid_counts, store = {}, [], Counter[int](), workers.store
    assert store

    def store_level(level: int, complete: Iterable[tuple[Key, list[Piece]]]) -> Iterator[_Delivery]:
        def finish(job: tuple[Key, list[Piece]]) -> tuple[Key, Tile | None]:
            shown = style.preview_bands if level == style.preview_level else ()
            return job[0], finish_tile(*job, style.codec, None if level else style.clip, shown)

        for key, tile in workers.stream(finish, complete, spare=16 if level == 0 else 2):
            if tile:
                preview.extend([store.put_away(tile.preview)] if tile.preview else [])
                planes = tile.pixels, tile.mask
                tiles[level, *key] = StoredTile(tuple(map(len, planes)), store.put_away(planes))
                valid_counts[level] += tile.valid_count
            yield [_parent(key)], [tile.shrunk] if tile else []

    for level in levels:
        deliveries = store_level(level, _complete_tiles(deliveries, awaited.copy()))
        awaited = Counter(_parent(key) for key in awaited)
    shrunk = {key: Kept(piece) for keys, pieces in deliveries for key in keys for piece in pieces}
    return Pyramid(tiles, valid_counts[0], preview, shrunk)


def _complete_tiles(deliveries: Iterable[_Delivery], awaited: Counter[Key]) -> Iterator[tuple[Key, list[Piece]]]:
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
