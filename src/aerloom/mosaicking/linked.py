"""What every way of placing the photos starts from."""

from dataclasses import dataclass
from pathlib import Path

from aerloom.mosaicking.captures import Batch
from aerloom.mosaicking.intake import Intake, require_two_photos
from aerloom.mosaicking.layout import Layout
from aerloom.mosaicking.linkers import by_keypoints, by_network
from aerloom.mosaicking.linking import link_photos
from aerloom.mosaicking.methods import LEARNED, Methods
from aerloom.mosaicking.semantics import require_few_removed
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
    shots, reasons = look_at_photos(batch.captures, methods, workers)
    require_two_photos(len(shots), intake.names, reasons | intake.skipped)
    if methods.semantics and not methods.networks.classes:
        require_few_removed(filter(None, (shot.regions for shot in shots)))
    return Seen(batch, shots, reasons)


def link(seen: Seen, telemetry: Telemetry, methods: Methods, workers: Workers) -> Linked:
    layout = link_photos(seen.shots, telemetry, by_keypoints(seen.shots, methods, workers), workers)
    return Linked(seen.batch, seen.shots, seen.reasons, telemetry, layout)


def link_for_warp(seen: Seen, telemetry: Telemetry, methods: Methods, workers: Workers) -> Linked:
    """A warp's photos need not look down, so their GPS says nothing of their overlaps."""
    telemetry = telemetry.without_fixes()
    if methods.warp != LEARNED:
        return link(seen, telemetry, methods, workers)
    layout = link_photos(seen.shots, telemetry, by_network(seen.shots, methods, workers), workers)
    return Linked(seen.batch, seen.shots, seen.reasons, telemetry, layout)
