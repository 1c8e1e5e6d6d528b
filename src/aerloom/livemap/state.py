"""What the page draws besides the picture. Its coordinates are metres east and south, or cells without a GPS."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.boundary import Polygon
from aerloom.geometry.earth import PlacedFrame
from aerloom.geometry.transforms import similarity_matrix, transformed
from aerloom.geometry.windows import Canvas
from aerloom.livemap.keys import Key
from aerloom.livemap.picture import LivePicture
from aerloom.mosaicking.overlays import svg_path
from aerloom.reporting.records import Record

RASTER_PX = 400
SLIVER = 0.06  # of a footprint; what is narrower is the ragged edge of the flight, and no gap


def map_state(keys: list[Key], picture: LivePicture, frame: PlacedFrame | None, boundary: list[Polygon]) -> Record:
    cell, flip = picture.lattice.cell_m, np.diag([1.0, -1, 1])
    to_page = flip @ (similarity_matrix(frame.factor, frame.shift) if frame else similarity_matrix(1 / cell))
    outlines = [transformed(to_page, key.outline) for key in keys if key.outline is not None]
    if not outlines:
        return {}
    wanted = (
        [[transformed(to_page, frame.from_degrees(*ring.T)) for ring in rings] for rings in boundary]
        if frame
        else []
    )
    corners = np.concatenate([*outlines, *(rings[0] for rings in wanted)])
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    track = transformed(to_page, np.array([key.camera.position[:2] for key in keys]))
    return {
        "extent": {
            "left": left,
            "top": top,
            "width": right - left,
            "height": bottom - top,
            "unit": "m" if frame else "px",
        }
        | {"bounds": _bounds(frame, left, top, right, bottom)},
        "matrix": (to_page @ flip @ similarity_matrix(cell, -cell * (0.5 + 0.5j)))[:2].T.ravel().tolist(),
        "tile_px": Canvas.BLOCK,
        "tiles": [[*block, version] for block, version in picture.tiles.items()],
        "track": svg_path([track], 1).removesuffix("Z"),
        "drone": svg_path(outlines[-1:], 1),
        "guessed": svg_path(
            [outline for outline, key in zip(outlines, keys, strict=False) if not key.is_matched], 1
        ),
        "gaps": svg_path(gaps(outlines, wanted, corners), 1),
    }


def _bounds(frame: PlacedFrame | None, left: float, top: float, right: float, bottom: float) -> list[float]:
    """Return what the pointer shows at the extent's sides: degrees, if they are known."""
    if not frame:
        return [left, bottom, right, top]
    return frame.plain.to_degrees(np.array([[left, -bottom], [right, -top]])).ravel().tolist()


def gaps(outlines: list[Array], wanted: list[Polygon], corners: Array) -> list[Array]:
    """Return the rings of the ground that no key frame shows, within the wanted area or the flight's hull."""
    low, step = corners.min(axis=0), np.ptp(corners, axis=0).max() / RASTER_PX

    def filled(polygons: list[Polygon]) -> Array:
        raster = np.zeros((RASTER_PX + 1,) * 2, np.uint8)
        for rings in polygons:
            cv2.fillPoly(raster, [np.rint((ring - low) / step).astype(np.int32) for ring in rings], [1])
        return raster

    # The hull of the frames' middles, since half a frame beyond the outer strips is seen but not flown.
    hull = cv2.convexHull(np.array([outline.mean(axis=0) for outline in outlines], np.float32))[:, 0]
    missing = filled(wanted or [[hull]]) > filled([[outline] for outline in outlines])
    side = max(round(SLIVER * np.ptp(outlines[-1], axis=0).max() / step / 2), 1)
    wide = cv2.morphologyEx(missing.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return [ring[:, 0] * step + low for ring in cv2.findContours(wide, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]]
