"""Reads a table of points that are known in both images."""

import csv
import re
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.vendors import number

COLUMNS = ("reference_x", "reference_y", "moving_x", "moving_y")


def read_checkpoints(path: Path) -> Array:
    """Return (n, 4) in the order of `COLUMNS`. A header that names them may put them in any order, among others."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error
    rows: list[list[float | None]] = []
    order, width = None, len(COLUMNS)
    for line_number, line in enumerate(lines, 1):
        cells = _cells(line)
        names = [re.sub(r"[\s_-]+", "_", cell.lower().lstrip("# ")) for cell in cells]
        if set(COLUMNS) <= set(names):
            order, width = [names.index(name) for name in COLUMNS], len(cells)
            continue
        values = [number(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")) for cell in cells]
        is_text = sum(value is not None for value in values) < 3
        is_title = is_text and not rows and order is None
        if is_title and len(cells) == len(COLUMNS) and all(re.search("[xy]", name) for name in names):
            raise InputError(
                f"The header on line {line_number} of {path} must name {', '.join(COLUMNS)}, so that their "
                "order is clear."
            )
        if not cells or is_title or (is_text and line.lstrip().startswith("#")):
            continue
        row = [values[column] for column in order or range(width) if column < len(values)]
        if len(cells) > width or len(row) < len(COLUMNS) or None in row:
            raise InputError(
                f"Line {line_number} of {path} is not a checkpoint: it needs the numbers "
                f"{', '.join(COLUMNS)}, and a header if there are more columns."
            )
        rows.append(row)
    if not rows:
        raise InputError(f"{path} holds no checkpoints; each row needs {', '.join(COLUMNS)}.")
    return np.array(rows, float)


def _cells(line: str) -> list[str]:
    """Commas separate only where nothing else does, since they may be decimal commas."""
    spaced = " " if re.search(r"\d +-?\d", line) and ", " not in line else ","
    separator = next((mark for mark in (";", "\t", "|", spaced) if mark in line), " ")
    row = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
