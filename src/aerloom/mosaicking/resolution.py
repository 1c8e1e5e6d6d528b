"""Chooses the map's resolution and grid, and refuses those that make no sense."""

import math
from pathlib import Path

import numpy as np
from pyproj import CRS

from aerloom.errors import InputError
from aerloom.formats.cog import TILE_PX
from aerloom.formats.exports import Container
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.grid import MapGrid, grid_around, plain_grid_around, require_crs_covers
from aerloom.mosaicking.composition import Composition
from aerloom.mosaicking.cropping import Boundary
from aerloom.mosaicking.map_size import require_side
from aerloom.runtime.limits import MAX_ENLARGEMENT, MAX_MAP_SIDE_PX
from aerloom.runtime.outputs import require_space

FEWEST_PIXELS_PER_PHOTO = 8  # along its long side
WIDEST_NODE_PX = 8
WEB_PIXEL_M = 2 * math.pi * 6_378_137 / 256  # at the equator and zoom 0


def own_gsd_m(composition: Composition, unit_m: float = 1) -> float:
    return float(f"{np.median([placement.gsd_m for placement in composition.shown.values()]) * unit_m:.3g}")


def choose_grid(
    compositions: list[Composition],
    frame: LocalFrame | None,
    crs: CRS | None,
    gsd_m: float | None,
    boundary: Boundary | None,
    container: Container | None,
) -> MapGrid:
    """The grid holds all compositions, at the resolution that suits the first."""
    main, places = compositions[0], np.concatenate([composition.outlines for composition in compositions])
    longest_px = (container and container.longest_side_px) or MAX_MAP_SIDE_PX
    if not frame:
        grid = plain_grid_around(places, own_gsd_m(main), TILE_PX, main.is_upright)
        require_side(max(grid.width, grid.height), None, longest_px)
        return grid
    own_m, crs, pixel_size = own_gsd_m(main, frame.unit_m), crs or frame.utm(), None
    gsd_m = gsd_m or own_m
    require_crs_covers(crs, frame)
    too_coarse = (
        gsd_m * FEWEST_PIXELS_PER_PHOTO > np.median([at.footprint_m for at in main.shown.values()]) * frame.unit_m
    )
    if too_coarse or gsd_m * MAX_ENLARGEMENT < own_m:
        fault = (
            "would leave only a few pixels"
            if too_coarse
            else f"is over {MAX_ENLARGEMENT} times finer than the photos"
        )
        raise InputError(f"--gsd {gsd_m:g} {fault}; it is in metres per pixel, and the photos have {own_m:g}.")
    if container and container.driver == "MBTiles":  # its pixels are those of a zoom level
        shrink = math.cos(math.radians(frame.latitude))
        pixel_size = WEB_PIXEL_M / 2 ** round(math.log2(WEB_PIXEL_M * shrink / gsd_m) + 0.25)
        gsd_m = pixel_size * shrink
    grid = grid_around(
        boundary.narrow(places, frame) if boundary else places, frame, crs, gsd_m, TILE_PX, pixel_size
    )
    require_side(max(grid.width, grid.height), gsd_m, longest_px)
    return grid


def require_room(work: Path, drafts: Path, grid: MapGrid, codec: TileCodec, composition: Composition) -> None:
    """The tiles are kept in the folder `work`, and then put in order in `drafts`."""
    seams = composition.seams
    cells = sum(np.count_nonzero(seams.owners[region] == number) for number, region in seams.regions.items())
    pixels = min(cells * (composition.lattice.cell_m / grid.step) ** 2, grid.width * grid.height)
    size = pixels * codec.least_bytes_per_pixel * 4 / 3  # with the overviews
    for folder in (work, drafts):
        copies = 2 if work.stat().st_dev == drafts.stat().st_dev else 1
        require_space(folder, "The map", copies * size, "make room, or use a larger --gsd")


def node_spacing_px(grid: MapGrid, composition: Composition) -> int:
    """Return how many pixels apart the warps are evaluated: about once per cell of the seams or the relief."""
    return 2 ** int(np.log2(np.clip(1.2 * composition.finest_cell_m / grid.step, 1, WIDEST_NODE_PX)))
