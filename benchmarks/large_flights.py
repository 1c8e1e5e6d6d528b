"""Measures how the mosaic's time, memory and error grow with the photos, and estimates a far larger flight."""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from measuring import print_table, timed

import aerloom
from aerloom.simulation.accuracy import measure_against_truth

AERLOOM = Path(sys.executable).with_name("aerloom")
ESTIMATED_PHOTOS = 100_000
# The time up to a stage's last piece counts for the stage, and the time before its first for the entry after it.
STAGES = {
    "Finding keypoints": ("keypoints", "reading tags"),
    "Matching": ("matching", "layout"),
    "Looking closer": ("matching", "layout"),
    "Chaining matches": ("tie points", "layout"),
    "Checking matches": ("tie points", "tie points"),
    "Triangulating": ("tie points", "tie points"),
    "Adjusting": ("adjustment", "tie points"),
    "Projecting": ("views and colour", "surface"),
    "Evening colours": ("views and colour", "views and colour"),
    "Choosing views": ("seams", "fitting the light"),
    "Blending": ("blends", "seams"),
    "Rendering": ("rendering", "writing"),
}
SHARED = "keypoints", "matching", "tie points", "views and colour", "seams", "blends", "rendering"


def by_stage(photos, output, scheduler=None):
    """Print this process's CPU seconds in each stage."""
    spent, last = Counter(), time.process_time()

    def note(name):
        nonlocal last
        spent[name] += time.process_time() - last
        last += time.process_time() - last

    def progress(stage, done, total):
        during, before = next((names for key, names in STAGES.items() if stage.startswith(key)), ("seams",) * 2)
        note(
            before
            if not done and stage != "Reading photos"
            else "keypoints"
            if stage == "Reading photos"
            else during
        )

    aerloom.mosaic(photos, output, scheduler=scheduler, overwrite=True, progress=progress)
    note("writing")
    print(json.dumps(spent))


def stages_of(photos, work, *scheduler):
    run = timed(sys.executable, __file__, "--one", photos, work / "map.tif", *scheduler)
    count = json.loads((work / "map.report.json").read_text())["counts"]["matched"]
    return run, count, Counter({name: 1000 * cpu_s / count for name, cpu_s in json.loads(run.printed).items()})


def growth_row(photos, work):
    run, count, stages = stages_of(photos, work)
    errors = measure_against_truth(work / "map.tif", json.loads((photos / "truth.json").read_text()))
    return stages, {
        "photos matched": f"{count:,}",
        "CPU ms a photo": f"{1000 * run.cpu_s / count:.0f}",
        "without starting Python": f"{stages.total():.0f}",
        "wall s": f"{run.wall_s:.0f}",
        "peak MB": f"{run.peak_mb:,.0f}",
        "targets found": f"{errors['found']:,} of {errors['targets']:,}",
        "error px": "{}, {}".format(*errors["error_px"]),
        "shape px": "{}, {}".format(*errors["shape_px"]),
    }


def on_cluster(photos, work):
    """Return the CPU time that the job's own process spends on each shared stage, in handing it out."""
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        return stages_of(photos, work, cluster.scheduler_address)[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=Path, help="a folder in which the simulated flights are kept")
    parser.add_argument("--real", type=Path, help="real photos, whose size the estimate then assumes")
    parser.add_argument("--one", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return by_stage(*options.one)
    with tempfile.TemporaryDirectory() as name:
        work, rows, columns = Path(name), [], {}
        flights = {count: (options.flights or work) / str(count) for count in (100, 1000, 10_000)}
        for count, folder in flights.items():
            if not folder.exists():
                timed(AERLOOM, "simulate", "flight", folder, "--photos", count, "--width", 480, "--seed", 11)
            columns[f"{count:,}"], row = growth_row(folder, work)
            rows.append(row)
        each = columns["10,000"].copy()
        if options.real:
            columns["real"] = stages_of(options.real, work)[2]
            each |= Counter(
                {name: columns["real"][name] for name in ("reading tags", "keypoints", "rendering", "writing")}
            )
        columns["handing out"] = on_cluster(flights[1000], work)
    print_table(rows)
    print_table([{"stage": name} | {key: f"{own[name]:.1f}" for key, own in columns.items()} for name in each])
    shared = sum(each[name] for name in SHARED)
    alone = each.total() - shared + sum(columns["handing out"][name] for name in SHARED)
    minutes = ESTIMATED_PHOTOS / 60_000
    return print_table(
        [
            {"workers": count, "shared, min": round(shared / count * minutes), "alone, min": round(alone * minutes)}
            for count in (1, 10, 100)
        ]
    )


if __name__ == "__main__":
    main()
