"""The methods by name."""

from functools import partial

from aerloom.errors import InputError
from aerloom.matching import cfog, hopc, mutual_information, phase_correlation, rift
from aerloom.matching.correlation import correlating
from aerloom.matching.features import sift
from aerloom.matching.matches import keypoint_matcher
from aerloom.networks.kinds import REGISTRATION_KINDS
from aerloom.networks.running import Weights, kind_of
from aerloom.registration.learned import LEARNED
from aerloom.registration.method import BY_MIND, BY_ORIENTATION, Method, MethodMaker
from aerloom.registration.starts import KEYPOINT_RATIO, MatchedStarts
from aerloom.runtime.names import one_of

TRANSFORMS = ("auto", "translation", "similarity", "affine", "homography", "deformable")

PLAIN = "orientation"
CLASSICAL = {
    "orientation": BY_ORIENTATION,
    "mind": BY_MIND,
    "cfog": Method(correlating(cfog.describe)),
    "hopc": Method(correlating(hopc.describe)),
    "rift": Method(
        correlating(hopc.describe),
        MatchedStarts(
            partial(keypoint_matcher, rift.find, KEYPOINT_RATIO), (1, 0.75, 1.33, 0.56, 1.78, 0.42, 2.37)
        ),
    ),
    "mutual-information": Method(mutual_information.score),
    "phase-correlation": Method(phase_correlation.score),
    "sift": Method(phase_correlation.score, MatchedStarts(partial(keypoint_matcher, sift.find, KEYPOINT_RATIO))),
}
NAMES = ("auto", *CLASSICAL, *LEARNED)


def methods_named(name: str, weights: Weights) -> dict[str, MethodMaker]:
    """Return the method, and then any to turn to. They have the same starts."""
    name = one_of("method", name, NAMES)
    if name == "auto" and weights is None:
        # The network is loaded only when its turn comes.
        return methods_named(PLAIN, None) | {"siamese": lambda pair: LEARNED["siamese"](None)(pair)}
    if name == "auto" and weights is not None:
        name = kind_of(weights, REGISTRATION_KINDS)
    if name in LEARNED:
        return {name: LEARNED[name](weights)}
    if weights is not None:
        raise InputError(f"--method {name} takes no weights; those that do are {', '.join(LEARNED)}.")
    return {name: lambda pair: CLASSICAL[name]}
