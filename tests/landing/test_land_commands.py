import csv
import http.server
import json
import os
import socket
import subprocess
import threading
import time
from contextlib import closing, suppress

import cv2
import numpy as np
import pytest
from airfields import DOWN, FOV, HEIGHT, RIGHT_PARAMETERS, WIDTH, aimed, field, photo, sheet, viewpoint
from helpers import COMMAND
from PIL import Image, PdfParser

import aerloom
from aerloom.formats.mavlink import Link, dialect
from aerloom.formats.newest_frame import _caught_up
from aerloom.formats.video import Video, VideoFile, VideoFrame
from aerloom.geometry.lens import focal_of
from aerloom.landing import guidance
from aerloom.landing.optics import Optics

PLACE = [0.4, -0.2, -2.5]
LAND = ["land", "--pad", "h", "--pad-size", "0.6", "--fov", str(FOV)]


def film(path, frames):
    with closing(VideoFile(path, 30)) as video:
        for frame in frames:
            video.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB))
    return path


@pytest.fixture
def recording(tmp_path):
    airfield = field()
    cameras = (viewpoint(np.add(PLACE, step / 200)) for step in range(45))
    return film(
        tmp_path / "<i>.mp4", (photo(airfield, each, *[sheet()] * (n // 15 != 1)) for n, each in enumerate(cameras))
    )


@pytest.fixture
def stream():
    """An MJPEG camera on this machine, whose connection breaks once."""
    airfield = field()
    jpegs = [cv2.imencode(".jpg", photo(airfield, viewpoint(PLACE), sheet()))[1].tobytes() for _ in range(4)]

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            server.connections += 1
            with suppress(OSError):
                for number in range(10**5):
                    if server.drop.is_set():
                        return server.drop.clear()
                    jpeg = jpegs[number % 4]
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
                        % (len(jpeg), jpeg)
                    )
                    time.sleep(1 / 30)
            return None

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        server.connections, server.drop, server.url = (
            0,
            threading.Event(),
            f"http://127.0.0.1:{server.server_port}/video",
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def serve_autopilot(listener, count):
    """Answer one connection until this many targets have come, and return them."""
    connection, targets = listener.accept()[0], []
    connection.settimeout(0.05)
    codec, end_s = dialect.MAVLink(connection.makefile("wb", 0), 1, 1), time.monotonic() + 60
    with connection, codec.file:
        while len(targets) < count and time.monotonic() < end_s:
            codec.heartbeat_send(dialect.MAV_TYPE_QUADROTOR, dialect.MAV_AUTOPILOT_ARDUPILOTMEGA, 0, 0, 0)
            with suppress(TimeoutError):
                for message in codec.parse_buffer(connection.recv(4096)) or ():
                    targets += [message] * (message.get_type() == "LANDING_TARGET")
                    if message.get_type() == "PARAM_REQUEST_READ":
                        codec.param_value_send(
                            message.param_id.encode(), RIGHT_PARAMETERS[message.param_id], 9, 1, 0
                        )
    return targets


@pytest.mark.slow
def test_a_live_flight_survives_a_dropped_link_and_camera(tmp_path, stream):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(120)
        link = f"tcp:127.0.0.1:{listener.getsockname()[1]}"
        command = [*COMMAND, *LAND, "--camera", stream.url, "--connect", link, "--json"]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
            try:
                first = serve_autopilot(listener, 5)
                stream.drop.set()
                second = serve_autopilot(listener, 30)
                process.send_signal(2)
                record = json.loads(process.communicate(timeout=30)[0])
            finally:
                process.kill()
    assert (process.returncode, stream.connections, record["autopilot"]) == (0, 2, "ArduPilot")
    for target in (first[-1], second[-1]):
        assert [target.x, target.y, target.z] == pytest.approx(np.negative(PLACE), abs=0.04)
    assert record["counts"]["sending"] >= 30
    assert len(list(tmp_path.glob("landing-*"))) == 3


def test_a_recording_is_a_dry_run_even_with_a_link(run, tmp_path, recording):
    with socket.socket(type=socket.SOCK_DGRAM) as autopilot:
        autopilot.bind(("127.0.0.1", 0))
        autopilot.setblocking(False)
        link = f"udpout:127.0.0.1:{autopilot.getsockname()[1]}"
        done = run(*LAND, "--camera", recording, "--connect", link, "-o", "log.csv", "--json")
        with pytest.raises(BlockingIOError):
            autopilot.recv(100)
    record, rows = json.loads(done.stdout), list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert "dry run" in done.stderr
    assert (len(rows), record["counts"]["measured"], record["counts"]["sending"]) == (45, 30, 0)
    assert [float(rows[0][name]) for name in ("forward_m", "right_m", "down_m")] == pytest.approx(
        np.negative(PLACE), abs=0.04
    )
    assert [(gap["state"], gap["seconds"]) for gap in record["gaps"]] == [
        ("searching", pytest.approx(0.53, abs=0.1))
    ]
    page = (tmp_path / "log.report.html").read_text()
    assert "&lt;i&gt;.mp4" in page
    assert page.count('class="line"') == 4


def test_only_a_dry_run_may_leave_the_lens_unsaid(tmp_path, recording):
    record = aerloom.land(recording, tmp_path / "log.csv", pad_size=0.6).record
    assert "takes 70 degrees" in record["notices"][0]["text"]
    with pytest.raises(aerloom.InputError, match="--calibration"):
        aerloom.Lander("h", 0.6, connect=f"{tmp_path}/ttyNone")


def test_no_heartbeat(stream, tmp_path, monkeypatch):
    monkeypatch.setattr(guidance, "HEARTBEAT_WAIT_S", 0.3)
    with pytest.raises(aerloom.InputError, match=r"No heartbeat .* could not open port"):
        aerloom.land(stream.url, tmp_path / "log.csv", pad_size=0.6, fov=70, connect=f"{tmp_path}/ttyNone,57600")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("address", ["serial0", "tcp:host", "udp:host:99999", "flight.tlog"])
def test_bad_links(address):
    with pytest.raises(aerloom.InputError, match="is no link"):
        Link.to(address)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"camera": "/dev/video-that-is-not-there"}, "Cannot open camera"),
        ({"pad_size": None}, "--pad-size is missing"),
        ({"pad_size": 60}, "in metres"),
        ({"calibration": "camera.json"}, "in one way"),
        ({"fov": 1.2}, "in degrees"),
        ({"fov": None, "calibration": "camera.json"}, "is for 1280 x 720 and the camera gives 640 x 480"),
        ({"gimbal": True, "mount_yaw": 90}, "gimbal"),
    ],
)
def test_refusals_write_nothing(tmp_path, monkeypatch, recording, options, message):
    monkeypatch.chdir(tmp_path)
    lens = {"width": 1280, "height": 720, "focal_px": [900, 900], "centre_px": [640, 360], "distortion": [0] * 5}
    (tmp_path / "camera.json").write_text(json.dumps({"format": 1, "job": "calibrate", **lens}))
    with pytest.raises(aerloom.InputError, match=message):
        aerloom.land(**{"camera": recording, "pad_size": 0.6, "fov": 70, **options})
    assert len(list(tmp_path.iterdir())) == 2


def test_a_printed_pad_has_its_true_size(tmp_path):
    aerloom.print_pad(tmp_path / "pad.png", pad_size=0.15)
    with Image.open(tmp_path / "pad.png") as image:
        ring_px = aerloom.find_pad(np.array(image.convert("L")))[2]
        assert ring_px / image.info["dpi"][0] * 0.0254 == pytest.approx(0.15, rel=0.003)
    for paper, pages, size_mm in ((None, 1, (500, 500)), ("A4", 9, (210, 297))):
        aerloom.print_pad(tmp_path / "pad.pdf", pad="aruco:3", pad_size=0.4, paper=paper, overwrite=True)
        with PdfParser.PdfParser(str(tmp_path / "pad.pdf")) as pdf:
            assert len(pdf.pages) == pages
            assert np.array(pdf.read_indirect(pdf.pages[0])[b"MediaBox"][2:]) / 72 * 25.4 == pytest.approx(
                size_mm, abs=0.2
            )


def through_lens(frames, matrix, distortion):
    """Bend wide pinhole frames with OpenCV's own lens model."""
    pixels = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)
    rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), matrix, distortion).reshape(pixels.shape)
    x, y = cv2.split(rays * np.float32(focal_of(FOV) * 1000) + np.float32([499.5, 399.5]))
    return (cv2.remap(frame, x, y, cv2.INTER_LINEAR) for frame in frames)


@pytest.mark.slow
def test_calibration_recovers_a_lens(run, tmp_path):
    airfield, turns = field(1000, 800), np.linspace(0, 2 * np.pi, 120)
    cameras = (aimed(1.5, 35 * np.sin(2 * at), 60 * at, (17 * np.sin(3 * at), 12 * np.cos(at))) for at in turns)
    matrix, distortion = np.array([[560.0, 0, 326], [0, 560, 235], [0, 0, 1]]), np.array([-0.15, 0.03, 0, 0, 0])
    film(
        tmp_path / "pad.mp4", through_lens((photo(airfield, each, sheet()) for each in cameras), matrix, distortion)
    )
    record = json.loads(run("calibrate", "pad.mp4", "-o", "camera.json", "--json").stdout)
    assert record["focal_px"] == pytest.approx([560, 560], rel=0.01)
    assert record["centre_px"] == pytest.approx([326, 235], abs=3)
    assert Optics.of(tmp_path / "camera.json", None).size == (WIDTH, HEIGHT)

    corner = aimed(2.5, 10, 0, (22, 15))
    (frame,) = through_lens([photo(airfield, corner, sheet())], matrix, distortion)
    status = aerloom.Lander("h", 0.6, calibration=tmp_path / "camera.json", clock=lambda: 0).update(frame)
    assert status.position == pytest.approx(DOWN @ corner.attitude.T @ -corner.position, abs=0.03)


@pytest.mark.slow
def test_calibration_refuses_views_that_are_never_tilted(tmp_path):
    airfield = field()
    places = ([0.3 * np.sin(step / 5), 0.5 * np.cos(step / 5), -1.4] for step in range(40))
    film(tmp_path / "pad.mp4", (photo(airfield, viewpoint(place), sheet()) for place in places))
    with pytest.raises(aerloom.AlignmentError, match="tilted"):
        aerloom.calibrate(tmp_path / "pad.mp4", tmp_path / "camera.json")
    with pytest.raises(aerloom.AlignmentError, match="only 0 frames"):
        aerloom.calibrate(tmp_path / "pad.mp4", tmp_path / "camera.json", pad="aruco:1")
    assert not (tmp_path / "camera.json").exists()


def test_frames_that_piled_up_while_a_stream_was_opened_are_dropped():
    times_s = np.append(np.arange(60) * 0.003, 0.18 + np.arange(60) / 30)
    video = Video("stream", 25, None, [], (VideoFrame(number, time_s) for number, time_s in enumerate(times_s)))
    assert 60 < next(_caught_up(video, opening_s=2)).pixels < 72


@pytest.mark.parametrize("kind", ["udpin", "udpout", "serial"])
def test_links_of_every_kind(kind):
    beat = dialect.MAVLink_heartbeat_message(2, 3, 0, 0, 0, 3).pack(dialect.MAVLink(None, 1, 1))
    with socket.socket(type=socket.SOCK_DGRAM) as ours, socket.socket(type=socket.SOCK_DGRAM) as free:
        for each in (ours, free):
            each.bind(("127.0.0.1", 0))
        ours.settimeout(5)
        place, (near, far) = (ours if kind == "udpout" else free).getsockname(), os.openpty()
        free.close()
        with closing(
            Link.to(f"{os.ttyname(far)},57600" if kind == "serial" else f"{kind}:127.0.0.1:{place[1]}")
        ) as link:
            link.receive(0)
            link.write(b"hello")
            if kind == "serial":
                os.write(near, b"noise" + beat)
            else:
                ours.sendto(beat, ours.recvfrom(100)[1] if kind == "udpout" else place)
            time.sleep(0.2)
            assert link.receive(1)[-1].get_type() == "HEARTBEAT"
            link.write(b"hello")
            assert (os.read(near, 5) if kind == "serial" else ours.recv(100)) == b"hello"
        os.close(near)
        os.close(far)


def test_the_angle_of_view_spans_the_long_side_of_a_camera_that_is_turned():
    assert Optics.of(None, 90).lens_for(480, 640).to_rays(np.array([[0, 0.5]]))[0, 1] == pytest.approx(1)
