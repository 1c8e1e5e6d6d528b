"""Times and scores the mosaic on real flights, beside the floor and the peers. Prints Markdown tables."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import floor_s, print_table, timed, typical

HERE = Path(__file__).parent
AERLOOM = Path(sys.executable).with_name("aerloom")
PYTHON_CALL = "import sys, aerloom; aerloom.mosaic(*sys.argv[1:3], gsd=float(sys.argv[3]), overwrite=True)"


def benchmark(name, folder, gsd, stitcher_shrink, options, work):
    photos, output = sorted(folder.glob("*.[jJ][pP][gG]")), work / "map.tif"
    checkpoints = options.shared / f"data/checkpoints/{name}.json"
    command = [AERLOOM, "mosaic", folder, "-o", output, "--overwrite", "--json"]
    # Turn about, so that both see the same moods of the machine.
    floors, runs = zip(
        *((floor_s(photos), timed(*command, "--gsd", gsd)) for _ in range(options.repeats)), strict=True
    )
    floor, times, scores = median(floors), [], []

    def note(tool, run, used=None, scored=False):
        used = used or json.loads(run.printed)["counts"]["matched"]
        times.append({
            f"{name} (floor {floor:.2f} s)": tool,
            "photos": used,
            "CPU s": f"{run.cpu_s:.1f}",
            "floors": f"{run.cpu_s / floor:.1f}",
            "wall s": f"{run.wall_s:.1f}",
            "wall / CPU": f"{run.wall_s / run.cpu_s:.2f}",
            "peak MB": f"{run.peak_mb:.0f}",
        })  # fmt: skip
        if scored:
            score = timed(sys.executable, options.shared / "tools/score_mosaic.py", output, checkpoints, folder)
            scores.append(
                {name: tool} | {key: str(value).strip("[]") for key, value in json.loads(score.printed).items()}
            )

    note(f"`aerloom mosaic --gsd {gsd}`", typical(runs), scored=True)
    call = typical([timed(sys.executable, "-c", PYTHON_CALL, folder, output, gsd) for _ in range(options.repeats)])
    note(
        "the same through Python",
        call,
        json.loads(output.with_suffix(".report.json").read_text())["counts"]["matched"],
    )
    note("`aerloom mosaic`, own resolution", timed(*command))
    if options.peers:
        crs = json.loads(checkpoints.read_text())["crs"]
        run = timed(options.peers, HERE / "peers/colmap_orthority.py", folder, output, gsd, crs)
        note("pycolmap + Orthority", run, run.printed.split()[-1], scored=True)
        run = timed(options.peers, HERE / "peers/stitcher.py", folder, work / "stitched.jpg", stitcher_shrink)
        note("`cv2.Stitcher`" + ", half size" * (stitcher_shrink == 2), run, run.printed.split()[-1])
    print_table(times)
    print_table(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared", help="the test data and scorers")
    parser.add_argument("--seneca", type=Path, help="the folder of seneca's photos at full size")
    parser.add_argument("--peers", type=Path, help="the Python of the peers' environment (`make peers`)")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        benchmark("brighton", options.shared / "data/flights/brighton", 0.02, 1, options, Path(work))
        if options.seneca:
            benchmark("seneca", options.seneca, 0.05, 2, options, Path(work))


if __name__ == "__main__":
    main()
