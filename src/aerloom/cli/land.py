import re
import sys
import time
from collections.abc import Callable
from typing import Any

import click

import aerloom
from aerloom.cli.console import (
    conclude,
    given,
    json_option,
    numbers_option,
    overwrite_option,
    pad_option,
    shown_progress,
)


def _resolution(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"\s*([0-9]{2,5})\s*[x,]\s*([0-9]{2,5})\s*", text.lower())):
        raise click.BadParameter(f"{text} is not a width and a height, such as 1280x720.")
    return int(sides[1]), int(sides[2])


@click.command()
@click.option(
    "--camera", required=True, metavar="SOURCE", help="A camera's number, a stream's address, or a recording."
)
@pad_option
@click.option("--pad-size", type=float, metavar="M", help="The ring's outer diameter, or the marker's side.")
@click.option(
    "--connect", metavar="URL", help="Such as /dev/serial0,921600 or udpin:127.0.0.1:14550. [default: a dry run]"
)
@click.option("--calibration", metavar="JSON", help="From `aerloom calibrate`.")
@click.option("--fov", type=float, metavar="DEG", help="Across the picture's long side, instead of a calibration.")
@click.option(
    "--resolution", callback=_resolution, metavar="WxH", help="To ask the camera for. [default: the calibration's]"
)
@click.option(
    "--mount-yaw", type=float, metavar="DEG", help="Of the picture's top, clockwise from the nose. [default: 0]"
)
@click.option("--mount-tilt", type=float, metavar="DEG", help="Forward from straight down. [default: 0]")
@numbers_option(
    "--mount-offset", "F,R,D", "The camera's metres forward, right and down from the aircraft's middle."
)
@click.option("--gimbal", is_flag=True, help="The camera's attitude comes over MAVLink.")
@click.option(
    "--system", type=click.IntRange(1, 255), metavar="ID", help="The aircraft, if there are several on the link."
)
@click.option("--memory", metavar="JSON", help="Keeps what is learned of the pad from flight to flight.")
@click.option("--duration", type=click.FloatRange(0, min_open=True), metavar="S", help="[default: until Ctrl-C]")
@click.option("-o", "--output", metavar="CSV", help="The flight log. [default: landing-DATE-TIME.csv]")
@overwrite_option
@json_option
def land(as_json: bool, **options: Any) -> None:
    """Tell an autopilot where the landing pad is. It never arms, changes mode or commands motion."""
    show, notify = _status_line()
    result = aerloom.land(**given(options), show=show, notify=notify)
    notify("")
    conclude(result.summary(), result.record, as_json)


@click.command()
@click.option("-o", "--output", required=True, metavar="PDF", help="Or a PNG.")
@pad_option
@click.option(
    "--pad-size", type=float, metavar="M", help="The ring's outer diameter, or the marker's side. [default: 0.6]"
)
@click.option("--paper", metavar="NAME", help="Spread it over pages of a4, a3 or letter. [default: one sheet]")
@overwrite_option
@json_option
def pad(as_json: bool, **options: Any) -> None:
    """Print a landing pad at its true size."""
    result = aerloom.print_pad(**given(options))
    conclude(result.summary(), result.record, as_json)


@click.command()
@click.argument("video")
@click.option("-o", "--output", required=True, metavar="JSON", help="For `aerloom land --calibration`.")
@pad_option
@overwrite_option
@json_option
def calibrate(as_json: bool, **options: Any) -> None:
    """Calibrate a camera from a VIDEO of the printed pad, seen tilted and in all parts of the picture."""
    with shown_progress() as progress:
        result = aerloom.calibrate(**given(options), progress=progress)
    conclude(result.summary(), result.record, as_json)


def _status_line() -> tuple[Callable[[Any], None], Callable[[str], None]]:
    """On a terminal the status overwrites itself. A log gets a line when the state changes, and every few seconds."""
    is_terminal, shown_s, shown_state = sys.stderr.isatty(), 0.0, ""
    wipe = "\r\x1b[K" * is_terminal

    def show(status: Any) -> None:
        nonlocal shown_s, shown_state
        wait_s = 0.2 if is_terminal else 1.0 if status.state != shown_state else 10.0
        if time.monotonic() - shown_s > wait_s:
            shown_s, shown_state = time.monotonic(), status.state
            click.echo(f"{wipe}{status}", err=True, nl=not is_terminal)

    return show, lambda text: click.echo(wipe + text, err=True, nl=bool(text))
