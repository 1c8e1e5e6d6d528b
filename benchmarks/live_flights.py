"""Measures mosaics from video, and the live map. Prints Markdown tables."""

import argparse
import json
import resource
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np
from measuring import listed, print_table, timed, typical

import aerloom
from aerloom.formats.video import open_video
from aerloom.mosaicking.footage import Footage, frames_of
from aerloom.simulation.accuracy import measure_against_truth, misfits_between_strips

HERE = Path(__file__).parent
AERLOOM = Path(sys.executable).with_name("aerloom")


def playing_s(video):
    with open_video(video) as source:
        return source.count / source.fps


def from_video(video, work):
    run = typical(
        [timed(AERLOOM, "mosaic", video, "-o", work / "batch.tif", "--overwrite", "--json") for _ in range(3)]
    )
    record = json.loads(run.printed)
    return {
        "video": f"{video.name}, {playing_s(video):.1f} s",
        "key frames matched": f"{record['counts']['matched']} of {len(record['photos'])}",
        "CPU s": f"{run.cpu_s:.1f}",
        "of the playing time": f"{run.cpu_s / playing_s(video):.2f}",
    }


def simulated(folder, work):
    truth, video, delays = json.loads((folder / "truth.json").read_text()), folder / "flight.mp4", []
    batch = from_video(video, work)
    with aerloom.LiveMosaic(work / "live.tif") as growing:
        url, tiles, start = growing.serve(0), set(), time.process_time()
        for pixels, tags, time_s in frames_of(video, Footage()):
            arrival = time.perf_counter()
            for key in growing.add(pixels, tags, time_s):
                # As the page does: the state, and then every tile that has changed.
                now = set(map(tuple, json.load(urllib.request.urlopen(f"{url}state"))["tiles"]))
                for column, row, _ in now - tiles:
                    urllib.request.urlopen(f"{url}tiles/{column}/{row}").read()
                tiles = now
                delays.append(time_s - key.time_s + time.perf_counter() - arrival)
        cpu_s, placements = time.process_time() - start, growing.placements
        numbered = {
            round(key.time_s * truth["fps"]): placements[key.path] for key in growing.key_frames if not key.reason
        }
        misfits = misfits_between_strips(numbered, truth)
        finished = growing.finish()
    print_table([{
        "live, of the playing time": f"{cpu_s / playing_s(video):.2f}",
        "from frame to page s": listed([np.median(delays), max(delays)]),
        "between strips px": listed(np.percentile(misfits, [50, 90, 100])),
        "finished, shape px": listed(measure_against_truth(finished.path, truth)["shape_px"]),
        "batch, shape px": listed(measure_against_truth(work / "batch.tif", truth)["shape_px"]),
    }])  # fmt: skip
    return batch


def key_frames(folder, work):
    photos, growing, times = sorted(folder.glob("*.jpg")), aerloom.LiveMosaic(work / "keys.tif"), []
    for photo in photos:
        start = time.process_time()
        growing.add(photo)
        times.append(time.process_time() - start)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print_table([{
        "key frames matched": f"{sum(key.status == 'matched' for key in growing.key_frames)} of {len(photos)}",
        "per CPU s": f"{len(times) / sum(times):.1f}",
        "in each fifth": ", ".join(f"{1 / part.mean():.1f}" for part in np.array_split(times, 5)),
        "peak MB": f"{peak_mb:.0f}",
    }])  # fmt: skip
    return growing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared", help="the test data")
    parser.add_argument("--simulated", type=Path, metavar="FOLDER", help="from `aerloom simulate video`")
    parser.add_argument("--key-frames", type=Path, metavar="FOLDER", help="photos that are all key frames")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if options.key_frames:  # first, so that the peak of memory is its own
            key_frames(options.key_frames, Path(work))
        rows = [from_video(options.shared / "data/video/village.mp4", Path(work))]
        print_table(rows + ([simulated(options.simulated, Path(work))] if options.simulated else []))


if __name__ == "__main__":
    main()
