"""Scores boxes against the truth by the one-pass protocol of the OTB benchmark (Wu et al. 2013)."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.boxes import read_boxes
from aerloom.reporting.charts import Chart
from aerloom.reporting.pages import write_page
from aerloom.reporting.records import Record
from aerloom.runtime.outputs import require_no_input, require_writable, written_together

FORMAT = 1
DISTANCES_PX, OVERLAPS = np.arange(51), np.linspace(0, 1, 21)
PRECISE_PX, SUCCESSFUL_OVERLAP = 20, 0.5

Boxes = str | os.PathLike[str] | Array


@dataclass(frozen=True)
class BoxScores:
    """Percentages. The curves are over `DISTANCES_PX` and `OVERLAPS`."""

    precision_curve: Array
    success_curve: Array
    box_while_absent: float | None
    none_while_present: float

    @classmethod
    def of(cls, boxes: Array, truth: Array) -> BoxScores:
        """The protocol knows no absence, so the last box is held while there is none."""
        given, present = ~np.isnan(boxes[:, 0]), ~np.isnan(truth[:, 0])
        held, true = boxes[np.maximum.accumulate(np.arange(len(boxes)) * given)][present], truth[present]
        distances = np.hypot(*(held[:, :2] - true[:, :2] + (held[:, 2:] - true[:, 2:]) / 2).T)
        return cls(
            100 * (distances[:, None] <= DISTANCES_PX).mean(axis=0),
            100 * (overlap(held, true)[:, None] > OVERLAPS).mean(axis=0),
            None if present.all() else 100 * float(given[~present].mean()),
            100 * float((~given[present]).mean()),
        )

    @property
    def figures(self) -> dict[str, float]:
        figures = {
            "precision": self.precision_curve[PRECISE_PX],
            "success": np.interp(SUCCESSFUL_OVERLAP, OVERLAPS, self.success_curve),
            "auc": self.success_curve.mean(),
            "box_while_absent": self.box_while_absent,
            "none_while_present": self.none_while_present,
        }
        return {name: round(float(value), 2) for name, value in figures.items() if value is not None}

    @property
    def charts(self) -> list[Chart]:
        precision, auc = self.figures["precision"], self.figures["auc"]
        distances = "largest distance between the centres (px)"
        return [
            Chart.of_frames(
                f"Precision at {PRECISE_PX} px: {precision:.1f}", distances, DISTANCES_PX, self.precision_curve
            ),
            Chart.of_frames(
                f"Success, area under the curve: {auc:.1f}", "least overlap", OVERLAPS, self.success_curve
            ),
        ]


def overlap(first: Array, second: Array) -> Array:
    """Return the intersection over the union of (..., 4) boxes."""
    ends = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    common = (ends - np.maximum(first[..., :2], second[..., :2])).clip(0).prod(axis=-1)
    return np.minimum(common / (first[..., 2:].prod(axis=-1) + second[..., 2:].prod(axis=-1) - common), 1)


def evaluate_boxes(
    boxes: Boxes, truth: Boxes, output: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> Record:
    """Score a track, and draw the precision and success plots into `output`, an SVG file.

    Args:
        boxes: A table or an (n, 4) array with x, y, width and height for each frame, NaN where there is no box.
        truth: The same.
    """
    (found, name), (true, true_name) = _table(boxes, "the track"), _table(truth, "the truth")
    if len(found) != len(true):
        raise InputError(
            f"There are {len(found)} frames in {name} and {len(true)} in {true_name}; each needs one row for every "
            "frame, with NaN while the target is absent."
        )
    if np.isnan(true).all():
        raise InputError(f"The target is in no frame of {true_name}.")
    scores = BoxScores.of(found, true)
    if output is not None:
        path = Path(output)
        if path.suffix.lower() != ".svg":
            raise InputError(f"The plots are SVG, so their name must end in .svg, unlike {path}.")
        require_no_input([path], [Path(name), Path(true_name)])
        require_writable([path], overwrite)
        with written_together([path]) as (draft,):
            write_page(draft, "box_plots.svg", {"name": Path(name).name, "charts": scores.charts})
    return {
        "format": FORMAT,
        "job": "evaluate boxes",
        "frames": len(true),
        **scores.figures,
        "precision_curve": scores.precision_curve.round(2).tolist(),
        "success_curve": scores.success_curve.round(2).tolist(),
    }


def _table(boxes: Boxes, role: str) -> tuple[Array, str]:
    if isinstance(boxes, str | os.PathLike):
        return read_boxes(Path(boxes)), os.fspath(boxes)
    try:
        return np.array([[np.nan] * 4 if box is None else box for box in boxes], float).reshape(len(boxes), 4), role
    except (TypeError, ValueError) as error:
        raise InputError(f"Each frame of {role} needs x, y, width and height, or None.") from error
