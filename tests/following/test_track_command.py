import csv
import json
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from videos import save, shot, stroll

import aerloom
from aerloom.formats.boxes import read_boxes
from aerloom.formats.video import shown_name

SHOTS = stroll(20) + [shot()] * 10 + [shot(250, 150)] * 15
BOX = SHOTS[0][1]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.slow
def test_a_row_per_frame_with_a_preview_and_scores(run, tmp_path):
    save(tmp_path / "clip.mp4", SHOTS)
    done = run("track", "clip.mp4", "--box", "60,80,48,48", "-o", "boxes.csv", "--preview", "seen.mp4", "--json")
    table = rows(tmp_path / "boxes.csv")
    assert json.loads(done.stdout)["frames"] == len(table) == len(SHOTS)
    assert [float(row["time_s"]) for row in table] == pytest.approx(np.arange(len(SHOTS)) / 25)
    assert [(table[at]["state"], table[at]["x"] == "") for at in (10, 28, 44)] == [
        ("tracking", False),
        ("absent", True),
        ("tracking", False),
    ]
    assert cv2.VideoCapture(str(tmp_path / "seen.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == len(SHOTS)

    np.savetxt(tmp_path / "a<b>.txt", [box or [np.nan] * 4 for _, box in SHOTS], delimiter=",")
    scores = json.loads(run("evaluate", "boxes", "boxes.csv", "a<b>.txt", "--json").stdout)
    assert scores["success"] > 80
    assert scores["box_while_absent"] <= 20
    assert run("evaluate", "boxes", "a<b>.txt", "boxes.csv", "-o", "plots.svg").returncode == 0
    assert len(ElementTree.parse(tmp_path / "plots.svg").findall(".//{*}path[@class='line']")) == 2


@pytest.mark.slow
def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path):
    (tmp_path / "frames").mkdir()
    for number, (frame, _) in enumerate(SHOTS[:15]):
        cv2.imwrite(str(tmp_path / "frames" / f"f{number}.PNG"), frame[..., 1].astype(np.uint16) * 100)
    result = aerloom.track(tmp_path / "frames", tmp_path / "boxes.csv", box=BOX, fps=10)
    assert read_boxes(result.path) == pytest.approx(np.array([box for _, box in SHOTS[:15]]), abs=4)
    assert rows(result.path)[-1]["time_s"] == "1.400"


def test_a_video_that_breaks_off_keeps_its_rows(run, tmp_path):
    path = save(tmp_path / "clip.avi", SHOTS, "MJPG")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = run("track", "clip.avi", "--box", "60,80,48,48", "-o", "boxes.csv")
    count = len(rows(tmp_path / "boxes.csv"))
    assert done.returncode == 2
    assert 10 < count < 30
    assert f"breaks off after {count} of its 45 frames. The {count} rows so far are in" in done.stderr


@pytest.mark.parametrize(
    ("video", "output", "box", "message"),
    [
        ("missing.mp4", "boxes.csv", BOX, "no file or folder"),
        ("notes.txt", "boxes.csv", BOX, "no video"),
        (".", "boxes.csv", BOX, "no pictures"),
        ("clip.mp4", "notes.txt", BOX, "exists"),
        ("clip.mp4", "clip.mp4", BOX, "input"),
        ("clip.mp4", "boxes.csv", (900, 0, 20, 20), "outside"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, video, output, box, message):
    save(tmp_path / "clip.mp4", SHOTS[:3])
    (tmp_path / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(aerloom.InputError, match=message):
        aerloom.track(tmp_path / video, tmp_path / output, box=box, preview=tmp_path / "seen.mp4")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_name_of_a_stream_shows_no_secret():
    assert shown_name("rtsp://pilot:se@cret@camera.example:554/live?key=1") == "rtsp://camera.example:554"
