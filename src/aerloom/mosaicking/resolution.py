"""Chooses the map's resolution and grid, and refuses those that make no sense."""

import math
from pathlib import Path

import numpy as np
from pyproj import CRS

from aerloom.errors import InputError
from aerloom.formats.cog import TILE_PX
from aerloom.formats.tile_codecs import TileCodec
from aerloom.geometry.earth import LocalFrame
from aerloom.geometry.grid import MapGrid, grid_around
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.seams import Seams
from aerloom.mosaicking.telemetry import Telemetry
from aerloom.mosaicking.views import Lattice
from aerloom.runtime.limits import MAX_ENLARGEMENT, MAX_MAP_SIDE_PX
from aerloom.runtime.outputs import require_space

FEWEST_PIXELS_PER_PHOTO = 8  # along its long side
WIDEST_NODE_PX = 8


def require_sensible_gsd(gsd_m: float | None, telemetry: Telemetry) -> None:
    """Refuse before any matching what the GPS positions alone rule out."""
    if gsd_m is None:
        return
    if not 0 < gsd_m < math.inf:
        raise InputError(f"--gsd must be a positive number of metres per pixel, not {gsd_m:g}.")
    low, high = np.nanquantile(telemetry.positions, [0.1, 0.9], axis=0, method="nearest")
    _require_side(float((high - low).max()) / gsd_m, gsd_m)


def own_gsd_m(placements: list[Placement]) -> float:
    return float(f"{np.median([placement.gsd_m for placement in placements]):.3g}")


def choose_grid(shown: list[Placement], frame: LocalFrame, crs: CRS, gsd_m: float | None) -> MapGrid:
    own_m = own_gsd_m(shown)
    gsd_m = gsd_m or own_m
    too_coarse = gsd_m * FEWEST_PIXELS_PER_PHOTO > np.median([placement.footprint_m for placement in shown])
    if too_coarse or gsd_m * MAX_ENLARGEMENT < own_m:
        fault = (
            "would leave only a few pixels"
            if too_coarse
            else f"is over {MAX_ENLARGEMENT} times finer than the photos"
        )
        raise InputError(f"--gsd {gsd_m:g} {fault}; it is in metres per pixel, and the photos have {own_m:g}.")
    grid = grid_around(np.concatenate([placement.outline for placement in shown]), frame, crs, gsd_m, TILE_PX)
    _require_side(max(grid.width, grid.height), gsd_m)
    return grid


def require_room(output: Path, grid: MapGrid, codec: TileCodec, seams: Seams, lattice: Lattice) -> None:
    cells = sum(np.count_nonzero(seams.owners[region] == number) for number, region in enumerate(seams.regions))
    pixels = cells * (lattice.cell_m / grid.gsd_m) ** 2
    # With overviews, and twice over while the tiles are put in order.
    require_space(output, pixels * codec.least_bytes_per_pixel * 4 / 3 * 2, "make room, or use a larger --gsd")


def node_spacing_px(grid: MapGrid, lattice: Lattice) -> int:
    """Return how many pixels apart the warps are evaluated: about once per cell of the seams."""
    return 2 ** int(np.log2(np.clip(1.2 * lattice.cell_m / grid.gsd_m, 1, WIDEST_NODE_PX)))


def _require_side(side_px: float, gsd_m: float) -> None:
    if side_px > MAX_MAP_SIDE_PX:
        raise InputError(
            f"At {gsd_m:g} m per pixel the map would be {side_px:,.0f} pixels across or more, over the limit of "
            f"{MAX_MAP_SIDE_PX:,}; use a larger --gsd."
        )
