"""Splits the text tables that users type or export into cells."""

import csv
import re
from pathlib import Path

from aerloom.errors import InputError
from aerloom.formats.vendors import number
from aerloom.runtime.inputs import read_input

NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}


def read_lines(path: Path) -> list[str]:
    message = f"{path} is not a table in UTF-8 text; save it as CSV UTF-8."
    try:
        lines = read_input(path).decode("utf-8-sig").splitlines()
    except UnicodeError as error:
        raise InputError(message) from error
    if any("\0" in line or len(line) > csv.field_size_limit() for line in lines):
        raise InputError(message)
    return lines


def read_rows(path: Path) -> list[list[str]]:
    return [split_cells(line) for line in read_lines(path)]


def is_remark(cells: list[str]) -> bool:
    """Say whether a row among the data is empty, a comment, or words alone such as a repeated header."""
    return (
        not cells
        or (cells[0].startswith("#") and cells[0].lower() not in NO_VALUE)
        or not re.search(r"\d", "".join(cells))
    )


def column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", cell.lower().lstrip("# ")) for cell in cells]


def cell_numbers(cells: list[str]) -> list[float | None]:
    return [number(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")) for cell in cells]


def split_cells(line: str) -> list[str]:
    """Return a line's cells without the empty ones at its end.

    Commas separate only where nothing else does, since they may be decimal commas.
    """
    is_spaced = re.search(r"(?<![^ ])[-+]?[\d.,]*\d +[-+]?\d[\d.,]*(?![^ ])", line) and ", " not in line
    spaced = " " if is_spaced else ","
    separator = next((mark for mark in (";", "\t", "|", spaced) if mark in line), " ")
    row = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
