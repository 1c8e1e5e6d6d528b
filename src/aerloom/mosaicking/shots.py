"""Decodes each photo once, small, and keeps what the later stages need of it."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mode
from typing import TYPE_CHECKING

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.photo import KEY_FRAME, Photo
from aerloom.formats.pixels import DAMAGED, cheapest_shrink, decode, decode_and_check, shrunk
from aerloom.geometry.grey import to_grey
from aerloom.geometry.lens import pixels_to_frame
from aerloom.geometry.sampling import halved
from aerloom.kept import Kept
from aerloom.matching.keypoints import Finder, Keypoints
from aerloom.mosaicking.captures import Capture
from aerloom.mosaicking.clearance import Clearance, read_mask, small_shape
from aerloom.mosaicking.reflectance import radiance_of
from aerloom.mosaicking.semantics import IGNORE, KEEP, SURROUNDINGS, Regions, Semantics
from aerloom.mosaicking.sharpness import crispness_of
from aerloom.runtime.fingerprints import file_digest
from aerloom.runtime.workers import Workers

if TYPE_CHECKING:
    from aerloom.mosaicking.methods import Methods
    from aerloom.mosaicking.rig import Alignment, Rigs

SMALLEST_MATCHING_SIDE_PX = 720
THUMBNAIL_SIDE_PX = 240
# A small flight has few views of each spot, and time to spare. A video has many views, however short it is.
KEYPOINTS_PER_FLIGHT, FEWEST_KEYPOINTS, MOST_KEYPOINTS = 60_000, 1600, 3200


@dataclass(frozen=True)
class Look:
    """What the pixels gave, wherever their file lies."""

    keypoints: Kept[Keypoints]
    thumbnail: Kept[Array]  # of a multispectral capture, one band that stands for all
    crispness: Array
    has_spare_data: bool
    alignment: Alignment | None
    clearance: Kept[Clearance] | None  # None if all of the photo is usable
    regions: Kept[Regions] | None  # None without a segmenter


@dataclass(frozen=True)
class Shot:
    capture: Capture
    side_px: int  # the long side at which it is matched; errors are judged in these pixels
    look: Look

    @property
    def photo(self) -> Photo:
        return self.capture.photo

    @property
    def identity(self) -> object:
        """A stored look stands for the capture that it was made from."""
        return self.look.keypoints.place or (self.capture, self.side_px, self.look)

    @property
    def keypoints(self) -> Keypoints:
        return self.look.keypoints.get()

    @property
    def thumbnail(self) -> Array:
        return self.look.thumbnail.get()

    @property
    def alignment(self) -> Alignment | None:
        return self.look.alignment

    @property
    def clearance(self) -> Clearance | None:
        return self.look.clearance.get() if self.look.clearance else None

    @property
    def regions(self) -> Regions | None:
        return self.look.regions.get() if self.look.regions else None

    def read(self, shrink: int, rows: int) -> Array:
        """As `decode`, but the values that the map holds."""
        capture = self.capture
        if not capture.factors:
            return decode(self.photo, shrink, rows)
        bands = [radiance_of(file, decode(file)) for file in capture.files]
        stack = self.alignment.stacked([band[..., 0] for band in bands], self.photo) if self.alignment else bands[0]
        return shrunk(stack, shrink) * np.array(capture.factors, np.float32)

    def to_frame(self, file: Path, pixel: Array) -> Array:
        """Take a pixel of any of the capture's files to the frame."""
        number = [own.path for own in self.capture.files].index(file)
        if self.alignment and (warp := self.alignment.warps[number]):
            pixel = warp.to_reference(pixel)
        return pixels_to_frame(pixel, self.photo.width, self.photo.height)

    def near_size(self, side_px: int) -> Array:
        """Decode the photo with a long side of about `side_px` or more."""
        return decode(self.photo, _shrink_near(self.photo, side_px))


def look_at_photos(
    captures: list[Capture], methods: Methods, workers: Workers
) -> tuple[list[Shot], dict[Path, str]]:
    """Return the shots, and the reasons why other photos could not be decoded."""
    # One side for all, so that a photo that was saved at another size still has its neighbours' scale.
    usual_side = mode(max(capture.photo.width, capture.photo.height) for capture in captures)
    side_px = min(-(-usual_side // cheapest_shrink(usual_side, SMALLEST_MATCHING_SIDE_PX)), 1600)
    is_video = all(capture.photo.camera.endswith(KEY_FRAME) for capture in captures)
    count = min(max(0 if is_video else KEYPOINTS_PER_FLIGHT // len(captures), FEWEST_KEYPOINTS), MOST_KEYPOINTS)
    rigs = None
    if len(captures[0].files) > 1:
        from aerloom.mosaicking.rig import Rigs  # registration takes a tenth of a second to import

        rigs = Rigs.fit(captures, workers)
    workers.read_ahead(
        [path for capture in captures for file in capture.files for path in (file.path, file.mask) if path]
    )
    look = partial(_look, methods.only("segment", "enhance", "features"), side_px, count, rigs)
    results = list(zip(captures, workers.share("Finding keypoints", look, captures), strict=True))
    padding = Counter[str]()  # positive for the cameras that pad most of their files
    for capture, found in results:
        if isinstance(found, Look):
            padding[capture.photo.camera] += 1 if found.has_spare_data else -1
    shots = []
    reasons: dict[Path, str] = {}
    for capture, found in results:
        if isinstance(found, Look) and (not found.has_spare_data or padding[capture.photo.camera] > 0):
            shots.append(Shot(capture, side_px, found))
        else:
            reasons |= {file.path: found if isinstance(found, str) else DAMAGED for file in capture.files}
    return shots, reasons


def _look(methods: Methods, side_px: int, count: int, rigs: Rigs | None, capture: Capture) -> Look | str:
    shot = look_at(capture, methods.finder, side_px, count, rigs, semantics=methods.semantics)
    if isinstance(shot, Shot):
        return shot.look
    for file in capture.files:
        file_digest(file.path)  # which raises if this machine cannot read it, and that is no fault of the photo's
    return shot


def more_keypoints(shot: Shot, finder: Finder, zooms: tuple[float, ...], count: int) -> Keypoints:
    """Find others, for photos that the usual ones did not link."""
    sides = [round(shot.side_px * zoom) for zoom in zooms]
    pixels = shot.near_size(sides[0])
    return _usable(finder.find(pixels, to_grey(pixels), sides, count), shot.clearance, shot.regions)


def look_at(
    capture: Capture,
    finder: Finder,
    side_px: int,
    count: int,
    rigs: Rigs | None = None,
    thumbnail_px: int = THUMBNAIL_SIDE_PX,
    semantics: Semantics | None = None,
) -> Shot | str:
    """Return the shot, or the reason why there is none."""
    photo, shrink, decoded = capture.photo, _shrink_near(capture.photo, side_px), []
    for file in capture.files:
        try:
            pixels, has_spare_data = decode_and_check(file, 1 if capture.factors else shrink)
        except InputError:
            return (
                DAMAGED if len(capture.files) == 1 else f"{file.path.name} of its capture is damaged or cut short"
            )
        decoded.append(radiance_of(file, pixels) if capture.factors else pixels)
    usable = read_mask(photo.mask, photo) if photo.mask else None
    lead, alignment = [file.path for file in capture.files].index(photo.path), None
    pixels = decoded[lead]
    if rigs:
        alignment = rigs.align(capture, [band[..., 0] for band in decoded])
        usable = alignment.seen_by_all(capture, small_shape(photo)) & (True if usable is None else usable)
    if capture.factors:
        factors = np.array(capture.factors[lead : lead + photo.bands], np.float32)
        pixels = shrunk(pixels @ factors[:, None] / photo.bands, shrink)
    if usable is not None and not usable.any():
        return "its mask leaves nothing of it"
    regions = semantics.regions_in(pixels, photo) if semantics else None
    if semantics and regions and KEEP in semantics.numbers:
        usable = regions.of(KEEP) & (True if usable is None else usable)
        if not usable.any():
            return "the segmenter finds nothing in it that --keep names"
    grey, clearance = to_grey(pixels), None if usable is None else Clearance.of(usable)
    keypoints = _usable(finder.find(pixels, grey, [side_px], count), clearance, regions)
    look = Look(
        Kept(keypoints),
        Kept(_thumbnail(pixels, thumbnail_px)),
        crispness_of(grey),
        has_spare_data,
        alignment,
        Kept(clearance) if clearance else None,
        Kept(regions) if regions else None,
    )
    return Shot(capture, side_px, look)


def matchable(points: Array, clearance: Clearance | None, regions: Regions | None) -> Array:
    """Say which of (..., 2) points of the frame may be matched."""
    x, y = points[..., 0], points[..., 1]
    kept = clearance.at(x, y) > 0 if clearance else np.ones(x.shape, bool)
    return kept & ~regions.at(x, y, SURROUNDINGS, IGNORE) if regions else kept


def _usable(keypoints: Keypoints, clearance: Clearance | None, regions: Regions | None) -> Keypoints:
    return keypoints.subset(matchable(keypoints.points, clearance, regions)) if clearance or regions else keypoints


def _shrink_near(photo: Photo, side_px: int) -> int:
    return cheapest_shrink(max(photo.width, photo.height), 0.85 * side_px)


def _thumbnail(pixels: Array, side_px: int) -> Array:
    while max(pixels.shape) > 1.5 * side_px:
        pixels = halved(pixels)
    return pixels
