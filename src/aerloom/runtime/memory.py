"""Steers glibc's allocator, which otherwise wastes time on small jobs and memory on large ones."""

import ctypes
import sys

import numpy as np

KEPT_BLOCK_BYTES = 32_000_000
LARGE_JOB_KB = 800_000


def keep_freed_blocks() -> None:
    """It gives large freed blocks back to the system, and each new array then pays for its pages again.

    It stops doing so for blocks up to the largest that it has seen freed.
    """
    np.empty(KEPT_BLOCK_BYTES, np.uint8)


def release_freed_blocks() -> None:
    """Between a large job's stages, what each thread has freed would add up to more than the job holds."""
    if sys.platform == "linux":
        import resource

        trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
        if trim and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > LARGE_JOB_KB:
            trim(0)
