"""The methods by name. A method fills two slots; the refinement and the verdict are the same for all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from aerloom.matching import cfog, hopc, mind, mutual_information, orientation, phase_correlation, rift
from aerloom.matching.correlation import Scorer, correlating
from aerloom.matching.features import sift
from aerloom.registration.probing import Pair
from aerloom.registration.starts import keypoint_starts, searched_starts
from aerloom.registration.warp import Warp
from aerloom.runtime.names import one_of

TRANSFORMS = ("auto", "translation", "similarity", "affine", "homography", "deformable")


@dataclass(frozen=True)
class Method:
    scorer: Scorer  # measures the tie points
    starts: Callable[[Pair], Iterator[list[Warp]]] = searched_starts


METHODS = {
    "orientation": Method(correlating(orientation.describe)),
    "mind": Method(correlating(mind.describe)),
    "cfog": Method(correlating(cfog.describe)),
    "hopc": Method(correlating(hopc.describe)),
    "rift": Method(
        correlating(hopc.describe),
        partial(keypoint_starts, rift.find, zooms=(1, 0.75, 1.33, 0.56, 1.78, 0.42, 2.37)),
    ),
    "mutual-information": Method(mutual_information.score),
    "phase-correlation": Method(phase_correlation.score),
    "sift": Method(phase_correlation.score, partial(keypoint_starts, sift.find, zooms=(1,))),
}
AUTO = "orientation"


def check_names(method: str, transform: str) -> tuple[str, str]:
    method = one_of("method", method, ("auto", *METHODS))
    return AUTO if method == "auto" else method, one_of("transform", transform, TRANSFORMS)
