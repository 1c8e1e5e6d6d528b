"""Compares translation with MIND to the plain methods on thermal pairs, by the measures of Zhou et al."""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from measuring import print_table

import aerloom
from aerloom.registration.warp import Warp

SETS = ("roadscene", "mmim-thermal", "srif-thermal")
RUNS = {
    "`translate`": {"method": "translate"},
    "`mind`": {"method": "mind"},
    "`translate`, deformable": {"method": "translate", "transform": "deformable"},
    "`mind`, deformable": {"method": "mind", "transform": "deformable"},
    "`sift`": {"method": "sift"},
    "`phase-correlation`": {"method": "phase-correlation"},
}


def pictures_figures(result, reference, work):
    figures = []
    for fuse in (False, True):
        result.write(work / "out.tif", fuse=fuse, overwrite=True, workers=1)
        record = aerloom.evaluate_pair(reference, work / "out.tif")
        figures += [record[name] for name in ("mae", "psnr", "nmi")]
    return figures


def measure(folder, pair):
    """A refused pair is measured as it lies."""
    paths, points = (folder / pair["reference"], folder / pair["moving"]), np.array(pair["checkpoints"])
    results = {}
    for name, options in RUNS.items():
        try:
            results[name] = aerloom.register(*paths, **options)
        except aerloom.AlignmentError:
            results[name] = None
    any_result = next(filter(None, results.values()), None) or aerloom.register(*paths)
    results["the checkpoints' own fit"] = replace(
        any_result, warp=Warp(cv2.findHomography(points[:, :2], points[:, 2:])[0])
    )
    with tempfile.TemporaryDirectory() as work:
        return {
            name: [
                aerloom.metrics.checkpoint_rmse(result.to_reference(points[:, 2:]), points[:, :2])
                if result
                else np.nan,
                *pictures_figures(result or replace(any_result, warp=Warp(np.eye(3))), paths[0], Path(work)),
            ]
            for name, result in results.items()
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared", help="the test data")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    manifest = options.shared / "data/pairs/pairs.jsonl"
    pairs = [pair for pair in map(json.loads, manifest.read_text().splitlines()) if pair["set"] in SETS]
    with ProcessPoolExecutor(options.jobs) as pool:
        results = list(pool.map(partial(measure, manifest.parent), pairs))
    rows = []
    for name in results[0]:
        errors, *figures = np.array([result[name] for result in results]).T
        means = np.mean(figures, axis=1)
        row = {
            "method": name,
            "under 5 px": f"{np.sum(errors < 5)} of {len(errors)}",
            "refused": np.isnan(errors).sum(),
        }
        row["median px"] = f"{np.nanmedian(errors):.2f}"
        for picture, (mae, psnr, nmi) in zip(("aligned", "fused"), means.reshape(2, 3), strict=True):
            row[f"{picture}: MAE, PSNR, NMI"] = f"{mae:.2f}, {psnr:.2f}, {nmi:.4f}"
        rows.append(row)
    print_table(rows)


if __name__ == "__main__":
    main()
