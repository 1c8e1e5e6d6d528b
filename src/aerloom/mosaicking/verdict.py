"""Decides which of the adjusted photos, and which of their groups, can be trusted."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import AlignmentError
from aerloom.geometry.graphs import components
from aerloom.geometry.robust import fit_similarity_robustly, sigma_of
from aerloom.geometry.rotations import tilt_deg
from aerloom.mosaicking import faults
from aerloom.mosaicking.control import FEWEST_POINTS, Hold
from aerloom.mosaicking.faults import Fault, FaultError
from aerloom.mosaicking.layout import Layout
from aerloom.mosaicking.links import SURE_MATCHES, strengths_of
from aerloom.mosaicking.poses import Poses
from aerloom.mosaicking.telemetry import ORDINARY_GPS_M, Telemetry

FEWEST_TIE_POINTS = 8
LEAST_CONFIRMED = 0.4
MOST_TILT_DEG, MOST_UNSURE_TILT_DEG = 50, 30
LOWEST_SHARE = 0.3  # of the flight's usual height
WORST_ERROR = 0.006  # median reprojection error, in lengths of the frame
WORST_SCALE_SIGMA = 0.15
WORST_GPS_SIGMA = 0.7  # as a share of the group's radius
TELLING_GROUP = 6
MIRROR_MARGIN = 0.25
SHORTEST_FOCAL = 0.2  # 136 degrees across; a panorama can be fitted as a flight with a far wider lens
MOST_MISFITS = 0.08  # of the links
SAME_WAY = 0.3  # radians
TOO_LOW = "taken near the ground, at take-off or landing"


@dataclass(frozen=True)
class Verdict:
    groups: list[Array]  # the trusted cameras of each group, the largest first
    scale_sigmas: list[float]  # how well each group's scale (a share) and turn (radians) are fixed; NaN if not
    unusable: dict[int, str]  # photos that do not belong in a map, with the reason
    unplaced: dict[int, str]  # photos whose matches do not place them, with the reason


def too_oblique(tilt: float) -> str:
    return f"looks towards the horizon, {tilt:.0f} degrees from straight down"


def no_match(count: int) -> AlignmentError:
    return AlignmentError(
        f"No two of the {count} photos match; they need to be sharp, show some texture, and overlap by 60 % or more."
    )


def require_links(layout: Layout, telemetry: Telemetry) -> None:
    if not (layout.links or layout.dropped):
        raise no_match(len(layout.groups))
    # Sure matches that fit no layout show that the photos lie on no ground. Without GPS, nothing else would.
    misfits = 0 if telemetry.has_fix.any() else np.count_nonzero(strengths_of(layout.dropped) >= SURE_MATCHES)
    if not layout.links or misfits > MOST_MISFITS * len(layout.links):
        raise FaultError(faults.NO_RIGID_GROUND)
    if np.isnan(layout.heights).all():
        raise AlignmentError(
            "The photos that match do not have different GPS positions, so the map has no scale; "
            "fly across the area with a GPS fix, or add --gcp or --basemap."
        )


def judge(poses: Poses, telemetry: Telemetry, layout: Layout) -> Verdict:
    """Raises AlignmentError unless some group can be trusted."""
    if not len(poses.points):
        raise FaultError(faults.ONE_SPOT)
    if min(camera.lens.focal for camera in poses.cameras) < SHORTEST_FOCAL:
        raise FaultError(faults.NO_MODEL)
    if _scans_a_wall(poses, telemetry):
        raise FaultError(faults.LOOKS_ASIDE)
    unusable, unplaced = _judge_photos(poses)
    sound = ~np.isin(poses.photos, [*unusable, *unplaced])
    if sum(reason != TOO_LOW for reason in unusable.values()) > 2 * sound.sum():
        raise FaultError(faults.LOOKS_ASIDE)
    _require_sure_tilt(poses, telemetry, sound)
    labels = _groups(poses, sound)
    misses = np.array([camera.position[:2] for camera in poses.cameras]) - telemetry.positions[poses.photos]
    if poses.hold and np.isfinite(misses).any():
        misses -= np.nanmedian(misses, axis=0)
    # A few photos fit any GPS, so small groups are judged by the error that the largest one shows.
    usual_sigma_m = _gps_sigma_m(misses[(labels == 0) & np.isfinite(misses[:, 0])])
    groups, scale_sigmas, found = [], [], []
    fault: Fault | None
    for label in np.unique(labels[sound]):
        members = np.flatnonzero(sound & (labels == label))
        if np.median(poses.errors[poses.rows_of(members)]) > WORST_ERROR:
            scale_sigma, fault = np.inf, faults.NO_MODEL
        elif poses.hold and (held := _held_scale_sigma(poses.hold, members)) is not None:
            scale_sigma, fault = held, None
        elif telemetry.has_fix.any():
            scale_sigma, fault = _judge_by_gps(poses, members, misses, usual_sigma_m)
        else:
            scale_sigma, fault = np.nan, faults.NOT_LINKED if label or poses.hold else None
        if fault:
            found.append(fault)
            unplaced |= dict.fromkeys(poses.photos[members].tolist(), fault.cause)
        else:
            groups.append(members)
            scale_sigmas.append(scale_sigma)
    # Scraps that happen to fit are no map of a flight that mostly does not.
    if 2 * sum(map(len, groups)) < max(int(sound.sum()), 1):
        raise FaultError(found[0] if found else faults.NO_RIGID_GROUND)
    adrift = np.isnan(layout.heights) & (np.bincount(layout.groups)[layout.groups] > 1) & ~telemetry.has_fix
    unplaced |= dict.fromkeys(np.flatnonzero(adrift).tolist(), faults.NOT_LINKED.cause)
    return Verdict(groups, scale_sigmas, unusable, unplaced)


def tagged_aside(telemetry: Telemetry) -> bool:
    return bool(np.mean(tilt_deg(telemetry.attitudes) > MOST_TILT_DEG) > 0.5)


def _scans_a_wall(poses: Poses, telemetry: Telemetry) -> bool:
    """A row of photos along a facade also fits as a strip over flat ground, and a level gimbal's tags may be wrong.

    They are believed if they too explain which way the photos moved.
    """
    if not (tagged_aside(telemetry) and telemetry.has_fix.any()):
        return False
    positions = np.array([camera.position for camera in poses.cameras])
    ways = (positions - positions.mean(axis=0))[:, None]
    solved, tagged = (
        ways @ np.array([camera.attitude for camera in poses.cameras]),
        ways @ telemetry.attitudes[poses.photos],
    )
    return bool(np.nanmean(np.square(solved - tagged)) < SAME_WAY**2 * np.mean(np.square(ways)))


def _judge_photos(poses: Poses) -> tuple[dict[int, str], dict[int, str]]:
    sightings, counts = poses.sightings, poses.counts
    below = sightings.by_camera(sightings.points, len(counts))
    grounds = [np.median(poses.points[own, 2]) if len(own) else np.nan for own in below]
    heights = np.array([camera.position[2] for camera in poses.cameras]) - grounds
    lowest = max(LOWEST_SHARE * np.median(heights[counts > 0]), 0)
    unusable, unplaced = {}, {}
    for number, (photo, camera) in enumerate(zip(poses.photos.tolist(), poses.cameras, strict=True)):
        if counts[number] < FEWEST_TIE_POINTS or poses.confirmed[number] < LEAST_CONFIRMED:
            unplaced[photo] = "its matches disagree with those of the other photos"
        elif (tilt := float(tilt_deg(camera.attitude))) > MOST_TILT_DEG:
            unusable[photo] = too_oblique(tilt)
        elif heights[number] <= lowest:
            unusable[photo] = TOO_LOW
    return unusable, unplaced


def _require_sure_tilt(poses: Poses, telemetry: Telemetry, sound: Array) -> None:
    """A few photos cannot tell tilt from focal length, and a view of the horizon then passes for a milder one."""
    tilts = tilt_deg(np.array([camera.attitude for camera in poses.cameras])[sound])
    is_untagged = np.isnan(telemetry.attitudes[poses.photos]).all()
    if is_untagged and 0 < len(tilts) < TELLING_GROUP and tilts.max() > MOST_UNSURE_TILT_DEG:
        cause = f"the camera seems to look towards the horizon, and only {len(tilts)} pictures match"
        raise FaultError(faults.LOOKS_ASIDE._replace(cause=cause))


def _groups(poses: Poses, sound: Array) -> Array:
    """Each sound camera is joined to the last before it that saw one of its points."""
    last, edges = np.full(len(poses.points), -1), [np.empty((0, 2), int)]
    for camera, seen in compress(enumerate(poses.sightings.by_camera(poses.sightings.points, len(sound))), sound):
        others = np.unique(last[seen])
        edges.append(np.column_stack([others, np.full(len(others), camera)])[others >= 0])
        last[seen] = camera
    return components(np.concatenate(edges), len(sound))


def _held_scale_sigma(hold: Hold, members: Array) -> float | None:
    """Return None unless enough control points lie in the group to hold it."""
    seen = np.unique(hold.sightings.points[np.isin(hold.sightings.cameras, members)])
    places = hold.control.places[seen[hold.used[seen]], :2]
    return (
        hold.sigmas_m[0] / float(np.sqrt(places.var(axis=0).sum() * len(places)))
        if len(places) >= FEWEST_POINTS
        else None
    )


def _judge_by_gps(poses: Poses, members: Array, misses: Array, usual_sigma_m: float) -> tuple[float, Fault | None]:
    """Return the uncertainty of the group's scale, and its fault."""
    located = members[np.isfinite(misses[members, 0])]
    if len(located) < 2:
        return np.inf, faults.FEW_FIXES
    places = np.array([poses.cameras[member].position[:2] for member in located])
    if len(located) >= TELLING_GROUP and _mirror_fits_better(
        places @ [1, 1j], (places - misses[located]) @ [1, 1j]
    ):
        return np.inf, faults.MIRRORED
    radius_m = np.sqrt(places.var(axis=0).sum()) + 1e-9
    sigma_m = max(
        _gps_sigma_m(misses[located]) if len(located) >= TELLING_GROUP else usual_sigma_m, 1 / len(located)
    )
    leverage_m = radius_m * np.sqrt(len(located))
    # Two or three fixes cannot show their own error, so the figure reported allows for an ordinary receiver's.
    scale_sigma = float(max(sigma_m, ORDINARY_GPS_M * (2 / len(located)) ** 2) / leverage_m)
    if sigma_m > min(WORST_SCALE_SIGMA * leverage_m, WORST_GPS_SIGMA * radius_m):
        return scale_sigma, Fault(
            f"the GPS is off by about {sigma_m:.1f} m, too much to place {len(members)} photos that lie within "
            f"{2 * radius_m:.0f} m",
            "check the photos' positions and that they look down, fly a larger area, "
            "or join them in pixels with --warp elastic",
        )
    return scale_sigma, None


def _mirror_fits_better(places: Array, fixes: Array) -> bool:
    factor, shift = fit_similarity_robustly(places.conj(), fixes)
    return bool(np.mean(abs(factor * places.conj() + shift - fixes)) < MIRROR_MARGIN * np.mean(abs(places - fixes)))


def _gps_sigma_m(misses: Array) -> float:
    """Fitting a group's place, turn and scale uses up two of its fixes."""
    return sigma_of(np.hypot(*misses.T), 2) * np.sqrt(len(misses) / (len(misses) - 2)) if len(misses) > 2 else 0.0
