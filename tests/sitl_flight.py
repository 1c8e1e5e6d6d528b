"""Starts ArduCopter's simulator and runs `aerloom simulate landing` against it, with the arguments given.

The simulator listens on every interface, so this must run in a network namespace of its own:

    unshare --net --map-root-user python tests/sitl_flight.py ARDUCOPTER --runs 10 --json
"""

import fcntl
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SET_FLAGS, UP = 0x8914, 1
QUADCOPTER = {"FRAME_CLASS": 1, "FRAME_TYPE": 0, "MOT_THST_HOVER": 0.39, "ARMING_CHECK": 0, "SIM_BARO_RND": 0}
SPEEDUP = 3

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit(__doc__)
fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "copter.parm").write_text("".join(f"{name} {value}\n" for name, value in QUADCOPTER.items()))
    start = [Path(sys.argv[1]).absolute(), "--model", "+", "--speedup", str(SPEEDUP), "--defaults", "copter.parm"]
    with subprocess.Popen(start, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as simulator:
        flight = [
            sys.executable,
            "-m",
            "aerloom",
            "simulate",
            "landing",
            "--sitl",
            "tcp:127.0.0.1:5760",
            *sys.argv[2:],
        ]
        status = subprocess.call(flight)
        simulator.kill()
sys.exit(status)
