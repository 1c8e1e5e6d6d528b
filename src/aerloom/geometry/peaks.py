"""Locates a peak between samples."""

from aerloom.arrays import Array


def vertex[Samples: (float, Array)](before: Samples, peak: Samples, after: Samples) -> Samples:
    """Return the offset, in samples, of the top of the parabola through three samples."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-9)
