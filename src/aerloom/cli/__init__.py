"""The `aerloom` command. Its modules import the library only when a command runs, so that help is instant."""

import atexit
import gc
import logging
import os
import signal
import sys
from typing import Any

import click

from aerloom import AerloomError, __version__
from aerloom.cli.compare import compare
from aerloom.cli.console import exit_status
from aerloom.cli.demo import demo
from aerloom.cli.evaluate import evaluate
from aerloom.cli.land import calibrate, land, pad
from aerloom.cli.live import live
from aerloom.cli.mosaic import mosaic
from aerloom.cli.register import apply, register
from aerloom.cli.simulate import simulate
from aerloom.cli.track import track
from aerloom.cli.train import train
from aerloom.cli.translate import translate


class _Jobs(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AerloomError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(exit_status(error))
        except (KeyboardInterrupt, SystemExit) as stop:
            for note in getattr(stop, "__notes__", ()):
                click.echo(f"\n{note}", err=True)
            raise


@click.group(
    cls=_Jobs,
    commands=[
        apply,
        calibrate,
        compare,
        demo,
        evaluate,
        land,
        live,
        mosaic,
        pad,
        register,
        simulate,
        track,
        train,
        translate,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="aerloom")
def aerloom() -> None:
    """Put aerial images into one frame.

    Exit status: 0 done, 2 bad usage or input, 3 no trustworthy alignment.
    """


def _skip_last_collection() -> None:
    # PyTorch's bindings would report what is left uncollected as leaks.
    if "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    # Aerloom runs its own threads. BLAS would start one per core on import, which only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A video that cannot be read gets one sentence of ours, not the decoder's log, which shows passwords too.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    logging.getLogger("distributed.client").disabled = True  # so does a scheduler that is lost
    # Leave by an exception, so that unfinished outputs are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # The collector would walk the libraries' objects again and again while they load, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    aerloom(prog_name="aerloom")
