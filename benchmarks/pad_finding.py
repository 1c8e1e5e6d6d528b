"""`find_pad` on photos of a real pad, and on pictures without one.

python benchmarks/pad_finding.py DATA [SEED]
"""

import csv
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from measuring import print_table

import aerloom
from aerloom.formats.video import open_video, read_picture
from aerloom.runtime.libraries import lean_libraries

PAD_FREE, NEAR_PX = 1000, 20


def pad_free(data, random):
    """Yield crops of drone photos at many sizes, frames of videos, and the pictures of the registration pairs."""
    photos = sorted(path for path in data.glob("flights/*/*") if path.suffix.lower() == ".jpg")
    for path in random.choice(photos, 100, replace=False):
        photo = read_picture(path)
        for _ in range(4):
            width = int(photo.shape[1] * random.uniform(0.2, 1))
            height = width * 9 // 16
            left, top = random.integers(np.array(photo.shape[1::-1]) - [width, height] + 1)
            yield path, cv2.resize(photo[top : top + height, left : left + width], (1280, 720), interpolation=3)
    videos = sorted(data.glob("**/*.mp4"))
    for path in videos:
        with open_video(path) as video:
            chosen = set(random.choice(video.count, 400 // len(videos), replace=False))
            yield from ((path, frame.pixels) for number, frame in enumerate(video.frames) if number in chosen)
    pictures = sorted(path for path in data.glob("pairs/**/*") if path.suffix in (".jpg", ".png"))
    for path in random.permutation(pictures):
        yield path, read_picture(path)


def main(data, seed=0):
    rows = list(csv.DictReader((data / "pads/boxes.csv").read_text().splitlines()))
    near = wrong = 0
    for row in rows:
        truth = np.array([row[name] for name in ("x", "y", "width", "height")], float)
        if box := aerloom.find_pad(read_picture(data / "pads" / row["file"])):
            miss = np.array(box) - truth
            is_near = np.hypot(*(miss[:2] + miss[2:] / 2)) <= NEAR_PX
            near, wrong = near + is_near, wrong + (not is_near)
    count, false, seconds = 0, 0, []
    for _, (path, picture) in zip(range(PAD_FREE), pad_free(data, np.random.default_rng(int(seed))), strict=False):
        start = time.process_time()
        box = aerloom.find_pad(picture)
        seconds += [time.process_time() - start] * (picture.shape[:2] == (720, 1280))
        count, false = count + 1, false + bool(box)
        if box:
            print(f"A pad in {path} at {np.round(box)}", file=sys.stderr)
    print_table([{
        "found within 20 px": f"{near} of {len(rows)}",
        "elsewhere": wrong,
        "found where there is none": f"{false} of {count}",
        "720p frames per CPU s": round(1 / np.mean(seconds)),
    }])  # fmt: skip


if __name__ == "__main__":
    with lean_libraries():
        main(Path(sys.argv[1]), *sys.argv[2:])
