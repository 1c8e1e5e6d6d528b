"""Trackers side by side on real videos, and on the same videos with the target taken out for a while.

python benchmarks/track_sequences.py SEQUENCES [--starts N] [--nano WEIGHTS] [--absences] [--only NAME ...]
"""

import argparse
import itertools
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from absences import KINDS, without_target
from measuring import print_table

import aerloom
from aerloom.formats.boxes import read_boxes
from aerloom.formats.video import open_video
from aerloom.reporting.box_scores import BoxScores
from aerloom.runtime.libraries import lean_libraries
from aerloom.tracking.correlation import PlainCore
from aerloom.tracking.frame import Frame
from aerloom.tracking.pose import Pose

ABSENT_FROM, MOST_ABSENT = 0.4, 60


class KcfAlone:
    def __init__(self, frame, box):
        self.pose = Pose.of(box)
        self.core = PlainCore(Frame(frame), self.pose, None)

    def update(self, pixels):
        frame = Frame(pixels)
        self.pose = self.core.follow(frame, self.core.locate(frame, self.pose), 1.0)
        return self.pose.box


class OpenCv:
    def __init__(self, create, frame, box):
        self.tracker = create()
        self.tracker.init(frame[..., ::-1].copy(), [round(value) for value in box])

    def update(self, frame):
        is_found, box = self.tracker.update(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        return box if is_found else None


def trackers(nano):
    return {
        "KCF alone": KcfAlone,
        "KCF in TLD": partial(aerloom.Tracker, core="plain-kcf"),
        "default": aerloom.Tracker,
        **({"nano": partial(aerloom.Tracker, core="nano", weights=nano)} if nano else {}),
        "OpenCV KCF": partial(OpenCv, cv2.TrackerKCF_create),
        "OpenCV TLD": partial(OpenCv, cv2.legacy.TrackerTLD_create),
        "OpenCV CSRT": partial(OpenCv, cv2.TrackerCSRT_create),
    }


def follow(make, folder, start, kind):
    truth, boxes, seconds = read_boxes(folder / "groundtruth.txt"), [], 0.0
    first = int(ABSENT_FROM * len(truth))
    last = first + min(len(truth) // 4, MOST_ABSENT)
    with open_video(folder / "video.mp4") as video:
        for number, (frame, _) in enumerate(video.frames):
            if kind and first <= number < last:
                frame, truth[number] = without_target(kind, frame, truth[number], number - first, last - number)
            if not number:
                box = truth[0] + (start > 0) * np.random.default_rng(start).uniform(-0.05, 0.05, 4) * np.tile(
                    truth[0, 2:], 2
                )
                tracker = make(frame, tuple(box.clip(0).tolist()))
            else:
                before = time.thread_time()
                box = tracker.update(frame)
                seconds += time.thread_time() - before
            boxes.append([np.nan] * 4 if box is None else box)
    return np.array(boxes, float), truth, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--starts", type=int, default=1)
    parser.add_argument("--nano")
    parser.add_argument("--absences", action="store_true")
    parser.add_argument("--only", nargs="*")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.sequences.glob("*/groundtruth.txt"))
    if options.absences:
        folders = [folder for folder in folders if np.isfinite(read_boxes(folder / "groundtruth.txt")).all()]
    rows = []
    for name, make in trackers(options.nano).items():
        if options.only and name not in options.only:
            continue
        if not name.startswith("OpenCV"):
            follow(make, folders[0], 0, KINDS[0])  # compiles
        cases = itertools.product(folders, range(options.starts), KINDS if options.absences else [None])
        boxes, truths, seconds = zip(*(follow(make, *case) for case in cases), strict=True)
        each = [BoxScores.of(*run).figures for run in zip(boxes, truths, strict=True)]
        pooled = BoxScores.of(np.vstack(boxes), np.vstack(truths)).figures
        means = {figure: np.mean([run[figure] for run in each]) for figure in ("precision", "success", "auc")}
        speed = {"frames per CPU s": round(sum(map(len, boxes)) / sum(seconds))}
        rows.append(
            {"tracker": name} | {figure: f"{value:.1f}" for figure, value in (pooled | means).items()} | speed
        )
    print_table(rows)


if __name__ == "__main__":
    with lean_libraries():
        main()
