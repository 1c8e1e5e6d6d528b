"""arosics_local.py REFERENCE MOVING: prints the CPU seconds that AROSICS's local mode takes to find the shifts."""

import sys
import time

from arosics import COREG_LOCAL

for _ in range(2):  # the first run loads what it needs
    start = time.process_time()
    COREG_LOCAL(
        *sys.argv[1:], grid_res=32, window_size=(64, 64), max_shift=10, CPUs=1, q=True, progress=False
    ).calculate_spatial_shifts()
print(time.process_time() - start)
