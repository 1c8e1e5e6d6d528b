"""Refuses maps past the limit of size."""

import math

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.runtime.limits import MAX_MAP_SIDE_PX


def require_sensible_gsd(gsd_m: float | None, positions: Array) -> None:
    """Refuse before any matching what the (n, 2) GPS positions alone rule out."""
    if gsd_m is not None and not 0 < gsd_m < math.inf:
        raise InputError(f"--gsd must be a positive number of metres per pixel, not {gsd_m:g}.")
    if gsd_m and len(positions):
        low, high = np.quantile(positions, [0.1, 0.9], axis=0, method="nearest")
        require_side(float((high - low).max()) / gsd_m, gsd_m, MAX_MAP_SIDE_PX)


def require_side(side_px: float, gsd_m: float | None, longest_px: int) -> None:
    if side_px > longest_px:
        start, advice = (f"At {gsd_m:g} m per pixel the", "a larger --gsd") if gsd_m else ("The", "fewer photos")
        raise InputError(
            f"{start} map would be {side_px:,.0f} pixels across or more, over the limit of {longest_px:,}; "
            f"use {advice}."
        )
