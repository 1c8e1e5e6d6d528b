"""A pad's box in each frame, with the interface of `Tracker`."""

from aerloom.arrays import Array
from aerloom.formats.video import USUAL_FPS
from aerloom.landing.follower import Follower
from aerloom.landing.pads import PadName, pad_named
from aerloom.landing.view import View
from aerloom.tracking.pose import Box
from aerloom.tracking.toning import Toner


class PadTracker:
    """Finds a pad with no box given, and follows it. `pad` is as for `find_pad`."""

    def __init__(self, pad: PadName = "h", *, fps: float = USUAL_FPS) -> None:
        self._pad, self._toner, self._fps, self._count = pad_named(pad), Toner(), fps, 0
        self._follower, self._size = Follower(self._pad), (0, 0)
        self.box: Box | None = None
        self.confidence, self.state = 0.0, "absent"

    def update(self, frame: Array) -> Box | None:
        """Return x, y, width and height of the pad's ring or square, cut to the frame, or None."""
        self.picture, self._count = self._toner(frame), self._count + 1
        view = View(self.picture)
        if (view.width, view.height) != self._size:
            self._follower, self._size = Follower(self._pad), (view.width, view.height)
        sight = self._follower.step(view, self._count / self._fps)
        self.box = view.box(sight.homography, self._pad.outline) if sight else None
        self.confidence = sight.confidence if sight and self.box else 0.0
        self.state = "absent" if not (sight and self.box) else "tracking" if sight.fit else "uncertain"
        return self.box
