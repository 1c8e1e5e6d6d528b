"""What each kind of model learns from, and by which lesson. The lessons are imported late, since they need torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aerloom.arrays import Array
from aerloom.courses.flights import Overlap, aligned_pairs, keypoint_pairs, overlaps_in
from aerloom.errors import InputError
from aerloom.matching.pair_warp import SIDE_PX
from aerloom.networks.running import Weights, load_model
from aerloom.networks.translator import Translator
from aerloom.runtime.workers import Workers
from aerloom.training.generated import generated_pairs
from aerloom.training.masks import load_labelled, shrunk_to_suit, small_classes
from aerloom.training.pairs import load_pictures, load_sets, sensors_of
from aerloom.training.samples import split_by_scene

if TYPE_CHECKING:
    from aerloom.training.loop import Lesson

FITTING_RATE = 3e-4  # for weights that are good already


@dataclass(frozen=True)
class Design:
    """See `train`."""

    branches: str = "separate"
    loss: str = "hard-negative"
    unpaired: Path | None = None
    generate: bool = False
    weights: Weights = None
    kcg: bool = False
    classes: Sequence[str] = ()

    @property
    def is_from_nothing(self) -> bool:
        return isinstance(self.weights, str) and self.weights.lower() == "none"


@dataclass(frozen=True)
class Material:
    lesson: Callable[[], Lesson]
    learned: list[list[Any]]
    held: list[list[Any]]
    card: dict[str, Any]  # the choices that the model is to state
    others: Sequence[Array | bytes] = ()  # whatever else the result depends on


@dataclass(frozen=True)
class Course:
    gather: Callable[[list[Path], Design, Workers], Material]
    steps: int
    options: tuple[str, ...] = ()


def _siamese(folders: list[Path], design: Design, workers: Workers) -> Material:
    from aerloom.training.siamese import SiameseLesson

    translator = Translator.load(design.weights) if design.generate or design.weights else None
    learned, held = split_by_scene(load_sets(folders, workers))
    lonely = load_pictures(design.unpaired, workers) if design.unpaired else []
    if translator:
        learned.append(generated_pairs(translator, learned, lonely, workers))
    sensors = sensors_of(learned) if design.branches == "separate" else []
    card = {
        "branches": design.branches,
        "loss": design.loss,
        "unpaired": bool(lonely),
        "generate": bool(translator),
    }
    lesson = partial(SiameseLesson, sensors, design.loss == "triplet", lonely)
    return Material(lesson, learned, held, card, [picture.levels[0] for picture in lonely])


def _translate(folders: list[Path], design: Design, workers: Workers) -> Material:
    from aerloom.training.translation import TranslationLesson

    learned, held = split_by_scene(load_sets(folders, workers))
    return Material(partial(TranslationLesson, learned, design.kcg), learned, held, {"kcg": design.kcg})


def _self_learning(folders: list[Path], design: Design, workers: Workers) -> Material:
    from aerloom.training.patch_pairs import PatchLesson

    return Material(PatchLesson, *split_by_scene(load_sets(folders, workers)), {})


def _features(folders: list[Path], design: Design, workers: Workers) -> Material:
    from aerloom.training.keypoints import KeypointLesson

    return Material(KeypointLesson, *_flights(folders, aligned_pairs, workers), {})


def _matcher(folders: list[Path], design: Design, workers: Workers) -> Material:
    from aerloom.training.matcher import MatcherLesson

    return Material(MatcherLesson, *_flights(folders, keypoint_pairs, workers), {})


def _stitch(folders: list[Path], design: Design, workers: Workers) -> Material:
    from aerloom.training.exporting import restore
    from aerloom.training.stitching import StitchLesson

    start = None if design.is_from_nothing else load_model("stitch", design.weights)

    def lesson() -> Lesson:
        made = StitchLesson()
        if start:
            restore(made.network, start)
            made.rate = FITTING_RATE
        return made

    sets = _flights(folders, partial(aligned_pairs, side_px=SIDE_PX), workers)
    return Material(lesson, *sets, {"from_nothing": not start}, [start.network.content] if start else [])


def _segment(folders: list[Path], design: Design, workers: Workers) -> Material:
    from aerloom.training.segmenting import SegmentLesson

    if len(folders) != 2:
        raise InputError("A segmenter learns from two folders: aerloom train segment IMAGES MASKS.")
    samples, classes = load_labelled(folders[0], folders[1], design.classes, workers)
    samples, side_px = shrunk_to_suit(samples, len(classes))
    lesson = partial(SegmentLesson, classes, side_px, small_classes(samples, len(classes)))
    return Material(lesson, *split_by_scene([samples]), {"classes": classes})


def _flights(
    folders: list[Path], samples_of: Callable[[list[Overlap], Workers], list[Any]], workers: Workers
) -> tuple[list[list[Any]], list[list[Any]]]:
    return split_by_scene([samples_of(overlaps_in(folder, workers), workers) for folder in folders])


COURSES = {
    "siamese": Course(_siamese, 10_000, ("branches", "loss", "unpaired", "generate", "weights")),
    "translate": Course(_translate, 6_000, ("kcg",)),
    "self-learning": Course(_self_learning, 6_000),
    "features": Course(_features, 3_000),
    "matcher": Course(_matcher, 1_000),
    "stitch": Course(_stitch, 1_000, ("weights",)),
    "segment": Course(_segment, 2_500, ("classes",)),
}
