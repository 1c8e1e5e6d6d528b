import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import aerloom
from aerloom.formats.mavlink import dialect

ARDUCOPTER = os.environ.get("AERLOOM_ARDUCOPTER")


@pytest.mark.slow
def test_a_descent_is_tracked_by_its_pad(run, tmp_path):
    assert run("simulate", "descent", "films", "--condition", "Occlusion", "--frames", 90).returncode == 0
    assert run("track", "films/00-occlusion/video.mp4", "--pad", "h", "-o", "boxes.csv").returncode == 0
    scores = aerloom.evaluate_boxes(tmp_path / "boxes.csv", tmp_path / "films/00-occlusion/groundtruth.txt")
    assert min(scores["precision"], scores["success"]) > 95
    assert scores["box_while_absent"] < 40
    assert sorted(path.name for path in (tmp_path / "films/00-occlusion").iterdir()) == [
        "groundtruth.txt",
        "truth.json",
        "video.mp4",
    ]


@pytest.mark.slow
def test_the_default_landing(run):
    record = json.loads(run("simulate", "landing", "--runs", 1, "--seed", 3, "--json").stdout)
    assert (record["landed"], record["wrong_messages"]) == (1, 0)
    assert record["miss_m"][0] < 0.15


@pytest.mark.parametrize(
    "options", [{"autopilot": "px4", "pad": "aruco:5"}, {"pad_speed": 0.5}], ids=["px4", "moving"]
)
def test_other_landings(options):
    record = aerloom.simulate_landing(height=4, offset=0.5, **options).record
    assert (record["landed"], record["wrong_messages"]) == (1, 0)
    assert record["miss_m"][0] < 0.15


@pytest.mark.slow
def test_a_vehicle_that_is_not_simulated_gets_no_command():
    heard, done = [], threading.Event()

    def real_vehicle():
        with listener.accept()[0] as connection, suppress(OSError):
            codec = dialect.MAVLink(connection.makefile("wb", 0), 1, 1)
            connection.setblocking(False)
            while not done.wait(0.05):
                codec.heartbeat_send(dialect.MAV_TYPE_QUADROTOR, dialect.MAV_AUTOPILOT_ARDUPILOTMEGA, 0, 0, 0)
                with suppress(BlockingIOError):
                    heard.extend(codec.parse_buffer(connection.recv(4096)) or ())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=real_vehicle, daemon=True).start()
        with pytest.raises(aerloom.InputError, match="is not simulated"):
            aerloom.simulate_landing(sitl=f"tcp:127.0.0.1:{listener.getsockname()[1]}")
        done.set()
    assert {getattr(message, "command", message.get_type()) for message in heard} == {
        "HEARTBEAT",
        dialect.MAV_CMD_SET_MESSAGE_INTERVAL,
    }


@pytest.mark.skipif(not ARDUCOPTER, reason="AERLOOM_ARDUCOPTER names no ArduCopter SITL binary")
def test_ten_landings_of_the_real_arducopter():
    flight = [sys.executable, Path(__file__).parents[1] / "sitl_flight.py", ARDUCOPTER, "--runs", "10", "--json"]
    record = json.loads(subprocess.check_output(["unshare", "--net", "--map-root-user", *flight]))
    print(record)
    assert record["landed"] == 10
    assert np.median(record["miss_m"]) <= 0.1


@pytest.mark.parametrize("pad", ["h", "aruco:1"])
@pytest.mark.slow
def test_nothing_is_compiled_in_flight(pad):
    code = f"""
import gc, numba, aerloom
def signatures():
    loops = [each for each in gc.get_objects() if isinstance(each, numba.core.registry.CPUDispatcher)]
    return {{f"{{each.__name__}}{{types}}" for each in loops for types in each.signatures}}
aerloom.Lander("{pad}", 0.6, fov=70)
before = signatures()
assert before and aerloom.simulate_landing(pad="{pad}", height=2.5, offset=0.3, workers=1).record["landed"]
print(sorted(signatures() - before))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
