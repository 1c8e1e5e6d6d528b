"""Relates two rasters' pixels by their georeferencing."""

import numpy as np
from pyproj.exceptions import ProjError

from aerloom.errors import InputError
from aerloom.formats.georeference import Georeference
from aerloom.geometry.grid import SmoothMap
from aerloom.geometry.transforms import shrinking
from aerloom.registration.warp import Location, Warp

MARGIN = 0.15
SAME_SHAPE = 0.01


def locate(first: Georeference, second: Georeference) -> Warp | None:
    """Return the warp from the first's pixels to the second's, or None where the files do not tell."""
    if not (first.crs and second.crs):
        return None
    try:
        theirs = second.spread_pixels(MARGIN)
        ours = first.from_world(second.to_crs(theirs, first.crs))
        # Around the smaller of the two, where the change of projection must be exact.
        if not np.isfinite(ours).all() or np.ptp(ours, axis=0).prod() > 9 * first.width * first.height:
            ours = first.spread_pixels(1)
            theirs = second.from_world(first.to_crs(ours, second.crs))
    except ProjError:
        return None
    if not np.isfinite(theirs).all():
        return None
    return Warp(np.eye(3), Location(SmoothMap.fit(ours, theirs), SmoothMap.fit(theirs, ours)))


def same_scene(first: Georeference, second: Georeference, name: str) -> Warp:
    """As `locate`, for the raster `name`. Without georeferencing, it must be the first at another resolution."""
    if warp := locate(first, second):
        return warp
    across, down = second.width / first.width, second.height / first.height
    if abs(across / down - 1) > SAME_SHAPE + 1 / min(second.width, second.height):
        raise InputError(
            f"Cannot tell where {name} lies: without georeferencing on both, its {second.width} x {second.height} "
            f"pixels must have the shape of the image's {first.width} x {first.height}."
        )
    return Warp(np.vstack([shrinking(across)[0], shrinking(down)[1:]]))
