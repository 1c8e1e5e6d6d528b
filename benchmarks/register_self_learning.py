"""Recovers a known warp between two seasons by `self-learning`, and looks into the network's layers."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import torch
from measuring import print_table, timed
from register_templates import picture

import aerloom
from aerloom.formats.rasters import open_dataset
from aerloom.geometry.transforms import transformed
from aerloom.networks.running import load_model
from aerloom.training.loop import as_tensor
from aerloom.training.pairs import TrainingPair
from aerloom.training.self_learning import self_taught

# Degrees, scale and shift.
WARPS = ((15, 1.1, (20, 0)), (-15, 0.9, (-14, 14)), (15, 0.9, (0, -20)), (-15, 1.1, (14, 14)))
STRONG, MOSTLY = 0.9, 0.8  # of a neuron's 99th percentile, and of the samples that it answers strongly


def save(path, pixels):
    with open_dataset(path, "w", "GTiff", *pixels.shape[1::-1], pixels.shape[2], dtype="float32") as file:
        file.write(np.moveaxis(pixels, 2, 0))
    return path


def read(path):
    with open_dataset(path) as file:
        return np.moveaxis(file.read(), 0, 2).astype(np.float32)


def recoveries(july, november, work):
    """The files lose their georeferencing. The truth is the warp alone, though the two lie about 1 px apart."""
    reference, pixels, rows = save(work / "july.tif", read(july)), read(november), []
    height, width = pixels.shape[:2]
    points = np.dstack(np.meshgrid(*(np.linspace(0.15, 0.85, 9) * side for side in (width, height)))).reshape(-1, 2)
    for start, words in (("shipped weights", []), ("nothing", ["--weights", "none"])):
        errors, runs = [], []
        for degrees, scale, shift in WARPS:
            matrix = np.vstack([cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale), [0, 0, 1]])
            matrix[:2, 2] += shift
            bands = [
                cv2.warpAffine(band, matrix[:2], (width, height), flags=cv2.INTER_CUBIC, borderValue=np.nan)
                for band in cv2.split(pixels)
            ]
            moving = save(work / "november.tif", np.dstack(bands))
            command = "register", reference, moving, "-o", work / "out.tif", "--overwrite", "--json"
            runs.append(timed(sys.executable, "-m", "aerloom", *command, "--method", "self-learning", *words))
            assert json.loads(runs[-1].printed)["method"] == "self-learning"
            found = aerloom.Registration.load(work / "out.report.json").to_reference(transformed(matrix, points))
            errors.append(aerloom.metrics.checkpoint_rmse(found, points))
        times = {
            "most CPU s": f"{max(run.cpu_s for run in runs):.1f}",
            "wall s": f"{max(run.wall_s for run in runs):.1f}",
        }
        rows.append({"from": start, "RMSE px": ", ".join(f"{error:.2f}" for error in errors)} | times)
    print_table(rows)


@torch.no_grad()
def answers(lesson, pair, seed):
    """Return each layer's (samples, neurons), for as many matches as non-matches, and which are the matches."""
    contrasts, chosen, right, near, _ = map(as_tensor, lesson.batch([[pair]], np.random.default_rng(seed)))
    wrong = (
        torch.rand(near.shape, generator=torch.Generator().manual_seed(seed)).masked_fill(near.cpu(), -1).argmax(2)
    )
    ours, theirs = chosen.repeat(1, 2), torch.cat([right, wrong.to(right.device)], 1)
    tower, layers = lesson.network.tower_layers(contrasts.flatten(0, 1)[:, None]), []
    count, views = tower[-1].shape[-1], torch.arange(len(chosen))[:, None]
    for depth, values in enumerate(tower):
        stride = 2 if depth < 2 else 1
        start = (values.shape[-1] - (count - 1) * stride - 1) // 2
        centres = values[..., start::stride, start::stride][..., :count, :count].flatten(2).mT
        first, second = centres[2 * views, ours].flatten(0, 1), centres[2 * views + 1, theirs].flatten(0, 1)
        layers.append((first - second).abs())  # a neuron of the tower answers each patch by itself
    layers += lesson.network.deciding_layers(first, second)[:-1]
    return [values.cpu().numpy() for values in layers], (
        ours.new_tensor(range(ours.shape[1])) < right.shape[1]
    ).repeat(len(ours)).cpu().numpy()


def separability(values, labels):
    values, half = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-6), len(values) // 2
    machine = cv2.ml.SVM.create()
    machine.setKernel(cv2.ml.SVM_LINEAR)
    machine.setC(0.05)
    machine.setTermCriteria((cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 100_000, 1e-3))
    machine.train(values[:half], cv2.ml.ROW_SAMPLE, labels[:half].astype(np.int32))
    return np.mean(machine.predict(values[half:])[1][:, 0] == labels[half:])


def layers_table(july, november):
    pictures = picture(july), picture(november)
    lesson = self_taught(load_model("self-learning"), *pictures).eval()
    batches = [answers(lesson, TrainingPair("", "", (), pictures), seed) for seed in range(12)]
    labels, rows = np.concatenate([labels for _, labels in batches]), []
    names = [f"tower {depth}" for depth in range(1, 7)] + ["pair 1", "pair 2"]
    for depth, name in enumerate(names):
        values = np.concatenate([layers[depth] for layers, _ in batches])
        strong = values > STRONG * np.percentile(values, 99, axis=0)
        strong = strong[:, strong.sum(axis=0) >= 20]
        shares = labels @ strong.astype(float) / strong.sum(axis=0)
        matches, others = int((shares > MOSTLY).sum()), int((shares < 1 - MOSTLY).sum())
        row = {"layer": name, "linear SVM": f"{separability(values, labels):.1%}", "neurons": values.shape[1]}
        rows.append(
            row | {"for matches": matches, "for non-matches": others, "for both": len(shares) - matches - others}
        )
    print_table(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared", help="the test data")
    folder = parser.parse_args().shared / "data/geotiffs"
    seasons = folder / "landsat7_july.tif", folder / "landsat7_november.tif"
    with tempfile.TemporaryDirectory() as work:
        recoveries(*seasons, Path(work))
    layers_table(*seasons)


if __name__ == "__main__":
    main()
