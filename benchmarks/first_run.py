"""first_run.py PHOTOS: installs Aerloom afresh, then times its first mosaic, its second, and its help."""

import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import print_table, timed, typical


def main(photos):
    with tempfile.TemporaryDirectory() as work:
        subprocess.run([sys.executable, "-m", "venv", work], check=True)
        subprocess.run([f"{work}/bin/pip", "install", "--quiet", Path(__file__).parents[1]], check=True)
        aerloom = f"{work}/bin/aerloom"
        runs = {name: timed(aerloom, "mosaic", photos, "-o", f"{work}/{name}.tif") for name in ("first", "second")}
        runs["`aerloom --help`"] = typical([timed(aerloom, "--help") for _ in range(9)])
    print_table(
        [{"run": name, "wall s": f"{run.wall_s:.2f}", "CPU s": f"{run.cpu_s:.2f}"} for name, run in runs.items()]
    )


if __name__ == "__main__":
    main(sys.argv[1])
