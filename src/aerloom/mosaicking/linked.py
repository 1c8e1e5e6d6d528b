"""What every way of placing the photos starts from."""

from dataclasses import dataclass
from pathlib import Path

from aerloom.mosaicking.captures import Batch
from aerloom.mosaicking.intake import Intake, require_two_photos
from aerloom.mosaicking.layout import Layout
from aerloom.mosaicking.linking import link_photos
from aerloom.mosaicking.methods import Methods
from aerloom.mosaicking.shots import Shot, look_at_photos
from aerloom.mosaicking.telemetry import Telemetry
from aerloom.runtime.workers import Workers


@dataclass(frozen=True)
class Seen:
    batch: Batch
    shots: list[Shot]
    reasons: dict[Path, str]  # for the files that gave no shot


@dataclass(frozen=True)
class Linked(Seen):
    telemetry: Telemetry
    layout: Layout


def see(batch: Batch, intake: Intake, methods: Methods, workers: Workers) -> Seen:
    shots, reasons = look_at_photos(batch.captures, methods.finder, workers)
    require_two_photos(len(shots), intake.names, reasons | intake.skipped)
    return Seen(batch, shots, reasons)


def link(seen: Seen, telemetry: Telemetry, methods: Methods, workers: Workers) -> Linked:
    layout = link_photos(seen.shots, telemetry, methods.finder, methods.estimate, workers)
    return Linked(seen.batch, seen.shots, seen.reasons, telemetry, layout)
