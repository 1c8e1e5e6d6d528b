"""Runs a stage's pieces on all cores, in an order that does not depend on their timing."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from aerloom.errors import InputError

KEPT_BLOCK_BYTES = 32_000_000

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Told a stage's name, how many of its pieces are done, and how many there are, or 0 if that is not known."""


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    progress: Progress

    def stream(self, work: Callable[[Item], Result], items: Iterable[Item], spare: int = 2) -> Iterator[Result]:
        """Yield the results in order. Only one per worker and `spare` more are under way, which bounds the memory."""
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(self.executor.submit(work, item))
            if len(waiting) >= self.count + spare:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def map(self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(self.counted(stage, self.stream(work, items, spare=64), len(items)))

    def counted(self, stage: str, results: Iterable[Result], total: int) -> Iterator[Result]:
        if total:
            self.progress(stage, 0, total)
        for done, result in enumerate(results, 1):
            yield result
            self.progress(stage, done, total)


@contextmanager
def lean_libraries() -> Iterator[None]:
    """Hold OpenCV and BLAS to one thread. On arrays of our size, or beside our own threads, theirs only spin."""
    # glibc gives large freed blocks back to the system, and each new array then pays for its pages again.
    # It stops doing so for blocks up to the largest that it has seen freed.
    np.empty(KEPT_BLOCK_BYTES, np.uint8)
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        cv2.setNumThreads(opencv_threads)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_workers(count: int | None = None, progress: Progress | None = None) -> Iterator[Workers]:
    """Start `count` threads, or one per core."""
    count = core_count() if count is None else count
    if count < 1:
        raise InputError(f"--workers must be 1 or more, not {count}.")
    with lean_libraries():
        executor = ThreadPoolExecutor(count, "aerloom")
        try:
            yield Workers(executor, count, progress or (lambda stage, done, total: None))
        finally:
            executor.shutdown(cancel_futures=True)


class _InPlace(Executor):
    def submit(self, work: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(work(*arguments, **options))
        return future


def one_worker() -> Workers:
    """Return workers that do everything in the calling thread."""
    return Workers(_InPlace(), 1, lambda stage, done, total: None)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
