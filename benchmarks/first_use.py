"""first_use.py VIDEO X,Y,W,H: times `track` and `land` before their pixel loops are compiled, and after."""

import os
import sys
import tempfile

from measuring import print_table, timed


def main(video, box):
    jobs = {"track": [video, "--box", box], "land": ["--camera", video, "--pad-size", "0.6"]}
    rows = []
    for job, options in jobs.items():
        with tempfile.TemporaryDirectory() as work:
            os.environ["NUMBA_CACHE_DIR"] = work
            runs = [
                timed(sys.executable, "-m", "aerloom", job, *options, "-o", f"{work}/{run}.csv") for run in "ab"
            ]
        rows.append(
            {"command": job, "first wall s": f"{runs[0].wall_s:.1f}", "later wall s": f"{runs[1].wall_s:.1f}"}
        )
    print_table(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
