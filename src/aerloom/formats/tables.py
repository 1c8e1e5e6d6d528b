"""Splits the text tables that users type or export into cells."""

import csv
import math
import re
from contextlib import suppress
from pathlib import Path

from aerloom.errors import InputError
from aerloom.formats.vendors import number
from aerloom.runtime.inputs import read_input

NO_VALUE = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_PLAIN_NUMBERS = re.compile(r"[-\d.]+(?:,[-\d.]+)*")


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
    with suppress(ValueError):  # nearly all rows are plain
        if math.isfinite(sum(values := [float(cell) for cell in cells])):
            return list(values)
    return [number(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")) for cell in cells]


def split_cells(line: str) -> list[str]:
    """Return a line's cells without the empty ones at its end.

    Commas separate only where nothing else does, since they may be decimal commas.
    """
    if _PLAIN_NUMBERS.fullmatch(line):
        return line.split(",")
    bare = re.sub(r'"[^"]*"', "_", line)  # what is quoted separates nothing
    is_spaced = re.search(r"(?<![^ ])[-+]?[\d.,]*\d +[-+]?\d[\d.,]*(?![^ ])", bare) and ", " not in bare
    weak, strong = " " if is_spaced else ",", max(";\t|", key=bare.count)
    is_in_a_name = bare.count(strong) == 1 and bare.count(weak) > 2 and strong != "\t"
    separator = strong if strong in bare and not is_in_a_name else weak if weak in bare else " "
    row = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
