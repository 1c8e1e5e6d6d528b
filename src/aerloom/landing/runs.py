"""Connected parts of a mask, as runs of pixels. On rough ground this takes half the time of labelling each pixel."""

import numpy as np

from aerloom.arrays import Array
from aerloom.runtime.compiling import compiled


@compiled
def connected_runs(mask: Array) -> Array:
    """Return (n, 4): each run's row, its first column, the one after its last, and its part's number."""
    height, width = mask.shape
    runs, turns = np.empty((height * (width + 1) // 2, 4), np.int32), np.empty(width + 2, np.int32)
    count = above = 0
    for row in range(height):
        line, found, last = mask[row], np.uint32(0), np.uint8(0)
        for column in range(width):  # without a branch, which rough ground would make unpredictable
            turns[found] = column
            found, last = np.uint32(found + (line[column] != last)), line[column]
        turns[found], first = width, count
        for turn in range(0, found, 2):
            start, end, root = turns[turn], turns[turn + 1], count
            runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = row, start, end, count
            while above < first and runs[above, 2] < start:
                above += 1
            touching = above
            while touching < first and runs[touching, 1] <= end:
                other = touching
                while runs[other, 3] != other:
                    runs[other, 3] = runs[runs[other, 3], 3]
                    other = runs[other, 3]
                runs[max(root, other), 3] = root = min(root, other)
                touching += 1
            count += 1
        above = first
    parts = 0
    for run in range(count):  # a run points to an earlier one, which has its number by now
        is_root = runs[run, 3] == run
        runs[run, 3] = parts if is_root else runs[runs[run, 3], 3]
        parts += is_root
    return runs[:count]
