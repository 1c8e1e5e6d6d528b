"""The learned methods. Each takes the user's weights, if any."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from aerloom.arrays import Array
from aerloom.matching.correlation import Weighing
from aerloom.matching.features import sift
from aerloom.matching.matches import Matcher, keypoint_matcher
from aerloom.matching.siamese import Siamese
from aerloom.networks.running import Weights, load_model
from aerloom.networks.translator import Translator
from aerloom.registration.method import BY_MIND, BY_ORIENTATION, Method, MethodMaker
from aerloom.registration.probing import Pair
from aerloom.registration.starts import KEYPOINT_RATIO, MatchedStarts
from aerloom.registration.verdict import Witness
from aerloom.training.extra import require_extra

# The network sees past the edge of a tile, so neighbours agree by chance. docs/benchmarks.md says how this was set.
SIAMESE_CHANCE = 1.2
RICHEST_SENSORS = ("optical", "visible", "rgb")  # translated from, since what they show cannot be made up
ZOOMS, TURNS = (1, 0.67, 1.5, 0.45, 2.2), 10  # a patch network bridges what lies between these


def _siamese(weights: Weights) -> MethodMaker:
    model = load_model("siamese", weights)

    def make(pair: Pair) -> Method:
        scorer = Weighing(Siamese.for_pictures(model, pair.reference, pair.moving).score)
        return Method(scorer, witness=Witness(scorer, SIAMESE_CHANCE), scout=BY_ORIENTATION.scorer)

    return make


def _translate(weights: Weights) -> MethodMaker:
    translator = Translator.load(weights)

    def make(pair: Pair) -> Method:
        ours, theirs = (translator.sensor_of(picture.sample()) for picture in (pair.reference, pair.moving))
        if ours == theirs:
            return BY_MIND
        if ours in RICHEST_SENSORS or theirs == "sar":  # speckle is no ground to draw from
            return replace(BY_MIND, liken=lambda first, second: (translator.translate(first, theirs), second))
        return replace(BY_MIND, liken=lambda first, second: (first, translator.translate(second, ours)))

    return make


def _self_learning(weights: Weights) -> MethodMaker:
    require_extra("--method self-learning")
    from aerloom.training.self_learning import patch_matcher, self_taught

    is_fresh = isinstance(weights, str) and weights.lower() == "none"
    start = None if is_fresh else load_model("self-learning", weights)

    def make(pair: Pair) -> Method:
        network = self_taught(start, pair.reference, pair.moving).network
        return replace(
            BY_ORIENTATION, starts=MatchedStarts(partial(patch_matcher, network), ZOOMS, TURNS, side_px=256)
        )

    return make


def _pretrained(weights: Weights) -> MethodMaker:
    require_extra("--method pretrained")
    from aerloom.training.backbone import load_backbone
    from aerloom.training.layer_matching import layer_matcher

    starts = MatchedStarts(partial(layer_matcher, load_backbone(weights)), ZOOMS, TURNS, side_px=320)
    return lambda pair: replace(BY_ORIENTATION, starts=starts)


def _style(weights: Weights) -> MethodMaker:
    require_extra("--method style")
    from aerloom.training.backbone import load_backbone
    from aerloom.training.style import restyled

    backbone = load_backbone(weights)

    def matcher_of(reference: Array) -> Matcher:
        match = keypoint_matcher(sift.find, KEYPOINT_RATIO, reference)
        return lambda moving: match(restyled(backbone, moving, reference))

    return lambda pair: replace(BY_ORIENTATION, starts=MatchedStarts(matcher_of))


LEARNED: dict[str, Callable[[Weights], MethodMaker]] = {
    "siamese": _siamese,
    "translate": _translate,
    "self-learning": _self_learning,
    "pretrained": _pretrained,
    "style": _style,
}
