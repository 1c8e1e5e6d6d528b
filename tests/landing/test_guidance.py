import time

import numpy as np
import pytest
from airfields import Bench, photo, sheet, viewpoint
from scipy.spatial.transform import Rotation

from aerloom.formats.mavlink import dialect
from aerloom.landing.mount import Mount

PLACE = np.array([0.5, -0.3, -3.0])
ATTITUDES = [(0, 0, 0), (0, 0, 60), (8, -10, 179), (-12, 5, -95)]
PX4 = dialect.MAV_AUTOPILOT_PX4


def in_body(vector, angles_deg):
    return Rotation.from_euler("xyz", angles_deg, degrees=True).inv().apply(vector)


def place_of(target):
    return [target.x, target.y, target.z]


@pytest.mark.parametrize("angles", ATTITUDES)
def test_ardupilot_gets_the_pad_in_the_bodys_frame(angles):
    bench = Bench()
    bench.fly(PLACE, angles, frames=8)
    target, (forward, right, down) = bench.targets[-1], in_body(-PLACE, angles)
    assert (target.frame, target.position_valid) == (12, 1)
    assert place_of(target) == pytest.approx([forward, right, down], abs=0.03)
    assert target.distance == pytest.approx(np.linalg.norm(place_of(target)), rel=1e-6)
    # What ArduPilot makes of the angles, should a MAVLink 1 hop drop the position.
    assert [-np.tan(target.angle_y), np.tan(target.angle_x)] == pytest.approx(
        [forward / down, right / down], abs=0.005
    )


@pytest.mark.parametrize("angles", ATTITUDES)
def test_px4_gets_the_pads_absolute_place(angles):
    """PX4 needs `position_valid` and the frame LOCAL_NED, and then reads only the time, x, y and z."""
    bench = Bench(PX4)
    bench.fly(PLACE, angles, frames=8)
    target = bench.targets[-1]
    assert (target.frame, target.position_valid, target.get_msgbuf()[0]) == (1, 1, 0xFD)
    assert place_of(target) == pytest.approx(Bench.ORIGIN, abs=0.03)
    assert target.time_usec / 1e6 == pytest.approx(time.time(), abs=30)
    assert (target.get_srcSystem(), target.get_srcComponent()) == (7, 191)


def test_a_turned_tilted_and_offset_mount():
    # The picture's top is to the right wing, and the lens leans 20 degrees to the nose.
    cos, sin = np.cos(np.radians(20)), np.sin(np.radians(20))
    to_body = np.column_stack([[-cos, 0, sin], [0, -1, 0], [sin, 0, cos]])
    bench = Bench(to_body=to_body, mount_yaw=90, mount_tilt=20, mount_offset=(0.2, -0.1, 0.15))
    bench.fly([-1, 0, -3], (3, 4, 10), frames=8)
    assert place_of(bench.targets[-1]) == pytest.approx(in_body([1, 0, 3], (3, 4, 10)), abs=0.03)


@pytest.mark.parametrize(("flags", "yaw_deg"), [(32 + 16, -30), (64, 70), (16, 70), (0, -30)])
def test_a_gimbal(flags, yaw_deg):
    bench, angles = Bench(gimbal=True), (10, -8, 100)
    camera = Rotation.from_euler("xyz", (0, -80, 70), degrees=True).as_matrix()[:, [1, 2, 0]]
    assert bench.fly(PLACE, angles, frames=20, attitude=camera).state == "no-telemetry"
    assert not bench.targets
    told = Rotation.from_euler("xyz", (0, -80, yaw_deg), degrees=True).as_quat(scalar_first=True)
    for _ in range(8):
        bench.link.codec.gimbal_device_attitude_status_send(
            0, 0, round(1000 * bench.time_s), flags, told, 0, 0, 0, 0
        )
        bench.fly(PLACE, angles, attitude=camera)
    assert place_of(bench.targets[-1]) == pytest.approx(in_body(-PLACE, angles), abs=0.03)


def test_it_sends_nothing_but_targets_and_requests():
    bench = Bench()
    bench.sway(2)
    assert {message.get_type() for message in bench.heard} == {
        "HEARTBEAT",
        "PARAM_REQUEST_READ",
        "COMMAND_LONG",
        "LANDING_TARGET",
    }
    commands = {message.command for message in bench.heard if message.get_type() == "COMMAND_LONG"}
    assert commands == {dialect.MAV_CMD_SET_MESSAGE_INTERVAL}


def test_nothing_is_sent_for_a_lost_pad_or_a_stale_or_frozen_frame():
    bench = Bench()
    assert bench.fly(PLACE, frames=8).state == "sending"
    frame = photo(bench.field, viewpoint(PLACE), sheet())
    bench.fly(PLACE, picture=frame)
    count = len(bench.targets)
    assert bench.fly(PLACE, picture=frame, frames=40).state == "frozen"
    assert bench.lander.update(photo(bench.field, viewpoint(PLACE), sheet()), bench.time_s - 0.4).state == "stale"
    assert bench.fly(PLACE, things=[], frames=10).state == "searching"
    assert len(bench.targets) == count
    assert sum("frozen" in notice for notice in bench.notices) == 1


@pytest.mark.parametrize("told", [([0, np.nan, 0], PLACE), ([0, 0, 0], [np.inf, 0, np.nan]), "nothing"])
def test_px4_gets_nothing_without_sound_telemetry(told):
    bench = Bench(PX4)
    assert bench.fly(PLACE, frames=20, told=told).state == "no-telemetry"
    assert not bench.targets
    assert any("NaN" in notice for notice in bench.notices) == (told != "nothing")
    assert bench.fly(PLACE, frames=5).state == "sending"


def test_ardupilot_gets_the_cameras_own_measurement_under_nan_telemetry():
    bench = Bench()
    bench.fly(PLACE, (5, 0, 90), frames=20, told=([np.nan] * 3, [np.nan] * 3))
    assert place_of(bench.targets[-1]) == pytest.approx(in_body(-PLACE, (5, 0, 90)), abs=0.03)
    assert any("cannot be checked" in notice for notice in bench.notices)


def test_it_outlives_a_silent_autopilot():
    bench = Bench()
    bench.fly(PLACE, frames=8)
    bench.is_silent = True
    assert bench.fly(PLACE, frames=100).state == "no-link"
    bench.is_silent = False
    assert bench.fly(PLACE, frames=25).state == "sending"


def test_wrong_parameters_are_named():
    bench = Bench(parameters={"PLND_ENABLED": 0, "PLND_TYPE": 2, "PLND_CAM_POS_X": 0.1})
    assert [notice.split(":")[0] for notice in bench.notices[1:]] == ["PLND_ENABLED is 0", "PLND_TYPE is 2"]
    assert "RTL_PLD_MD is 0" in Bench(PX4, {"RTL_PLD_MD": 0}).notices[1]


@pytest.mark.parametrize("name", ["PLND_YAW_ALIGN", "PLND_CAM_POS_Y"])
def test_a_parameter_that_would_move_the_target_holds_it_back(name):
    bench = Bench(parameters={name: 9000}, mount_offset=(0.1, 0, 0))
    assert bench.fly(PLACE, frames=8).state == "held"
    assert not bench.targets
    assert name in bench.notices[1]


def test_a_second_aircraft_on_the_link_needs_naming():
    for system, state in ((None, "held"), (7, "sending")):
        bench = Bench(system=system)
        bench.link.codec.srcSystem = 8
        bench.clock()
        bench.link.codec.srcSystem = 7
        assert bench.fly(PLACE, frames=8).state == state


@pytest.mark.parametrize("late", [1, 4, 8])
def test_the_latency_is_measured_and_taken_out(late):
    bench = Bench(PX4)
    assert bench.sway(3, late=late).latency_s == pytest.approx(late / 30, abs=0.012)
    assert np.abs([place_of(target) - Bench.ORIGIN for target in bench.targets[-30:]]).max() < 0.05


@pytest.mark.parametrize(
    ("to_body", "advice"),
    [
        *((Mount.of(yaw).to_body, f"--mount-yaw {yaw} ") for yaw in (90, 180, 270)),
        (Mount().to_body * [-1, 1, 1], "mirrored"),
    ],
    ids=["90", "180", "270", "mirrored"],
)
def test_a_camera_the_wrong_way_round_stops_the_sending(to_body, advice):
    bench = Bench(to_body=to_body)
    assert bench.sway(2, late=3).state == "held"
    count = len(bench.targets)
    assert bench.fly([0, 0, -4], (0, 0, 40), frames=100).state == "held"
    assert len(bench.targets) == count
    assert advice in next(notice for notice in bench.notices if "does not move" in notice)


@pytest.mark.parametrize(("yaw", "pad_speed", "state"), [(180, 0, "held"), (0, 0, "sending"), (0, 0.3, "sending")])
def test_steady_flight_shows_a_reversed_camera_too(yaw, pad_speed, state):
    bench = Bench(to_body=Mount.of(yaw).to_body)
    for step in range(75):
        status = bench.fly([step / 50 - 0.8, 0, -4], things=[sheet(place=(0, pad_speed * step / 30))])
    assert status.state == state


def test_a_wrong_pad_size_stops_the_sending_once_the_aircraft_descends():
    bench = Bench(pad_size=2)
    assert [bench.fly([0, 0, step / 30 - 4]).state for step in range(55)][20::34] == ["sending", "held"]
    assert "3.3 times" in bench.notices[-1]


@pytest.mark.parametrize(("late", "is_advised"), [(2, False), (6, True)])
def test_a_lag_that_is_not_the_latency_is_named(late, is_advised):
    bench = Bench()
    bench.sway(4, late=late)
    assert any("is about 0.20 s and PLND_LAG is 0.06" in notice for notice in bench.notices) == is_advised
    assert len(bench.notices) == 1 + is_advised


def test_a_frozen_picture_with_live_noise():
    assert Bench().sway(2, late=1000).state == "held"
