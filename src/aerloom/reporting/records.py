"""A record is a job's result as JSON, with a `format` number."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.runtime.inputs import read_input

Record = dict[str, Any]


def record_text(record: Record) -> str:
    return json.dumps(record, indent=2, allow_nan=False)


def write_record(path: Path, record: Record) -> None:
    path.write_text(record_text(record) + "\n", encoding="ascii")


def read_record(path: Path, job: str, newest_format: int) -> Record:
    try:
        record = json.loads(read_input(path), parse_float=_finite, parse_constant=_finite)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}); name the file that `aerloom {job}` wrote.") from error
    if not isinstance(record, dict) or record.get("job") != job:
        raise InputError(f"{path} is not a record of `aerloom {job}`.")
    if record.get("format") not in range(1, newest_format + 1):
        raise InputError(
            f"{path} has format {record.get('format')!r}, not the number {newest_format}; try a newer Aerloom."
        )
    return record


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text[:20]} is no finite number")
    return value


def spread_of(lengths: Array) -> dict[str, float] | None:
    known = lengths[np.isfinite(lengths)]
    if not len(known):
        return None
    figures = {"median": np.median(known), "rms": np.sqrt(np.mean(known**2)), "max": known.max()}
    return {name: round(float(value), 3) for name, value in figures.items()}
