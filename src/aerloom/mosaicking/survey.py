"""The geometric half of a mosaic: from photos to cameras over a ground."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aerloom.arrays import Array
from aerloom.mosaicking.captures import Batch
from aerloom.mosaicking.control import Control
from aerloom.mosaicking.ground import Ground, fit_ground
from aerloom.mosaicking.linked import Linked
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.poses import Poses, solve_poses
from aerloom.mosaicking.references import References
from aerloom.mosaicking.telemetry import Telemetry
from aerloom.mosaicking.unmatched import place_unmatched
from aerloom.mosaicking.verdict import Verdict, judge, require_links
from aerloom.runtime.workers import Workers


@dataclass(frozen=True)
class Survey:
    linked: Linked
    poses: Poses
    verdict: Verdict
    ground: Ground
    placements: list[Placement]  # the matched photos, then those that their GPS could place
    reasons: dict[Path, str]  # for every file of the batch that is not matched
    is_leader: bool  # otherwise its telemetry is another sensor's solution, not the GPS

    @property
    def batch(self) -> Batch:
        return self.linked.batch

    @property
    def telemetry(self) -> Telemetry:
        return self.linked.telemetry

    @property
    def obstacles(self) -> Array:
        return self.ground.obstacles

    @property
    def tie_places(self) -> Array:
        return self.ground.tie_points[:, :2]

    def height_reference(self, references: References) -> tuple[str, float]:
        """Return what heights are measured from, and what to add to the local frame's."""
        if self.poses.hold and self.poses.hold.has_heights:
            return f"the heights in {self.poses.hold.control.path.name}", 0.0
        matched = self.ground.placements
        offsets = self.telemetry.altitudes[[at.index for at in matched]] - [at.camera.position[2] for at in matched]
        if np.isfinite(offsets).any():
            return references.altitudes, float(np.nanmedian(offsets))
        return "the median of the ground", -float(np.median(self.ground.tie_points[:, 2]))


def survey_flight(
    linked: Linked, control: Control | None, is_leader: bool, dense: bool, workers: Workers
) -> Survey:
    shots, telemetry, layout = linked.shots, linked.telemetry, linked.layout
    require_links(layout, telemetry)
    poses = solve_poses(shots, telemetry, layout, control, workers)
    verdict = judge(poses, telemetry, layout)
    ground = fit_ground(shots, poses, verdict.groups, dense, workers)
    guessed, unmatched = place_unmatched(shots, telemetry, ground.placements, verdict)
    reasons = {file.path: why for index, why in unmatched.items() for file in shots[index].capture.files}
    return Survey(linked, poses, verdict, ground, ground.placements + guessed, linked.reasons | reasons, is_leader)
