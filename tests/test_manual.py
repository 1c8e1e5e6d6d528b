"""The manual's examples run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import videos
from click.testing import CliRunner
from helpers import copy_photos
from scenes import UTM, ground, moved, other_sensor, save

from aerloom.cli import aerloom

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("language", ["sh", "python"])
@pytest.mark.parametrize(
    "page", ["mosaic.md", "large.md", "methods.md", "register.md", "learned.md", "learned-mosaic.md"]
)
@pytest.mark.slow
def test_examples(flight, tmp_path, monkeypatch, page, language):
    monkeypatch.chdir(tmp_path)
    copy_photos(flight.photos[:4], tmp_path / "photos")
    save("reference.tif", ground(), **UTM)
    for name in ("moving.tif", "other.tif"):
        save(name, other_sensor(ground()), **moved(UTM, 5, 3))
    run_examples(page, language)
    assert list(tmp_path.glob("*.html"))


@pytest.mark.parametrize(
    ("page", "language"),
    [
        ("track.md", "sh"),
        ("track.md", "python"),
        ("land.md", "sh"),
        ("simulation.md", "sh"),
        ("survey.md", "sh"),
        ("sensors.md", "sh"),
        ("live.md", "sh"),
        ("live.md", "python"),
    ],
)
@pytest.mark.slow
def test_other_examples(tmp_path, monkeypatch, page, language):
    monkeypatch.chdir(tmp_path)
    shots = videos.stroll()
    for name in ("flight.mp4", "descent.mp4"):
        videos.save(name, shots)
    np.savetxt("truth.txt", [box for _, box in shots])
    before = set(tmp_path.iterdir())
    run_examples(page, language)
    assert set(tmp_path.iterdir()) > before


def run_examples(page, language):
    examples = "".join(re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL))
    if language == "python":
        exec(examples, {})
    for line in examples.splitlines() * (language == "sh"):
        assert CliRunner().invoke(aerloom, shlex.split(line)[1:], catch_exceptions=False).exit_code == 0
