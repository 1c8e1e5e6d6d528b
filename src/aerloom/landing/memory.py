"""Keeps what the classifier learned of a pad for the next flight."""

from pathlib import Path

import numpy as np

from aerloom.errors import InputError
from aerloom.landing.finders import Finder
from aerloom.reporting.records import read_record, write_record
from aerloom.runtime.outputs import require_writable, written_together

FORMAT = 1
JOB = "land --memory"


def recall(path: Path, finder: Finder) -> None:
    require_writable([path], overwrite=True)
    if not path.exists():
        return
    record = read_record(path, JOB, FORMAT)
    if record.get("pad") != finder.pad.name:
        raise InputError(
            f"{path} was learned on the pad {record.get('pad')}, not {finder.pad.name}; name another file."
        )
    try:
        learned = np.array(record["learned"], float).reshape(finder.classifier.trained.shape)
        finder.classifier.adopt(np.asarray_chkfinite(learned))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged; delete it to learn afresh.") from error


def keep(path: Path, finder: Finder) -> None:
    learned = finder.classifier.learned.round(6).tolist()
    with written_together([path]) as (draft,):
        write_record(draft, {"format": FORMAT, "job": JOB, "pad": finder.pad.name, "learned": learned})
