"""Prints a pad at its true size, on one sheet or across pages of office paper."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.landing.artwork import SHEET
from aerloom.landing.pads import PadName, checked_size, pad_named
from aerloom.reporting.records import Record
from aerloom.runtime.outputs import require_no_input, require_writable, written_together

FORMAT = 1
PAPERS_M = {"a4": (0.210, 0.297), "a3": (0.297, 0.420), "letter": (0.2159, 0.2794)}
INCH_M, FINEST_DPI, MOST_PX = 0.0254, 300, 6000
BORDER_M = 0.012  # that an office printer leaves, and that is cut off
LARGEST_PAGE_M, MOST_PAGES = 5.08, 200  # the first is PDF's own limit


@dataclass(frozen=True)
class Print:
    path: Path
    record: Record

    def summary(self) -> str:
        record = self.record
        pages = f"{record['pages']} pages, to be cut at the marks" if record["pages"] > 1 else "one page"
        return (
            f"Wrote {self.path}: {record['sheet_m']:g} m square, on {pages}. Print it at 100 %, and check that the "
            f"pad measures {record['pad_size_m']:g} m."
        )


def print_pad(
    output: str | os.PathLike[str],
    *,
    pad: PadName = "h",
    pad_size: float = 0.6,
    paper: str | None = None,
    overwrite: bool = False,
) -> Print:
    """Write a pad as PDF or PNG.

    Args:
        pad_size: In metres: the ring's outer diameter, or the marker's side.
        paper: a4, a3 or letter, to spread a PDF over such pages. By default it is one sheet, for a print shop.
    """
    path, design, sheet_m = Path(output), pad_named(pad), checked_size(pad_size) * SHEET
    kind = path.suffix.lower()
    if kind not in (".pdf", ".png") or (paper and kind != ".pdf"):
        raise InputError(f"A pad is written as .pdf, or on one sheet as .png, unlike {path}.")
    if paper and paper.lower() not in PAPERS_M:
        raise InputError(f"There is no paper named {paper}; choose from {', '.join(PAPERS_M)}.")
    if kind == ".pdf" and sheet_m > LARGEST_PAGE_M:
        raise InputError(f"A PDF cannot be {sheet_m:g} m wide; write a .png, and paint the pad from it.")
    require_no_input([path], [Path(str(pad))])
    require_writable([path], overwrite)
    side_px = 2 * round(min(sheet_m / INCH_M * FINEST_DPI, MOST_PX) / 2)
    drawing, px_per_m = design.draw(side_px), side_px / sheet_m
    if design.kind != "picture":
        _label(
            drawing,
            f"--pad {design.name} --pad-size {pad_size:g}",
            (side_px // 50, side_px - side_px // 50),
            side_px / 90,
        )
    pages = _pages(drawing, px_per_m, PAPERS_M[paper.lower()]) if paper else [drawing]
    first, *others = (Image.fromarray(page if design.kind == "picture" else page > 127) for page in pages)
    with written_together([path]) as (draft,):
        first.save(
            draft, dpi=(px_per_m * INCH_M,) * 2, save_all=kind == ".pdf", append_images=others, title=design.name
        )
    facts = {"pad": design.name, "pad_size_m": pad_size, "sheet_m": round(sheet_m, 4), "pages": len(pages)}
    return Print(path, {"format": FORMAT, "job": "pad", **facts})


def _pages(drawing: Array, px_per_m: float, paper_m: tuple[float, float]) -> list[Array]:
    border, (width, height) = round(BORDER_M * px_per_m), (round(side * px_per_m) for side in paper_m)
    across, down = width - 2 * border, height - 2 * border
    # Odd counts, so that no join runs through the inner mark.
    rows, columns = (math.ceil(len(drawing) / step) | 1 for step in (down, across))
    if rows * columns > MOST_PAGES:
        raise InputError(
            f"That would take {rows * columns} pages, past the limit of {MOST_PAGES}; print one sheet."
        )
    spare = rows * down - len(drawing), columns * across - len(drawing)
    whole, pages = np.pad(drawing, [(px // 2, px - px // 2) for px in spare], constant_values=255), []
    for row, column in np.ndindex(rows, columns):
        part = whole[row * down :, column * across :][:down, :across]
        page = np.pad(part, border, constant_values=255)
        for ends in (np.s_[: border * 3 // 4], np.s_[-border * 3 // 4 :]):
            page[[border, -border], ends] = page[ends, [border, -border]] = 0
        _label(
            page,
            f"row {row + 1} of {rows}, column {column + 1} of {columns}",
            (2 * border, border * 4 // 5),
            border / 4,
        )
        pages.append(page)
    return pages


def _label(page: Array, text: str, corner: tuple[int, int], height_px: float) -> None:
    cv2.putText(page, text, corner, cv2.FONT_HERSHEY_SIMPLEX, height_px / 22, [0])
