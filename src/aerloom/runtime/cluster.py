"""Lends a job the workers of a Dask scheduler, or of any executor."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace

from aerloom.errors import InputError, ResourceError, missing_extra
from aerloom.runtime.workers import Workers

Scheduler = str | Executor | None

CONNECTING_S, FIRST_WORKER_S = 10, 60


@contextmanager
def with_cluster(workers: Workers, scheduler: Scheduler) -> Iterator[Workers]:
    if scheduler is None:
        yield workers
    elif isinstance(scheduler, Executor):
        yield replace(workers, cluster=Workers(scheduler, workers.count))
    elif isinstance(scheduler, str):
        with _dask(scheduler) as cluster:
            yield replace(workers, cluster=cluster)
    else:
        raise InputError(f"scheduler must be an address or an Executor, not a {type(scheduler).__name__}.")


@contextmanager
def _dask(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise missing_extra("--scheduler", "cluster") from error
    try:
        client = Client(address, timeout=CONNECTING_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ResourceError(
            f"No Dask scheduler answers at {address}; it states its address as it starts."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, FIRST_WORKER_S)
        except TimeoutError as error:
            raise ResourceError(
                f"The scheduler at {address} has no workers; start some with `dask worker`."
            ) from error
        try:
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))
        except KilledWorker as error:
            raise ResourceError("One piece of work stopped several workers; give each more memory.") from error
