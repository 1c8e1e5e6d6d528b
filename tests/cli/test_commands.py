import json
import os
import signal
import subprocess

import pytest
from helpers import COMMAND, copy_photos


@pytest.mark.slow
def test_a_log_gets_plain_lines_and_standard_output_only_the_record(run, flight, tmp_path):
    done = run("mosaic", flight.folder, "-o", "map.tif", "--gsd", "0.2", "--compress", "DEFLATE", "--json")
    assert done.returncode == 0
    assert json.loads(done.stdout) == json.loads((tmp_path / "map.report.json").read_text())
    assert "Finding keypoints: 18 of 18\n" in done.stderr
    assert "Photos: 18 matched, 0 placed from GPS alone, 0 skipped\n" in done.stderr
    assert not {"\x1b", "\r"} & set(done.stderr)
    assert "Warning" not in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["map.report.html", "map.report.json", "map.tif"]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.slow
def test_a_terminal_gets_bars(flight, tmp_path):
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    process = subprocess.Popen(
        [*COMMAND, "mosaic", flight.folder, "-o", tmp_path / "map.tif"], stderr=terminal, env=environment
    )
    os.close(terminal)
    shown = b""
    while b"Report:" not in shown:
        shown += os.read(screen, 65536)
    assert process.wait() == 0
    os.close(screen)
    assert "━".encode() in shown


def test_exit_statuses(run, flight, tmp_path):
    copy_photos([flight.photos[0], flight.photos[17]], tmp_path / "apart")
    for folder, status in (("missing", 2), ("apart", 3)):
        done = run("mosaic", folder, "-o", "map.tif", "--json")
        assert (done.returncode, done.stdout) == (status, "")
        assert done.stderr.splitlines()[-1].startswith("Error: ")
        assert "Traceback" not in done.stderr
    assert run("mosaic", "apart").returncode == 2


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_stopped_run_leaves_only_its_work(flight, tmp_path, stop):
    arguments = [*COMMAND, "mosaic", flight.folder, "-o", tmp_path / "map.tif", "--gsd", "0.017"]
    process = subprocess.Popen(
        arguments, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    while process.poll() is None and b"Blending" not in process.stderr.readline():
        pass
    process.send_signal(stop)
    said = process.communicate()[1]
    assert b"Traceback" not in said and b"The work so far is kept" in said
    assert process.returncode != 0
    assert [path.name for path in tmp_path.iterdir()] == ["map.aerloom-work"]


def test_simulate_then_mosaic(run):
    truth = json.loads(run("simulate", "flight", "photos", "--photos", 6, "--width", 480, "--json").stdout)
    assert len(truth["photos"]) == 6
    assert json.loads(run("mosaic", "photos", "-o", "map.tif", "--json").stdout)["counts"]["matched"] == 6


@pytest.mark.slow
def test_the_demo_states_its_error_and_its_report(run, tmp_path):
    done = run("demo", "--json")
    measured = json.loads(done.stdout)["against_truth"]
    assert measured["error_m"][0] < 0.5
    assert measured["shape_px"][1] < 1
    assert f"{measured['error_m'][0]:.2f} m in position" in done.stderr
    assert f"Report: {os.path.join('aerloom-demo', 'map.report.html')}" in done.stderr  # noqa: PTH118
    assert (tmp_path / "aerloom-demo/map.report.html").exists()
    assert run("demo").returncode == 2
