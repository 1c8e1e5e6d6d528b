"""The manual's examples run as they are written."""

import re
import shlex
from pathlib import Path

import click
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


def test_the_commands_that_need_a_camera_a_cluster_or_long_training_are_well_formed():
    pages = [DOCS.parent / "README.md", *DOCS.glob("*.md"), *DOCS.parent.glob("src/aerloom/networks/*.md")]
    lines = [line for page in pages for line in re.findall("^aerloom .*", page.read_text("utf-8"), re.MULTILINE)]
    assert len(lines) > 30
    for line in lines:
        command, words = aerloom, shlex.split(line, comments=True)[1:]
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)


def test_every_option_is_in_the_manual():
    def options_of(command):
        inner = (name for own in getattr(command, "commands", {}).values() for name in options_of(own))
        return {*inner, *(option.opts[0] for option in command.params if option.opts[0].startswith("--"))}

    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    assert options_of(aerloom) - set(re.findall("--[a-z-]+", manual)) <= {"--version"}


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall("^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}

    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, name, anchor)


def run_examples(page, language):
    examples = "".join(re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL))
    if language == "python":
        exec(examples, {})
    for line in examples.splitlines() * (language == "sh"):
        assert CliRunner().invoke(aerloom, shlex.split(line)[1:], catch_exceptions=False).exit_code == 0
