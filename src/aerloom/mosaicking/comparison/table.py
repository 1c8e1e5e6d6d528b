"""The comparison's figures as a table."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerloom.mosaicking.methods import SLOTS
from aerloom.reporting.records import Record


@dataclass(frozen=True)
class Column:
    heading: str
    digits: int
    better: int  # 1 if more is better, -1 if less is, 0 if it depends


COLUMNS = {
    "seconds": Column("time, s", 1, -1),
    "cpu_seconds": Column("CPU s", 1, -1),
    "photos_matched": Column("photos matched", 0, 1),
    "correct_match_rate": Column("correct match rate", 3, 1),
    "held_out_rmse_px": Column("held-out RMSE, px", 2, -1),
    "held_out_median_px": Column("held-out median, px", 2, -1),
    "psnr_db": Column("PSNR, dB", 2, 1),
    "ssim": Column("SSIM", 3, 1),
    "seam_rmse": Column("seam RMSE", 2, -1),
    "entropy": Column("entropy, bits", 2, 0),
    "average_gradient": Column("average gradient", 2, 0),
    "standard_deviation": Column("standard deviation", 1, 0),
    "energy_gradient": Column("energy gradient", 0, 0),
}


def row_of(methods: Record, figures: Record, error: str | None = None) -> Record:
    """What is missing or no number becomes None."""
    known = {key: value for key, value in figures.items() if value is not None and np.isfinite(value)}
    rounded = {key: value if isinstance(value, int) else float(f"{value:.5g}") for key, value in known.items()}
    return methods | dict.fromkeys(COLUMNS) | rounded | {"error": error}


def varied_slots(rows: list[Record]) -> list[str]:
    return [slot for slot in SLOTS if len({row[slot] for row in rows}) > 1] or ["warp"]


def best_of(rows: list[Record]) -> Record:
    """Return the best value of each column that has one."""
    values = {key: {row[key] for row in rows} - {None} for key, column in COLUMNS.items() if column.better}
    return {key: (max if COLUMNS[key].better > 0 else min)(seen) for key, seen in values.items() if len(seen) > 1}


def write_table(path: Path, rows: list[Record]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.DictWriter(file, [*SLOTS, *COLUMNS, "error"])
        writer.writeheader()
        # A spreadsheet would take a message that starts with an option for a formula, and some files' names too.
        for row in rows:
            model = (
                row["segment"]
                if row["segment"][0].isalnum() or Path(row["segment"]).is_absolute()
                else f"./{row['segment']}"
            )
            writer.writerow(row | {"segment": model, "error": row["error"] and f"Failed: {row['error']}"})
