"""Finds a pad in one picture."""

from functools import lru_cache

from aerloom.arrays import Array
from aerloom.landing.finders import Finder
from aerloom.landing.pads import KEPT_PADS, PadName, pad_named
from aerloom.landing.view import View
from aerloom.tracking.pose import Box
from aerloom.tracking.toning import Toner

_finder_for = lru_cache(KEPT_PADS)(Finder)


def find_pad(frame: Array, pad: PadName = "h") -> Box | None:
    """Return x, y, width and height of the pad's ring or square, cut to the frame, or None if there is no pad.

    Args:
        frame: Height x width, grey or RGB, of any number type.
        pad: h, aruco:ID, apriltag:ID, or a picture's path.
    """
    finder, view = _finder_for(pad_named(pad)), View(Toner()(frame))
    return next((view.box(found.homography, finder.pad.outline) for found in finder.find(view)), None)
