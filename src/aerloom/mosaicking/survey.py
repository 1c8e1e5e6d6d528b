"""The geometric half of a mosaic: from photos to cameras over a ground."""

from dataclasses import dataclass
from pathlib import Path

from aerloom.mosaicking.ground import Ground, fit_ground
from aerloom.mosaicking.intake import Intake, require_two_photos
from aerloom.mosaicking.linking import link_photos
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.poses import Poses, solve_poses
from aerloom.mosaicking.shots import look_at_photos
from aerloom.mosaicking.telemetry import Telemetry, read_telemetry
from aerloom.mosaicking.unmatched import place_unmatched
from aerloom.mosaicking.verdict import Verdict, judge, require_links
from aerloom.runtime.workers import Workers


@dataclass(frozen=True)
class Survey:
    telemetry: Telemetry
    poses: Poses
    verdict: Verdict
    ground: Ground
    placements: list[Placement]  # the matched photos, then those that their GPS could place
    reasons: dict[Path, str]  # for every input that is not matched


def survey_flight(intake: Intake, workers: Workers) -> Survey:
    shots, broken = look_at_photos(intake.photos, workers)
    require_two_photos(len(shots), intake.names, broken | intake.skipped)
    telemetry = read_telemetry([shot.photo for shot in shots])
    layout = link_photos(shots, telemetry, workers)
    require_links(layout)
    poses = solve_poses(shots, telemetry, layout, workers)
    verdict = judge(poses, telemetry)
    ground = fit_ground(shots, poses, verdict.groups, workers)
    guessed, unmatched = place_unmatched(shots, telemetry, ground.placements, verdict)
    reasons = intake.skipped | broken | {shots[index].photo.path: why for index, why in unmatched.items()}
    return Survey(telemetry, poses, verdict, ground, ground.placements + guessed, reasons)
