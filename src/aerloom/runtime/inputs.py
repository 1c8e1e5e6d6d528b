"""Reads a small input file, with a plain message when that fails."""

import os
from pathlib import Path

from aerloom.errors import InputError
from aerloom.runtime.limits import MAX_TEXT_BYTES

WORK_MARK = "aerloom-work"  # the file that tells a run's work folder, which holds no inputs


def read_input(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size until it is read.
            is_small = os.fstat(file.fileno()).st_size <= MAX_TEXT_BYTES
            data = file.read(MAX_TEXT_BYTES + 1) if is_small else b""
    except OSError as error:
        raise InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from error
    if not is_small or len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{path} is larger than {MAX_TEXT_BYTES // 10**6} MB, the limit for tables and records.")
    return data
