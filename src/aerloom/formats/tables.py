"""Splits the text tables that users type or export into cells."""

import csv
import re
from pathlib import Path

from aerloom.errors import InputError
from aerloom.formats.vendors import number
from aerloom.runtime.inputs import read_input


def read_rows(path: Path) -> list[list[str]]:
    """Return the cells of every line, without the empty ones at its end."""
    try:
        return [_cells(line) for line in read_input(path).decode("utf-8-sig").splitlines()]
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"{path} is not a table in UTF-8 text; save it as CSV UTF-8.") from error


def column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", cell.lower().lstrip("# ")) for cell in cells]


def cell_numbers(cells: list[str]) -> list[float | None]:
    return [number(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")) for cell in cells]


def _cells(line: str) -> list[str]:
    """Commas separate only where nothing else does, since they may be decimal commas."""
    spaced = " " if re.search(r"\d +-?\d", line) and ", " not in line else ","
    separator = next((mark for mark in (";", "\t", "|", spaced) if mark in line), " ")
    row = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
