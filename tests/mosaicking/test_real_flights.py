"""Real flights against an independent solution. They need the `shared` folder beside the project."""

import json
import subprocess
import sys

import pytest
from helpers import SHARED

from aerloom import AlignmentError

pytestmark = pytest.mark.skipif(
    not (SHARED / "data/flights").is_dir(), reason="the real flights are not in ../shared"
)


@pytest.mark.parametrize(
    ("folder", "checkpoints", "gsd", "count", "most"),
    [
        ("brighton", "brighton", 0.02, 18, {"local_px": 0.8, "shape_px": 2, "offset_m": 1, "patchwork": 2.8}),
        (
            "seneca_quarter",
            "seneca",
            None,
            167,
            {"local_px": 0.4, "shape_px": 1.5, "offset_m": 2, "patchwork": 0.7},
        ),
    ],
)
@pytest.mark.slow
def test_real_flight(make_map, folder, checkpoints, gsd, count, most):
    photos = SHARED / "data/flights" / folder
    result = make_map(photos, gsd=gsd)
    assert result.record["counts"] == {"matched": count, "position": 0, "skipped": 0}
    command = [
        SHARED / "tools/score_mosaic.py",
        result.path,
        SHARED / f"data/checkpoints/{checkpoints}.json",
        photos,
    ]
    score = json.loads(subprocess.check_output([sys.executable, *command]))
    medians = {name: score[name][0] if name.endswith("_px") else score[name] for name in most}
    assert all(medians[name] <= limit for name, limit in most.items()), medians
    assert score["found"] >= 0.96
    assert score["coverage"] >= 0.98
    assert score["scale"] == pytest.approx(1, abs=0.015)
    assert 0.9 <= score["sharpness"] <= 1.05
    assert 0.8 <= score["brightness"][0] <= score["brightness"][1] <= 1.25


@pytest.mark.slow
def test_a_video_with_the_horizon_in_view_is_no_map_of_the_ground(make_map, refusal):
    assert "horizon" in refusal(AlignmentError, SHARED / "data/sequences/uav_truck4_1/video.mp4")  # too stretched
    result = make_map(SHARED / "data/sequences/uav_building4/video.mp4")
    assert result.record["methods"]["warp"] == "elastic"
    assert "horizon" in result.summary()
