"""Ties a second sensor's photos to the solved cameras of the first, so that their maps overlay."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from aerloom.errors import AlignmentError
from aerloom.formats.photo import Photo
from aerloom.mosaicking.captures import shot_name
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.telemetry import BEST_GPS_M, ORDINARY_GPS_M, Telemetry

SAME_SHOT_S = 1


def following(photos: list[Photo], own: Telemetry, leaders: list[Placement], theirs: Telemetry) -> Telemetry:
    """Correct each fix as the adjustment corrected that of the first sensor's photo of the same shot."""
    solved = np.array([leader.camera.position for leader in leaders])
    indexes = [leader.index for leader in leaders]
    tagged, ours = (
        np.column_stack([part.positions, part.altitudes]) for part in (theirs.of(np.array(indexes)), own)
    )
    partners = _partners(photos, [leader.shot.photo for leader in leaders])
    paired = np.array([partner is not None for partner in partners])
    chosen = np.array([partner or 0 for partner in partners])
    # The two exposures can be a moment apart, which their own fixes show.
    places = solved[chosen] + np.nan_to_num(ours - tagged[chosen])
    usual = [
        np.median(axis[np.isfinite(axis)]) if np.isfinite(axis).any() else np.nan for axis in (solved - tagged).T
    ]
    places[~paired] = ours[~paired] + usual
    if np.isfinite(places[:, 0]).sum() < 2:
        raise AlignmentError("Neither their names, times nor GPS positions tie them to the other sensor's photos.")
    doubts = np.where(paired | (paired.mean() < 0.25), 1, ORDINARY_GPS_M / (10 * BEST_GPS_M))
    return replace(
        own, frame=theirs.frame, positions=places[:, :2], altitudes=places[:, 2], doubts=np.outer(doubts, [1, 1])
    )


def _partners(photos: list[Photo], leaders: list[Photo]) -> list[int | None]:
    """A shot's photos share the maker's mark, or the name but for its ending, or the time."""
    by_mark: dict[object, list[int]] = defaultdict(list)
    for number, leader in enumerate(leaders):
        for mark in {leader.capture, shot_name(leader.path), leader.path.stem, leader.taken_s}:
            by_mark[mark].append(number)

    def partner(photo: Photo) -> int | None:
        times = [photo.taken_s + step for step in (0, -SAME_SHOT_S, SAME_SHOT_S)] if photo.taken_s else []
        for mark in filter(None, (photo.capture, photo.path.stem, shot_name(photo.path), *times)):
            found = by_mark.get(mark, [])
            # A camera's numbers start again on another flight.
            if len(found) == 1 and abs((leaders[found[0]].taken_s or 0) - (photo.taken_s or 0)) <= 2 * SAME_SHOT_S:
                return found[0]
        return None

    return list(map(partner, photos))
