"""Times whole commands, each in a process of its own."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from statistics import median

FLOOR = """
import sys, time, cv2
cv2.setNumThreads(1)
start = time.process_time()
for path in sys.argv[1:]:
    cv2.imread(path)
print(time.process_time() - start)
"""


@dataclass(frozen=True)
class Run:
    cpu_s: float
    wall_s: float
    peak_mb: float
    printed: str


def timed(*command):
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak_mb, printed)


def typical(runs):
    """Return the median times and the highest peak."""
    times = median(run.cpu_s for run in runs), median(run.wall_s for run in runs)
    return Run(*times, max(run.peak_mb for run in runs), runs[-1].printed)


def floor_s(photos):
    """Return the CPU time in which one thread decodes every photo once, without starting Python."""
    return float(timed(sys.executable, "-c", FLOOR, *photos).printed)


def listed(values, digits=2):
    return ", ".join(f"{value:.{digits}f}" for value in values)


def print_table(rows):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    for cells in (columns, ["---"] * len(columns), *([row.get(column, "") for column in columns] for row in rows)):
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)
