"""The live command on a stream, and on a folder that fills."""

import http.server
import json
import re
import shutil
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress

import pytest
import simplejpeg
from helpers import COMMAND
from pymavlink.dialects.v20 import ardupilotmega as dialect

from aerloom.mosaicking.footage import Footage, frames_of


@contextmanager
def running(folder, *arguments):
    """Yield a function that waits for a state of the page, and one that presses Ctrl-C and returns the record."""
    command = [*COMMAND, "live", *map(str, arguments), "-o", "map.tif", "--gsd", "0.4", "--port", "0", "--json"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:

        def until(condition):
            end_s = time.monotonic() + 90
            while not condition(state := json.load(urllib.request.urlopen(f"{url}state"))):
                assert time.monotonic() < end_s, state
                time.sleep(0.05)

        def finish():
            process.send_signal(2)
            return json.loads(process.communicate(timeout=90)[0])

        try:
            url = re.search(r"http://\S+", process.stderr.readline())[0]
            yield until, finish
        finally:
            process.kill()


@pytest.mark.slow
def test_a_stream_with_telemetry_that_stalls_and_returns(filmed, tmp_path):
    frames = [(simplejpeg.encode_jpeg(pixels), tags) for pixels, tags, _ in frames_of(filmed.photos[0], Footage())]
    flight, autopilot = {"at": 0, "until": 0, "stalled": False}, socket.socket(type=socket.SOCK_DGRAM)
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        link = free.getsockname()

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                while not flight["stalled"]:
                    jpeg, tags = frames[int(flight["at"])]
                    place = round(tags.latitude * 1e7), round(tags.longitude * 1e7), 206_000, 56_000
                    message = dialect.MAVLink_global_position_int_message(0, *place, 0, 0, 0, 65_535)
                    autopilot.sendto(message.pack(dialect.MAVLink(None, 1, 1)), link)
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
                        % (len(jpeg), jpeg)
                    )
                    flight["at"] = min(flight["at"] + 0.5, flight["until"])
                    time.sleep(1 / 25)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server, autopilot:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = f"http://127.0.0.1:{server.server_port}/video"
        with running(tmp_path, source, "--connect", f"udpin:127.0.0.1:{link[1]}") as (until, finish):
            until(lambda state: state["counts"]["matched"])
            flight["until"] = 32
            until(lambda state: flight["at"] == 32)
            flight["stalled"] = True
            until(lambda state: "No picture" in state["notice"])
            flight.update(stalled=False)
            until(lambda state: not state["notice"])
            flight["until"] = 55
            until(lambda state: flight["at"] == 55 and state["extent"]["unit"] == "m")
            record = finish()
        flight["stalled"] = True
        server.shutdown()
    assert (record["map"]["crs"], record["counts"]["skipped"]) == ("EPSG:32632", 0)
    assert record["map"]["height"] * 0.4 > 110


@pytest.mark.slow
def test_a_folder_with_a_photo_that_is_still_being_copied(flight, tmp_path):
    (folder := tmp_path / "card").mkdir()
    with running(tmp_path, folder) as (until, finish):
        for photo in flight.photos[:4]:
            shutil.copy(photo, folder)
        (folder / "late.jpg").write_bytes(flight.photos[4].read_bytes()[:30_000])
        until(lambda state: state["counts"] == {"matched": 4, "position": 0, "skipped": 1})
        shutil.copy(flight.photos[4], folder / "late.jpg")
        until(lambda state: state["counts"] == {"matched": 5, "position": 0, "skipped": 0})
        assert finish()["counts"]["matched"] == 5
