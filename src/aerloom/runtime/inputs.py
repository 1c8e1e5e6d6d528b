"""Reads a small input file, with a plain message when that fails."""

from pathlib import Path

from aerloom.errors import InputError
from aerloom.runtime.limits import MAX_TEXT_BYTES


def read_input(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from error
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"{path} is larger than {MAX_TEXT_BYTES // 10**6} MB, the limit for tables and records.")
    return data
