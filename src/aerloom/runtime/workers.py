"""Runs a stage's pieces on all cores or on a cluster, in an order that does not depend on their timing."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any

from aerloom.errors import InputError, ResourceError
from aerloom.kept import Kept
from aerloom.runtime.fingerprints import file_digest, program_digest
from aerloom.runtime.libraries import lean_libraries
from aerloom.runtime.memory import release_freed_blocks
from aerloom.runtime.store import Store

MOST_PER_TASK, TASKS_PER_WORKER = 32, 4  # a task costs a cluster a few milliseconds, as a small piece does
MOST_PER_THREAD_TASK = 4
FEWEST_AHEAD = 256  # tasks; an executor does not tell how many workers it has

Progress = Callable[[str, int, int], None]
"""Told a stage's name, how many of its pieces are done, and how many there are, or 0 if that is not known."""


def _silent(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Workers:
    """`stream` and `map` use this machine's threads. `share` uses the cluster, if there is one, and the store.

    Shared work must be a module's function, or a partial of one, and depend on its arguments alone.
    """

    executor: Executor
    count: int
    progress: Progress = _silent
    store: Store | None = None
    cluster: Workers | None = None

    @property
    def identity(self) -> None:
        """No result depends on who made it."""

    def quiet(self) -> Workers:
        return replace(self, progress=_silent)

    def stream[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item], spare: int = 2
    ) -> Iterator[Result]:
        """Yield the results in order. Only one per worker and `spare` more are under way, which bounds the memory."""
        waiting: deque[Future[Result]] = deque()
        try:
            for item in items:
                waiting.append(self.executor.submit(work, item))
                if len(waiting) >= self.count + spare:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            for future in waiting:
                future.cancel()

    def map[Item, Result](self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        # Waking this thread for each small piece would cost a tenth of the piece.
        runs = batched(items, min(max(len(items) // (8 * self.count), 1), MOST_PER_THREAD_TASK), strict=False)
        results = chain.from_iterable(self.stream(lambda run: list(map(work, run)), runs, spare=16))
        return list(self.counted(stage, results, len(items)))

    def counted[Result](self, stage: str, results: Iterable[Result], total: int) -> Iterator[Result]:
        if total:
            self.progress(stage, 0, total)
        for done, result in enumerate(results, 1):
            yield result
            self.progress(stage, done, total)
        release_freed_blocks()

    def share[Item, Result](
        self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Do small pieces side by side. Those that an earlier run did are read instead."""
        if self.cluster:
            return list(self.counted(stage, self._on_cluster(stage, work, items, MOST_PER_TASK), len(items)))
        return self.map(stage, self._keeping(stage, work), items)

    def share_large[Item, Result](
        self, stage: str, work: Callable[[Item, Workers], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """The same for pieces that fill the memory. On one machine they take turns, each with all of its threads."""
        if self.cluster:
            alone = partial(_with, work, Workers(_InPlace(), 1, _silent, self.store))
            return self.counted(stage, self._on_cluster(stage, alone, items, 1), len(items))
        if len(items) == 1:
            return map(self._keeping(stage, partial(_with, work, self)), items)
        quiet = partial(_with, work, self.quiet())
        return self.counted(stage, map(self._keeping(stage, quiet), items), len(items))

    def keep[Result](self, stage: str, work: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        """Do one piece in the calling thread, unless an earlier run did it."""
        release_freed_blocks()
        return self._keeping(stage, partial(_call, work))((arguments, options))

    def shelve[Result](self, value: Result) -> Kept[Result]:
        """Store what many pieces need, so that each is sent only its place."""
        return self.keep("Storing", Kept, value)

    def read_ahead(self, paths: Sequence[Path]) -> None:
        """Let a cluster read the files that work will be named by. Threads do so as they come to each."""
        if self.cluster and self.store:
            digests = self.elsewhere(file_digest, paths, MOST_PER_TASK)
            self.store.digests.update(zip(paths, self.counted("Reading photos", digests, len(paths)), strict=True))

    def elsewhere[Item, Result](
        self, work: Callable[[Item], Result], items: Sequence[Item], most: int = 1
    ) -> Iterator[Result]:
        """As `stream`, but on the cluster if there is one, with up to `most` items in a task."""
        if not self.cluster:
            yield from self.stream(work, items)
            return
        ahead = TASKS_PER_WORKER * self.cluster.count
        size = max(min(len(items) // ahead, most), 1)
        tasks = batched(items, size, strict=False)
        try:
            for results in self.cluster.stream(
                partial(_task, work, self.store, program_digest()), tasks, max(ahead, FEWEST_AHEAD)
            ):
                yield from results
        except (BrokenExecutor, CancelledError) as error:
            raise ResourceError("The workers stopped before they were done.") from error

    def _keeping[Item, Result](self, stage: str, work: Callable[[Item], Result]) -> Callable[[Item], Result]:
        if not (store := self.store):
            return work
        name = store.key_of(work)

        def kept(item: Item) -> Result:
            key = store.key_of(name, item)
            return store.reuse(key, stage) if key in store.earlier else _stored(work, store, (key, item))

        return kept

    def _on_cluster[Item, Result](
        self, stage: str, work: Callable[[Item], Result], items: Sequence[Item], most: int
    ) -> Iterator[Result]:
        store = self.store
        assert store
        name = store.key_of(work)
        keys = [store.key_of(name, item) for item in items]
        due = [job for job in zip(keys, items, strict=True) if job[0] not in store.earlier]
        store.flush()
        made = self.elsewhere(partial(_stored, work, store), due, most)
        return (store.reuse(key, stage) if key in store.earlier else next(made) for key in keys)


def _with[Item, Result](work: Callable[[Item, Workers], Result], workers: Workers, item: Item) -> Result:
    return work(item, workers)


def _call[Result](work: Callable[..., Result], given: tuple[tuple[Any, ...], dict[str, Any]]) -> Result:
    return work(*given[0], **given[1])


def _stored[Item, Result](work: Callable[[Item], Result], store: Store, job: tuple[bytes, Item]) -> Result:
    store.write(result := work(job[1]), job[0])
    return result


def _task[Item, Result](
    work: Callable[[Item], Result], store: Store | None, program: bytes, items: Sequence[Item]
) -> list[Result]:
    if program != program_digest():
        raise ResourceError("A worker has another version of Aerloom; install the same one everywhere.")
    if store and not store.folder.is_dir():
        raise ResourceError(f"A worker cannot see {store.folder}; give --work a folder that all machines share.")
    with lean_libraries():
        results = list(map(work, items))
    if store:
        store.flush()
    return results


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
            yield Workers(executor, count, progress or _silent)
        finally:
            executor.shutdown(cancel_futures=True)


class _InPlace(Executor):
    def submit[Result](self, work: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(work(*arguments, **options))
        return future


def one_worker() -> Workers:
    """Return workers that do everything in the calling thread."""
    return Workers(_InPlace(), 1)
