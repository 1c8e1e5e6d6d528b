"""Tables with a box for each frame: those that `aerloom track` writes, and the tracking benchmarks' truth."""

import re
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.tables import NO_VALUE, cell_numbers, column_names, read_rows

COLUMNS = ("x", "y", "width", "height")
HEADER = f"frame,time_s,{','.join(COLUMNS)},confidence,state"
_OTHER_NAMES = {"left": "x", "top": "y", "w": "width", "h": "height"}


def box_row(number: int, time_s: float, box: tuple[float, ...] | None, confidence: float, state: str) -> str:
    cells = ",".join(f"{value:.2f}" for value in box) if box else ",,,"
    return f"{number},{time_s:.3f},{cells},{confidence:.3f},{state}"


def read_boxes(path: Path) -> Array:
    """Return (frames, 4) in the order of `COLUMNS`, with NaN where the target is absent."""
    boxes: list[list[float | None]] = []
    frames: list[float | None] = []
    header, has_header, other_header = list(COLUMNS), False, 0
    for line_number, cells in enumerate(read_rows(path), 1):
        values = cell_numbers(cells)
        if len(values) != len(header) or None in values:
            names = [
                _OTHER_NAMES.get(name, name) for name in (own.removesuffix("_px") for own in column_names(cells))
            ]
            if set(COLUMNS) <= set(names):
                header, has_header = names, True
                continue
            if not _is_box(cells, values, header, not (boxes or has_header), f"Line {line_number} of {path}"):
                is_header = (
                    len(cells) == len(COLUMNS) and not boxes and all(len(cell.split()) < 3 for cell in cells)
                )
                other_header = other_header or line_number * is_header
                continue
        if other_header and not has_header:  # its boxes may go by their corners or their middles
            raise InputError(f"The header on line {other_header} of {path} must name {', '.join(COLUMNS)}.")
        row = dict(zip(header, values, strict=False))
        boxes.append(list(map(row.get, COLUMNS)))
        frames.append(row.get("frame", len(frames)))
    if not boxes:
        raise InputError(f"{path} holds no boxes; each row needs {', '.join(COLUMNS)}.")
    numbers = np.array(frames, float)
    order = numbers.argsort()
    if (np.diff(numbers[order]) != 1).any():
        raise InputError(f"The frame numbers in {path} skip or repeat; every frame needs one row.")
    table = np.array(boxes, float)[order]
    table[~(table[:, 2:] > 0).all(axis=1)] = np.nan  # some sets write zeros for an absent target
    return table


def _is_box(
    cells: list[str], values: list[float | None], header: list[str], may_be_title: bool, where: str
) -> bool:
    """Tell a box or an absent one from a title or a remark, and refuse what is neither."""
    known = [value is not None or cell.lower() in NO_VALUE for cell, value in zip(cells, values, strict=True)]
    is_title = may_be_title and len(cells) < len(COLUMNS) and not any(known[:1])
    is_remark = sum(known) <= len(cells) / 2 and not re.search(r"\d", "".join(cells))  # such as a row of units
    if is_remark or is_title or cells[0].startswith("#"):
        return False
    row = dict(zip(header, zip(values, known, strict=True), strict=False))
    box, readable = zip(*(row.get(name, (None, True)) for name in COLUMNS), strict=True)
    if len(cells) > len(header) or not all(readable) or 0 < box.count(None) < len(COLUMNS):
        raise InputError(
            f"{where} is not a box: it needs {', '.join(COLUMNS)} as numbers, or NaN while the target is absent, "
            "under a header with those names if there are more columns."
        )
    return True
