"""Frames of pads from known places, and an autopilot that a test steers by hand."""

from functools import cache

import cv2
import numpy as np

from aerloom import Lander
from aerloom.formats.mavlink import Link, dialect
from aerloom.geometry.lens import focal_of
from aerloom.geometry.rotations import body_to_ned
from aerloom.landing import artwork
from aerloom.landing.mount import Mount
from aerloom.landing.pads import pad_named
from aerloom.simulation.airfield import Airfield, Viewpoint, ground_of, printed, printed_pad, projected
from aerloom.simulation.autopilot import Pipe

WIDTH, HEIGHT, FOV, SIZE = 640, 480, 70, 0.6
DOWN = Mount().to_body
RIGHT_PARAMETERS = {"PLND_ENABLED": 1, "PLND_TYPE": 1, "PLND_YAW_ALIGN": 0, "PLND_LAG": 0.06}
RIGHT_PARAMETERS |= {"PLND_CAM_POS_X": 0, "PLND_CAM_POS_Y": 0, "PLND_CAM_POS_Z": 0}
RIGHT_PARAMETERS |= {"RTL_PLD_MD": 1, "PLD_BTOUT": 5, "PLD_HACC_RAD": 0.2}


@cache
def ground():
    return ground_of(None, np.random.default_rng(0), False)


def field(width=WIDTH, height=HEIGHT):
    return Airfield(ground(), width, height, focal_of(FOV) * width, np.random.default_rng(0))


def sheet(pad="h", **changes):
    return printed_pad(pad_named(pad), SIZE, False)._replace(**{"angle": 0.5, **changes})


def painted(sign="H", light=False, ring_px=10):
    """A pad in other proportions than ours."""
    drawing = np.full((800, 800), 255, np.uint8)
    if ring_px:
        cv2.circle(drawing, (400, 400), round(400 / artwork.SHEET - ring_px / 2), 0, ring_px, cv2.LINE_AA)
    strokes = {"H": [(-1, -1, -1, 1), (1, -1, 1, 1), (-1, 0, 1, 0)], "X": [(-1, -1, 1, 1), (-1, 1, 1, -1)]}
    for stroke in {**strokes, "T": [(-1, -1, 1, -1), (0, -1, 0, 1)], "": []}[sign]:
        cv2.line(drawing, *(400 + np.reshape(stroke, (2, 2)) * [70, 110]), 0, 36, cv2.LINE_AA)
    return printed(255 - drawing if light else drawing, SIZE, False)._replace(angle=1.0)


def viewpoint(place, angles_deg=(0, 0, 0), to_body=DOWN):
    return Viewpoint(np.array(place, float), body_to_ned(np.radians(angles_deg)) @ to_body)


def aimed(distance, tilt_deg, bearing_deg, aside_deg=(0, 0)):
    """A camera that sees the pad from this far off its axis."""
    attitude = body_to_ned(np.radians([0, tilt_deg, bearing_deg]))
    return Viewpoint(-distance * attitude[:, 2], attitude @ body_to_ned(np.radians([*aside_deg, 0])) @ DOWN)


def photo(airfield, camera, *things):
    return airfield.photograph(camera, things, np.zeros(2))


def true_box(airfield, camera, patch, pad="h"):
    outline = projected(airfield.to_frame(camera) @ patch._replace(side_m=SIZE).to_ground, pad_named(pad).outline)
    return np.append(outline.min(axis=0) + 0.5, np.ptp(outline, axis=0))


class Bench:
    """The aircraft is wherever the test puts it. Its own frame starts at `ORIGIN` from the pad."""

    ORIGIN = np.array([120.0, -45.0, 2.0])

    def __init__(self, make=dialect.MAV_AUTOPILOT_ARDUPILOTMEGA, parameters=None, to_body=DOWN, **options):
        ours, theirs = Pipe.pair()
        self.link, self.make, self.to_body = Link(lambda: theirs, "bench", 7, 1), make, to_body
        self.parameters = RIGHT_PARAMETERS | (parameters or {})
        self.time_s, self.field, self.notices, self.heard, self.is_silent = 0.0, field(), [], [], False
        self.offset, self._past = np.array(options.get("mount_offset", (0, 0, 0))), []
        options = {"pad_size": SIZE, "fov": FOV, **options}
        self.lander = Lander(
            connect=Link(lambda: ours, "bench"), notify=self.notices.append, clock=self.clock, **options
        )

    def clock(self):
        for message in self.link.receive(self.time_s):
            self.heard.append(message)
            if message.get_type() == "PARAM_REQUEST_READ":
                self.link.codec.param_value_send(
                    message.param_id.encode(), self.parameters[message.param_id], 9, 1, 0
                )
        if not self.is_silent:
            self.link.codec.heartbeat_send(dialect.MAV_TYPE_QUADROTOR, self.make, 0, 0, 0)
        return self.time_s

    @property
    def targets(self):
        self.clock()
        return [message for message in self.heard if message.get_type() == "LANDING_TARGET"]

    def fly(
        self, place, angles_deg=(0, 0, 0), *, frames=1, late=0, things=None, attitude=None, told=None, picture=None
    ):
        """Step 1/30 s. The picture is `late` frames old; `told` replaces the telemetry's angles and place."""
        for _ in range(frames):
            self.time_s += 1 / 30
            angles, stamp_ms = np.radians(angles_deg), round(1000 * self.time_s)
            if not self.is_silent and told != "nothing":
                told_angles, told_place = told or (angles, np.add(place, self.ORIGIN))
                self.link.codec.attitude_send(stamp_ms, *told_angles, 0, 0, 0)
                self.link.codec.local_position_ned_send(stamp_ms, *told_place, 0, 0, 0)
            camera = viewpoint(place + body_to_ned(angles) @ self.offset, angles_deg, self.to_body)
            self._past.append(camera if attitude is None else camera._replace(attitude=attitude))
            seen_from = self._past[max(len(self._past) - 1 - late, 0)]
            frame = (
                photo(self.field, seen_from, *([sheet()] if things is None else things))
                if picture is None
                else picture
            )
            status = self.lander.update(frame)
        return status

    def sway(self, seconds, **options):
        """Rock to and fro over the pad, as in gusts."""
        for _ in range(round(30 * seconds)):
            phase = 3 * self.time_s
            place = [0.2 * np.sin(phase), 0.2 * np.cos(0.7 * phase), -4]
            status = self.fly(place, [-5 * np.cos(0.7 * phase), 8 * np.sin(phase), 40], **options)
        return status
