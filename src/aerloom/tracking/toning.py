"""Brings frames of any type and band count to the 8-bit RGB that the tracker works on."""

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.runtime.limits import MAX_FRAME_SIDE_PX

SAMPLE_SIDE_PX = 160
NARROWING = 0.02  # of the way, per frame


class Toner:
    """Stretches what is not 8-bit. The range widens at once and narrows slowly, so that nothing flickers."""

    def __init__(self) -> None:
        self._range: tuple[float, float] | None = None

    def __call__(self, frame: Array) -> Array:
        pixels = _checked(frame)
        if pixels.dtype != np.uint8:
            pixels = self._stretched(pixels)
        if pixels.ndim == 2:
            return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
        if (
            pixels.shape[2] == 3 and pixels.strides[2] < 0
        ):  # `bgr[..., ::-1]`, which NumPy copies thirty times slower
            return cv2.cvtColor(pixels[..., ::-1], cv2.COLOR_BGR2RGB)
        return np.ascontiguousarray(pixels) if pixels.shape[2] == 3 else cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)

    def _stretched(self, pixels: Array) -> Array:
        if pixels.dtype != np.uint16:
            pixels = pixels.astype(np.float32)
        skip = max(pixels.shape) // SAMPLE_SIDE_PX + 1
        # The median drops a sensor's dead pixels.
        sample = cv2.medianBlur(np.ascontiguousarray(pixels[::skip, ::skip]), 3)
        known = sample[np.isfinite(sample)]
        if len(known):
            low, high = float(known.min()), float(known.max())
            was_low, was_high = self._range or (low, high)
            self._range = (
                min(low, was_low + NARROWING * (low - was_low)),
                max(high, was_high + NARROWING * (high - was_high)),
            )
        low, high = self._range or (0, 0)
        gain = 220 / (high - low) if high > low else 1.0  # the rest is room for a small hot target
        return cv2.addWeighted(pixels, gain, pixels, 0, 10 - gain * low, dtype=cv2.CV_8U)


def _checked(frame: Array) -> Array:
    pixels = np.asarray(frame)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if (
        pixels.dtype.kind not in "buif"
        or pixels.ndim < 2
        or pixels.shape[2:] not in ((), (3,), (4,))
        or not pixels.size
    ):
        given = "None" if frame is None else f"{pixels.dtype} of shape {pixels.shape}"
        raise InputError(f"A frame must be an array of height x width, grey or RGB, not {given}.")
    if max(pixels.shape) > MAX_FRAME_SIDE_PX:
        raise InputError(
            f"A frame of {pixels.shape[1]} x {pixels.shape[0]} is past the limit of {MAX_FRAME_SIDE_PX:,} a side."
        )
    return pixels
