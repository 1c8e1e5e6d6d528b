"""Time and memory over a long run: a video is played to and fro, and its target is taken out again and again.

python benchmarks/track_endurance.py SEQUENCE [FRAMES]
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
from absences import KINDS, without_target
from measuring import print_table

import aerloom
from aerloom.formats.boxes import read_boxes
from aerloom.formats.video import open_video
from aerloom.runtime.libraries import lean_libraries

EVERY, ABSENT, PARTS = 400, 60, 5


def main(folder, count=100_000):
    truth = read_boxes(folder / "groundtruth.txt")
    with open_video(folder / "video.mp4") as video:
        frames = [frame.pixels for frame in video.frames]
    tracker, rows = aerloom.Tracker(frames[0], truth[0]), []
    for numbers in np.array_split(np.arange(1, int(count) + 1), PARTS):
        spent_ms, given = [], 0
        for number in numbers.tolist():
            index = abs((number + len(frames) - 1) % (2 * len(frames) - 2) - len(frames) + 1)
            frame, since = frames[index], number % EVERY - (EVERY - ABSENT)
            if since >= 0:
                frame, _ = without_target(
                    KINDS[number // EVERY % len(KINDS)], frame, truth[index], since, ABSENT - since
                )
            before = time.process_time()
            given += bool(tracker.update(frame))
            spent_ms.append(1000 * (time.process_time() - before))
        rows.append({
            "frames": f"{numbers[0]:,} to {numbers[-1]:,}",
            "with a box %": round(100 * given / len(numbers)),
            "mean ms": f"{np.mean(spent_ms):.2f}",
            "slowest 1 % from ms": f"{np.percentile(spent_ms, 99):.1f}",
            "their mean ms": f"{np.sort(spent_ms)[-len(spent_ms) // 100 :].mean():.1f}",
            "peak MB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
        })  # fmt: skip
    print_table(rows)


if __name__ == "__main__":
    with lean_libraries():
        main(Path(sys.argv[1]), *sys.argv[2:])
