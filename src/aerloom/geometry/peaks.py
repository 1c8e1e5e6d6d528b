"""Locates a peak between samples."""

from aerloom.arrays import Array


def vertex(before: Array, peak: Array, after: Array) -> Array:
    """Return the offset, in samples, of the top of the parabola through three samples."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-9)
