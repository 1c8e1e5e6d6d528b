"""The manual's examples run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from scenes import UTM, ground, moved, other_sensor, save

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("language", ["sh", "python"])
@pytest.mark.parametrize("page", ["mosaic.md", "register.md"])
def test_examples(run, flight, tmp_path, monkeypatch, page, language):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(flight.folder, "photos")
    save("reference.tif", ground(), **UTM)
    for name in ("moving.tif", "other.tif"):
        save(name, other_sensor(ground()), **moved(UTM, 5, 3))
    examples = "".join(re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL))
    if language == "python":
        exec(examples, {})
    else:
        assert [run(*shlex.split(line)[1:]).returncode for line in examples.splitlines()] == [0] * examples.count(
            "\n"
        )
    assert list(tmp_path.glob("*.report.html"))
