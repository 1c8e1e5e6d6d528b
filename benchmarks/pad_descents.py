"""The pad's box over rendered descents, by condition.

python benchmarks/pad_descents.py PHOTOS [COUNT [SEED [PAD]]]
"""

import sys
import time
from collections import defaultdict

import numpy as np
from measuring import print_table

from aerloom.landing.pad_tracker import PadTracker
from aerloom.landing.pads import pad_named
from aerloom.reporting.box_scores import BoxScores
from aerloom.runtime.libraries import lean_libraries
from aerloom.simulation.descent import CONDITIONS, Descent, background_photos

FRAMES = 240


def follow(descent, pad, seconds):
    tracker, boxes, truth, measured = PadTracker(pad), [], [], []
    for shot in descent:
        start = time.process_time()
        boxes.append(tracker.update(shot.pixels) or [np.nan] * 4)
        seconds[tracker.state].append(time.process_time() - start)
        truth.append(shot.box)
        measured += [tracker.state == "tracking"] * np.isfinite(shot.box[0]).item()
    return {**BoxScores.of(np.array(boxes), np.array(truth)).figures, "measured": 100 * np.mean(measured)}


def main(photos, count=40, seed=0, pad="h"):
    photos, scores, seconds = background_photos(photos, int(seed)), defaultdict(list), defaultdict(list)
    follow(Descent("occlusion", pad_named(pad), None, 60, 0), pad, defaultdict(list))  # compiles
    for number in range(int(count)):
        condition = CONDITIONS[number % len(CONDITIONS)]
        descent = Descent(condition, pad_named(pad), photos[number % len(photos)], FRAMES, (int(seed), number))
        scores[condition].append(follow(descent, pad, seconds))
    scores["all"] = [each for runs in scores.values() for each in runs]
    print_table([
        {"condition": condition, "descents": len(runs)}
        | {
            name: f"{np.mean(values):.1f}"
            for name in ("precision", "success", "auc", "measured", "box_while_absent")
            if (values := [run[name] for run in runs if name in run])
        }
        for condition, runs in scores.items()
    ])  # fmt: skip
    print_table([{f"frames per CPU s, {state}": round(1 / np.mean(spent)) for state, spent in seconds.items()}])


if __name__ == "__main__":
    with lean_libraries():
        main(*sys.argv[1:])
