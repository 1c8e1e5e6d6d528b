import errno

import pytest

from aerloom import InputError
from aerloom.runtime.outputs import written_together


@pytest.mark.parametrize(
    ("failure", "seen_as"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), InputError)],
)
def test_a_failure_keeps_the_old_output_and_leaves_no_new_one(tmp_path, failure, seen_as):
    (tmp_path / "map").write_text("old")
    with pytest.raises(seen_as), written_together([tmp_path / "map", tmp_path / "report"]) as drafts:
        for draft in drafts:
            draft.write_text("new")
        raise failure
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"map": "old"}
