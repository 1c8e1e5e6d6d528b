"""Why photos cannot be placed, and what the user can do about it."""

from typing import NamedTuple

from aerloom.errors import AlignmentError


class Fault(NamedTuple):
    cause: str
    advice: str
    suits_a_warp: bool = False  # the photos match, but not as views of the ground from above


class FaultError(AlignmentError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault

    def __str__(self) -> str:
        return f"The map cannot be trusted: {self.fault.cause}; {self.fault.advice}."


NO_MODEL = Fault("no camera model fits the matches", "fisheye, stitched or warped photos cannot be used", True)
NO_RIGID_GROUND = Fault(
    "the matches fit no cameras above one ground", "it must be still, and seen from above", True
)
ONE_SPOT = Fault("the photos were all taken from one spot", "fly across the area to map it", True)
LOOKS_ASIDE = Fault("most photos look towards the horizon", "a map needs the camera to point down", True)
NOT_LINKED = Fault("it matches only photos that have no link to the rest", "fly with more overlap")
FEW_FIXES = Fault("too few of the matching photos have a GPS position", "use the camera's original files")
MIRRORED = Fault("the GPS track is a mirror image of the flight", "check the N/S and E/W tags, or for swapped axes")
