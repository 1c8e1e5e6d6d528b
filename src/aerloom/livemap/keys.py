"""A key frame as the live map holds it."""

from dataclasses import dataclass, field

from aerloom.arrays import Array
from aerloom.geometry.camera import Camera
from aerloom.geometry.surface import Surface
from aerloom.mosaicking.links import Link
from aerloom.mosaicking.placement import Placement
from aerloom.mosaicking.shots import Shot


@dataclass(eq=False)
class Key:
    """Places are in the map's own frame, in which the first key frames are at the nominal height."""

    number: int  # among those that are placed
    shot: Shot
    camera: Camera
    surface: Surface
    is_matched: bool  # or else placed by its telemetry
    links: list[Link] = field(default_factory=list)  # to earlier ones; dropped once its place is final
    outline: Array | None = None  # as it was last painted

    @property
    def placement(self) -> Placement:
        return Placement(self.number, self.shot, self.camera, self.surface, 0)
