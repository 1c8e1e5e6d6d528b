"""Measures the height at every few pixels that two photos share, by semi-global matching (Hirschmüller 2008)."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from aerloom.arrays import Array
from aerloom.geometry.grey import to_grey
from aerloom.geometry.sampling import NodeLattice, resized, sample
from aerloom.geometry.windows import Window
from aerloom.mosaicking.neighbours import Pairs
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.shots import Shot

BEST_BASE, SHORTEST_BASE, LONGEST_BASE = 0.22, 0.05, 0.6  # in footprints
CANDIDATES, PARTNERS = 24, 4
BLOCK_PX, SLOPE_PENALTY, STEP_PENALTY = 5, 200, 1000
CROWD, MOST_CROWDING = 0.15, 3  # pairs within that many footprints
MOST_WORK = 0.12  # pixels times disparities, over the cube of a photo's side; more is matched smaller
SMALLEST_DISPARITY_PX = 25  # less gives too rough a height
SMALLEST_PATCH_PX = 100
UNLIKE, NOISE = 0.45, 1.5  # the first is 1 minus a correlation, the second in grey levels
NODE_PX = 8
CONTRAST, DARK = 45, 20
STEEPEST_RAY = 1.2


@dataclass(frozen=True)
class Eye:
    placement: Placement
    grey: Array  # uint8
    colours: Array  # uint8 (rows, columns, bands); the grey again for other than 8-bit photos

    def colours_at(self, east: Array, north: Array, up: Array) -> tuple[Array, Array]:
        """Return the logarithms of what the photo shows at some points, and which of them lie in it."""
        x, y, margin = self.placement.in_frame(east, north, up)
        colours = sample(self.colours, *self.placement.camera.lens.to_pixels(x, y, self.grey.shape))
        return np.log(colours + np.float32(DARK)), margin > 0

    def bounds(self, axes: Array) -> Array:
        """Return the least and the greatest x and y of the photo's rays, in other axes."""
        camera = self.placement.camera
        rays = camera.directions(camera.lens.outline()) @ axes.T
        slopes = (rays[:, :2] / np.maximum(rays[:, 2:], 0.1)).clip(-STEEPEST_RAY, STEEPEST_RAY)
        return np.array([slopes.min(axis=0), slopes.max(axis=0)])

    def rectified(self, axes: Array, focal_px: float, window: Window) -> tuple[Array, Array]:
        """Return what a pinhole camera with these axes would see from here, and where it sees the photo."""
        lattice, placement = NodeLattice(window, NODE_PX), self.placement
        rays = lattice.points / focal_px @ axes[:2] + axes[2]
        x, y, margin = placement.in_frame(*np.moveaxis(placement.camera.position + rays, 2, 0))
        columns, rows = placement.camera.lens.to_pixels(x, y, self.grey.shape)
        return sample(self.grey, lattice.at_pixels(columns), lattice.at_pixels(rows)), lattice.at_pixels(margin) > 0


def pictures_of(shot: Shot, side_px: int) -> tuple[Array, Array]:
    """Return those of an `Eye`."""
    photo = shot.photo
    zoom = side_px / max(photo.width, photo.height)
    shape = round(photo.height * zoom), round(photo.width * zoom)
    pixels = resized(shot.near_size(side_px), shape, cv2.INTER_AREA)
    # The matcher compares slopes of brightness, so both photos need the same contrast.
    grey = to_grey(pixels)
    grey = ((grey - grey.mean()) * (CONTRAST / (grey.std() + 1e-3)) + 128).clip(0, 255).astype(np.uint8)
    return grey, pixels if pixels.dtype == np.uint8 else grey[..., None]


def choose_pairs(placements: list[Placement]) -> Pairs:
    """Give each photo the best partner in each direction, since each pair sees past other walls."""
    places = np.array([placement.camera.position for placement in placements])
    centres = np.array([placement.outline.mean(axis=0) for placement in placements])
    pairs = set()
    for number, near in enumerate(KDTree(centres).query(centres, range(1, min(CANDIDATES, len(places)) + 1))[1]):
        footprint_m, steps = placements[number].footprint_m, places[near] - places[number]
        bases = np.hypot(*steps[:, :2].T) / footprint_m
        apart = np.hypot(*(centres[near] - centres[number]).T) / footprint_m
        faults = np.abs(np.log(bases / BEST_BASE + 1e-9)) + np.maximum(apart - bases, 0)
        suits = (
            (bases > SHORTEST_BASE)
            & (np.maximum(bases, apart) < LONGEST_BASE)
            & (abs(steps[:, 2]) < bases * footprint_m)
        )
        for _ in range(PARTNERS):
            if suits.any():
                best = np.where(suits, faults, np.inf).argmin()
                pairs.add((min(number, int(near[best])), max(number, int(near[best]))))
                suits &= steps[:, :2] @ steps[best, :2] < 0.7 * bases * bases[best] * footprint_m**2
    # Where photos crowd, a few pairs tell all that there is to know.
    ordered = sorted(pairs)
    middles, crowding = (
        KDTree(centres[np.array(ordered, int).reshape(-1, 2)].mean(axis=1)),
        np.zeros(len(pairs), int),
    )
    for number, pair in enumerate(ordered):
        if crowding[number] < MOST_CROWDING:
            crowding[middles.query_ball_point(middles.data[number], CROWD * placements[pair[0]].footprint_m)] += 1
        else:
            pairs.remove(pair)
    return pairs


def measure_pair(left: Eye, right: Eye, heights: tuple[float, float], zoom: float = 1) -> Array:
    """Return (n, 3) points between two heights."""
    origin = left.placement.camera.position
    base = right.placement.camera.position - origin
    base_m = float(np.linalg.norm(base))
    sideways = np.cross([0, 0, -1], base)
    sideways /= np.linalg.norm(sideways)
    axes = np.array([base / base_m, sideways, np.cross(base / base_m, sideways)])
    focal_px = left.placement.camera.lens.focal * max(left.grey.shape) * zoom

    ours, theirs = (eye.bounds(axes) * focal_px for eye in (left, right))
    # Where the base climbs, level ground lies at a slant to it, and its disparity changes along the rows.
    sinking = -(ours[:, 0] / focal_px * axes[0, 2] + axes[2, 2])
    disparities = np.outer(focal_px * base_m / (origin[2] - np.array(heights)), sinking)
    least = int(max(disparities.min(), 1))
    count = -(-int(disparities.max() - least + 2) // 16) * 16
    low, high = np.maximum(ours[0], theirs[0] + [least, 0]), np.minimum(ours[1], theirs[1] + [least + count, 0])
    if count <= 0 or (high - low).min() < 4 * BLOCK_PX:
        return np.empty((0, 3))
    excess = count * (high - low + [count, 0]).prod() / (MOST_WORK * max(left.grey.shape) ** 3)
    if excess > 1:
        return measure_pair(left, right, heights, 0.95 * zoom / np.cbrt(excess))
    # The matcher gives nothing for the first `count` columns.
    window = Window(int(low[0]) - count, int(low[1]), int(high[0]), int(high[1]))
    first, first_seen = left.rectified(axes, focal_px, window)
    second, second_seen = right.rectified(
        axes, focal_px, Window(window.left - least, window.top, window.right - least, window.bottom)
    )
    matcher = cv2.StereoSGBM.create(
        0, count, BLOCK_PX, SLOPE_PENALTY, STEP_PENALTY, 1, 31, 10, 0, 0, cv2.STEREO_SGBM_MODE_SGBM_3WAY
    )
    sixteenths: Array = matcher.compute(first, second)

    found = sixteenths * np.float32(1 / 16)
    columns, rows = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in found.shape[::-1]))
    believed = first_seen & (found > max(SMALLEST_DISPARITY_PX - least, 0)) & (found < count - 1)
    believed &= sample(second_seen.view(np.uint8), columns - found, rows, cv2.INTER_NEAREST) > 0
    believed &= _alike(first, sample(second, columns - found, rows), believed)
    # What is left of a wrong match is small and ragged.
    cv2.filterSpeckles(sixteenths := np.where(believed, sixteenths, np.int16(-16)), -16, SMALLEST_PATCH_PX, 16)
    believed = sixteenths > 0
    rays = np.column_stack(
        [columns[believed] + window.left, rows[believed] + window.top, np.full(believed.sum(), focal_px)]
    )
    return origin + (rays * (base_m / (found[believed] + least))[:, None]) @ axes


def _alike(first: Array, second: Array, known: Array) -> Array:
    """Say where the fine detail of two pictures agrees, or where neither has any."""
    ours, theirs = (picture.astype(np.float32) for picture in (first, np.where(known, second, first)))
    ours, theirs = (picture - cv2.blur(picture, (7, 7)) for picture in (ours, theirs))
    excess = np.square(ours - theirs) - UNLIKE * (ours * ours + theirs * theirs) - NOISE**2
    return cv2.blur(excess * known, (9, 9)) < 0
