"""Reads a table of points that are known in both images."""

import re
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.tables import cell_numbers, column_names, is_remark, read_rows

COLUMNS = ("reference_x", "reference_y", "moving_x", "moving_y")


def read_checkpoints(path: Path) -> Array:
    """Return (n, 4) in the order of `COLUMNS`. A header that names them may put them in any order, among others."""
    rows: list[list[float | None]] = []
    order, width = None, len(COLUMNS)
    for line_number, cells in enumerate(read_rows(path), 1):
        names = column_names(cells)
        if set(COLUMNS) <= set(names):
            order, width = [names.index(name) for name in COLUMNS], len(cells)
            continue
        values = cell_numbers(cells)
        is_text = sum(value is not None for value in values) < 3
        is_title = is_text and not rows and order is None
        if is_title and len(cells) == len(COLUMNS) and all(re.search("[xy]", name) for name in names):
            raise InputError(
                f"The header on line {line_number} of {path} must name {', '.join(COLUMNS)}, so that their "
                "order is clear."
            )
        if is_title or (is_text and is_remark(cells)):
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
