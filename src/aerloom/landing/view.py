"""A frame with its lens. A pad's place in it is a homography from the pad, in pad sizes, to the camera's rays."""

import math
from functools import lru_cache

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.calibration import TYPICAL_FOCAL
from aerloom.geometry.lens import Lens, pixels_to_frame
from aerloom.landing.projection import pixels_of
from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Box

_NEAR_THE_MIDDLE = np.array([[0, 0], [1e-3, 0], [0, 1e-3]])
_usual_lens = lru_cache(Lens.for_size)


class View:
    def __init__(self, pixels: Array, lens: Lens | None = None) -> None:
        """`pixels` are 8-bit RGB."""
        self.frame, self.grey = Frame(pixels), Frame(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
        self.height, self.width = pixels.shape[:2]
        self.lens = lens or _usual_lens(self.width, self.height, TYPICAL_FOCAL)
        side, middle = float(max(self.width, self.height)), ((self.width - 1) / 2, (self.height - 1) / 2)
        self.projection = tuple(self.lens.terms.tolist()), self.lens.widest_ray_squared, side, *middle
        self.focal_px = self.lens.focal * side

    def to_pixels(self, homography: Array, places: Array) -> Array:
        """Project (..., 2) places of the pad."""
        pixels = pixels_of(self.projection, as_doubles(homography), as_doubles(places).reshape(-1, 2))
        return pixels.reshape(places.shape)

    def to_rays(self, pixels: Array) -> Array:
        return self.lens.to_rays(pixels_to_frame(pixels, self.width, self.height))

    def homography(self, places: Array, pixels: Array) -> Array:
        """Return the one that takes four places of the pad to these pixels."""
        rays = self.to_rays(pixels) * self.focal_px  # OpenCV rounds them to single precision
        scaled = cv2.getPerspectiveTransform(places.astype(np.float32), rays.astype(np.float32))
        return scaled / [[self.focal_px], [self.focal_px], [1]]

    def middle_and_axes(self, homography: Array) -> tuple[Array, Array]:
        """Return the pad's middle, and as columns its two axes there, in pixels."""
        points = self.to_pixels(homography, _NEAR_THE_MIDDLE)
        return points[0], (points[1:] - points[0]).T * 1e3

    def size_px(self, homography: Array) -> float:
        return self.focal_px * ray_size(homography)

    def holds(self, pixels: Array, margin_px: float = 0) -> Array:
        x, y = pixels[..., 0], pixels[..., 1]
        return (
            (x > margin_px) & (y > margin_px) & (x < self.width - 1 - margin_px) & (y < self.height - 1 - margin_px)
        )

    def box(self, homography: Array, outline: Array) -> Box | None:
        """Return the box around an outline, cut to the frame."""
        corners = (self.to_pixels(homography, outline) + 0.5).clip(0, [self.width, self.height])
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        return (left, top, right - left, bottom - top) if right > left and bottom > top else None

    def sample(self, pixels: Array, step_px: float) -> Array:
        """Return the grey at (rows, columns, 2) pixels that lie about a step apart."""
        level, shrink = self.grey.level_for(step_px)
        x, y = cv2.split((pixels.astype(np.float32, copy=False) + 0.5) / shrink - 0.5)
        return cv2.remap(level, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def ray_size(homography: Array) -> float:
    """Return the pad's size at its middle, in rays."""
    return math.sqrt(abs(cv2.determinant(homography) / homography[2, 2] ** 3))


def as_doubles(values: Array) -> Array:
    """Compiled code is compiled once more for each other type and layout, which must not happen in flight."""
    return np.ascontiguousarray(values, float)


def similarity(zoom: float = 1, angle: float = 0, x: float = 0, y: float = 0) -> Array:
    cos, sin = zoom * math.cos(angle), zoom * math.sin(angle)
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])
