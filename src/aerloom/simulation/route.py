"""Survey routes. Lengths count in footprints, the ground that a photo's long side covers."""

import numpy as np

from aerloom.arrays import Array

PANORAMA = "panorama"
PATTERNS = ("grid", "cross", "strip", PANORAMA)
# For a 4:3 photo, 73 % of overlap along a strip and 65 % between strips.
ALONG, ACROSS = 0.2, 0.35


def plan_route(pattern: str, count: int) -> tuple[Array, Array]:
    """Return the (count, 2) places of the photos around 0, and the heading at each in degrees."""
    if pattern == PANORAMA:
        return np.zeros((count, 2)), np.arange(count) * 360 / count
    if pattern == "cross":
        (places, headings), (crossing, turned) = (
            plan_route("grid", half) for half in (count - count // 2, count // 2)
        )
        return np.vstack([places, crossing[:, ::-1] * [1, -1]]), np.concatenate([headings, turned + 90])
    strips = 1 if pattern == "strip" else max(round(np.sqrt(count * ALONG / ACROSS)), 1)
    length = -(-count // strips)
    strip, step = np.divmod(np.arange(count), length)
    places = np.column_stack([strip * ACROSS, np.where(strip % 2, length - 1 - step, step) * ALONG])
    return places - places.max(axis=0) / 2, strip % 2 * 180.0
