"""Finds which way is down for a camera without GPS that is neither flown level nor pointed down."""

from dataclasses import replace

import numpy as np

from aerloom.geometry.bundle import Bundle
from aerloom.geometry.rotations import turning_onto_z
from aerloom.geometry.surface import fit_plane

LEANING = np.radians(12)


def levelled_by_ground(bundle: Bundle) -> Bundle | None:
    """Return the bundle turned so that its ground is level, or None if the cameras tell the vertical better.

    Over a hillside, the cameras lean against the ground as a kite's does, but they look at right angles to
    their flight.
    """
    height = np.median(bundle.positions[:, 2]) - np.median(bundle.points[:, 2])
    design = np.column_stack([bundle.points[:, :2], np.ones(len(bundle.points))])
    up = np.append(-fit_plane(design, bundle.points[:, 2], 0.01 * abs(height))[:2], 1)
    up, looking = (way / np.linalg.norm(way) for way in (up, bundle.attitudes[:, :, 2].mean(axis=0)))
    offsets = bundle.positions - bundle.positions.mean(axis=0)
    is_across_flight = np.linalg.norm(offsets @ looking) < np.sin(LEANING / 2) * np.linalg.norm(offsets)
    if -looking @ up > np.cos(LEANING) or is_across_flight:
        return None
    turn = turning_onto_z(up)
    return replace(
        bundle,
        attitudes=turn @ bundle.attitudes,
        positions=bundle.positions @ turn.T,
        points=bundle.points @ turn.T,
    )
