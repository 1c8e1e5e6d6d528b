"""A landing's log, a row per frame, and the record and report that sum it up."""

import math
from array import array
from collections.abc import Callable
from pathlib import Path

import numpy as np

import aerloom
from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.landing.lander import Lander
from aerloom.landing.status import STATES, LandingStatus
from aerloom.reporting.charts import Chart
from aerloom.reporting.pages import write_page
from aerloom.reporting.records import Record, write_record
from aerloom.runtime.outputs import written_together

FORMAT = 1
HEADER = "time_s,state,forward_m,right_m,down_m,north_m,east_m,below_m,error_m,latency_s"
GAP_S, MOST_GAPS = 0.3, 200


class FlightLog:
    def __init__(self, lander: Lander, write_line: Callable[[str], None], start_s: float) -> None:
        self._lander, self._write_line, self._start_s, self._rows = lander, write_line, start_s, array("d")
        write_line(HEADER)

    def add(self, status: LandingStatus) -> None:
        places = [[math.nan] * 3 if place is None else place.tolist() for place in (status.position, status.offset)]
        values = [
            *places[0],
            *places[1],
            *(math.nan if v is None else v for v in (status.error_m, status.latency_s)),
        ]
        time_s = status.time_s - self._start_s
        self._rows.extend([time_s, list(STATES).index(status.state), *values])
        cells = ("" if math.isnan(value) else f"{value:.4f}" for value in values)
        try:
            self._write_line(f"{time_s:.3f},{status.state},{','.join(cells)}")
        except InputError as error:  # a full disk must not end the guidance
            self._lander.notices.stand([str(error)])

    def report(self, camera: str, record_path: Path, page_path: Path) -> Record:
        rows, guidance = np.array(self._rows).reshape(-1, HEADER.count(",") + 1), self._lander.guidance
        states = rows[:, 1].astype(int)
        good = rows[states <= list(STATES).index("measured")]
        is_level = bool(len(good) and np.isfinite(good[:, 5]).mean() > 0.5)
        places = good[:, 5:8] if is_level else good[:, 2:5]
        good, places = good[np.isfinite(places[:, 0])], places[np.isfinite(places[:, 0])]
        aside_m = np.hypot(places[:, 0], places[:, 1])
        record: Record = {
            "format": FORMAT,
            "job": "land",
            "aerloom": aerloom.__version__,
            "camera": camera,
            "pad": self._lander.pad.name,
            "pad_size_m": self._lander.size_m,
            "autopilot": guidance.autopilot.kind if guidance else None,
            "mount_confirmed": bool(guidance and guidance.agreement.is_confirmed),
            "seconds": round(float(rows[-1, 0]), 2) if len(rows) else 0,
            "counts": dict(zip(STATES, np.bincount(states, minlength=len(STATES)).tolist(), strict=True)),
            "latency_s": round(float(np.median(good[:, 9])), 4) if len(good) else None,
            "last_offset_m": round(float(aside_m[-1]), 3) if len(good) else None,
            "last_height_m": round(float(places[-1, 2]), 3) if len(good) else None,
            "gaps": _gaps(rows, good[:, 0]),
            "notices": [
                {"time_s": round(max(time_s - self._start_s, 0), 2), "text": text}
                for time_s, text in self._lander.notices.told
            ],
        }
        across, up = ("east", "north") if is_level else ("right", "forward")
        spans = [(gap["start_s"], gap["start_s"] + gap["seconds"]) for gap in record["gaps"]]
        pieces = np.cumsum(np.diff(good[:, 0], prepend=0) > GAP_S)
        charts = [
            Chart.plan(
                "The aircraft from the pad", f"{across} (m)", f"{up} (m)", -places[:, 1], -places[:, 0], pieces
            ),
            Chart.over_time("Height above the pad (m)", good[:, 0], places[:, 2], record["seconds"], spans),
            Chart.over_time("Offset from the pad's middle (m)", good[:, 0], aside_m, record["seconds"], spans),
            Chart.over_time("Latency (ms)", good[:, 0], 1000 * good[:, 9], record["seconds"], spans),
        ]
        with written_together([record_path, page_path]) as (record_draft, page_draft):
            write_record(record_draft, record)
            content = {"name": page_path.name.removesuffix(".report.html"), "record": record, "states": STATES}
            write_page(page_draft, "landing.html", {**content, "charts": charts if len(good) else []})
        return record


def _gaps(rows: Array, good_s: Array) -> list[Record]:
    """Return the longest times without a measurement after the first one, each with its commonest state."""
    ends_s = np.append(good_s, rows[-1:, 0])
    lengths_s, gaps = np.diff(ends_s), []
    for index in sorted(np.argsort(-lengths_s)[:MOST_GAPS]):
        first, last = np.searchsorted(rows[:, 0], ends_s[index : index + 2], "right")
        if lengths_s[index] > GAP_S:
            states = rows[first:last, 1].astype(int)
            state = list(STATES)[np.bincount(states[states > 1]).argmax()] if (states > 1).any() else "no-camera"
            gaps.append({"start_s": round(ends_s[index], 2), "seconds": round(lengths_s[index], 2), "state": state})
    return gaps
