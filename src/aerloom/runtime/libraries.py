"""Holds the libraries' own threads back while Aerloom's run."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController

from aerloom.runtime.memory import keep_freed_blocks

_LEANING, _RESTORE, _LEAN_USERS = threading.Lock(), ExitStack(), list[None]()


@contextmanager
def lean_libraries() -> Iterator[None]:
    """Hold OpenCV and BLAS to one thread. On arrays of our size, or beside our own threads, theirs only spin."""
    with _LEANING:  # the setting is the process's, so the last one out restores it
        if not _LEAN_USERS:
            keep_freed_blocks()
            _RESTORE.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
            _RESTORE.enter_context(_thread_pools().limit(limits=1))
        _LEAN_USERS.append(None)
    try:
        yield
    finally:
        with _LEANING:
            _LEAN_USERS.pop()
            if not _LEAN_USERS:
                _RESTORE.close()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
