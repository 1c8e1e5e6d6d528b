"""Measures the mosaic's error against the exact truth of simulated flights. Prints a Markdown table."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import print_table, timed

from aerloom.geometry.rotations import tilt_deg
from aerloom.simulation.accuracy import measure_against_truth

AERLOOM = Path(sys.executable).with_name("aerloom")
EXACT = "--gps-noise 0 --altitude-noise 0"
FLIGHTS = [
    EXACT,
    f"{EXACT} --photos 60 --relief 50",
    f"{EXACT} --photos 70 --pattern cross --tilt 15 --built 1",
    "--photos 12 --distortion -0.27 --gps-noise 0.02 --altitude-noise 0.03",
    "--photos 30 --pattern strip --gps-noise 1.5 --altitude-noise 3",
    "--photos 300 --extent 600 --width 800 --gps-noise 15 --altitude-noise 100",
]


def measure(options, work):
    truth = json.loads(
        timed(AERLOOM, "simulate", "flight", work / "photos", "--seed", 11, "--json", *options.split()).printed
    )
    run = timed(AERLOOM, "mosaic", work / "photos", "-o", work / "map.tif", "--json")
    record, errors = json.loads(run.printed), measure_against_truth(work / "map.tif", truth)
    solved = np.array([photo.get("tilt_deg", np.nan) for photo in record["photos"]])
    true = tilt_deg(np.array([photo["attitude"] for photo in truth["photos"]]))
    return {
        "`aerloom simulate flight`": f"`{options}`",
        "matched": record["counts"]["matched"],
        "error px": "{}, {}".format(*errors["error_px"]),
        "error m": errors["error_m"][0],
        "shape px": "{}, {}".format(*errors["shape_px"]),
        "scale": f"{errors['scale']:.4f}",
        "tilt error °": f"{np.nanmax(np.abs(solved - true)):.2f}",
        "CPU s": f"{run.cpu_s:.1f}",
        "peak MB": f"{run.peak_mb:.0f}",
    }


def main():
    rows = []
    for options in FLIGHTS:
        with tempfile.TemporaryDirectory() as work:
            rows.append(measure(options, Path(work)))
    print_table(rows)


if __name__ == "__main__":
    main()
