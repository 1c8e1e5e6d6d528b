"""What the commands share: their common options, and progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from aerloom.errors import AerloomError, AlignmentError

LOG_INTERVAL_S = 10

overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing outputs.")
workers_option = click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Threads. [default: one per core]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the run's record on standard output.")


def exit_status(error: AerloomError) -> int:
    return 3 if isinstance(error, AlignmentError) else 2


def conclude(summary: str, record: dict[str, Any], as_json: bool) -> None:
    from aerloom.reporting.records import record_text

    click.echo(summary, err=True)
    if as_json:
        click.echo(record_text(record))


@contextmanager
def shown_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a progress callback that draws bars on a terminal, and writes plain lines into a log."""
    if not sys.stderr.isatty():
        yield _line_writer()
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=5) as bars:

        def draw(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total or None)

        yield draw


def _line_writer() -> Callable[[str, int, int], None]:
    written = time.monotonic()

    def write(stage: str, done: int, total: int) -> None:
        nonlocal written
        if done == total or time.monotonic() - written > LOG_INTERVAL_S:
            written = time.monotonic()
            click.echo(f"{stage}: {done}" + f" of {total}" * bool(total), err=True)

    return write
