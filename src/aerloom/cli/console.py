"""What the commands share: their common options, and progress on standard error."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from aerloom.errors import AerloomError, AlignmentError

LOG_INTERVAL_S = 10


overwrite_option = click.option("--overwrite", is_flag=True, help="Replace existing outputs.")
workers_option = click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Threads. [default: one per core]"
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers do the work."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the run's record on standard output.")
pad_option = click.option("--pad", metavar="PAD", help="h, aruco:ID, apriltag:ID, or a picture. [default: h]")


def numbers_option[Command: Callable[..., Any]](
    name: str, parts: str, meaning: str
) -> Callable[[Command], Command]:
    """An option that takes one number for each of the `parts`, which commas divide."""

    def read(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
        if text is None:
            return None
        with suppress(ValueError):
            numbers = [float(word) for word in re.split(r"[,;\s]+", text.strip("()[] \t\r\n"))]
            if len(numbers) == len(parts.split(",")):
                return numbers
        raise click.BadParameter(f"{text} is not the numbers {parts}, with a point before their decimals.")

    return click.option(name, callback=read, metavar=parts, help=meaning)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Leave the others to the function's own defaults."""
    return {name: value for name, value in options.items() if value is not None}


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
