"""The train job."""

import hashlib
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

from aerloom.errors import InputError
from aerloom.matching.picture import Picture
from aerloom.networks.running import FORMAT, Weights
from aerloom.networks.translator import Translator
from aerloom.reporting.records import Record
from aerloom.runtime.names import one_of
from aerloom.runtime.outputs import require_no_input, require_suffix, require_writable, written_together
from aerloom.runtime.workers import Progress, local_workers
from aerloom.training.extra import require_extra
from aerloom.training.generated import generated_pairs
from aerloom.training.pairs import Sets, load_pictures, load_sets, sensors_of, split_by_scene

if TYPE_CHECKING:
    from aerloom.training.loop import Lesson

Folder = str | os.PathLike[str]

STEPS = {"siamese": 10_000, "translate": 6_000, "self-learning": 6_000}
OPTIONS = {"siamese": ("branches", "loss", "unpaired", "generate"), "translate": ("kcg",), "self-learning": ()}


@dataclass(frozen=True)
class Training:
    path: Path
    record: Record  # the model's card, which is also inside the file

    def summary(self) -> str:
        before, after = self.record["validation"][0], self.record["kept"]
        figures = (
            f"{name.replace('_', ' ')} {before[name]:g} to {after[name]:g}" for name in after if name != "step"
        )
        return (
            f"Wrote {self.path}, from step {after['step']} of {self.record['steps']}. On the "
            f"{self.record['validation_pairs']} pairs set aside: {', '.join(figures)}"
        )


@dataclass(frozen=True)
class _Design:
    branches: str = "separate"
    loss: str = "hard-negative"
    unpaired: bool = False
    generate: bool = False
    kcg: bool = False


def train(
    kind: str,
    pairs: Folder | Sequence[Folder],
    output: str | os.PathLike[str],
    *,
    steps: int | None = None,
    seed: int = 0,
    branches: str = "separate",
    loss: str = "hard-negative",
    unpaired: Folder | None = None,
    generate: bool = False,
    weights: Weights = None,
    kcg: bool = False,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Training:
    """Train a network for `register` on aligned pairs. After an interruption, the same call goes on from there.

    Args:
        kind: siamese, translate or self-learning.
        pairs: One or more folders, each with a folder of images for each of two sensors.
        output: The ONNX file to write.
        branches: siamese: separate for each sensor, or shared.
        loss: siamese: hard-negative or triplet.
        unpaired: siamese: a folder of images without partners, to learn from too.
        generate: siamese: also learn from pairs that a translator makes of the images.
        weights: siamese: that translator, if not the shipped one.
        kcg: translate: add KCG-GAN's segmentation and its losses.
    """
    kind, started = one_of("kind", kind, STEPS), time.monotonic()
    design = _Design(
        one_of("branches", branches, ("shared", "separate")),
        one_of("loss", loss, ("hard-negative", "triplet")),
        unpaired is not None,
        generate or weights is not None,
        kcg,
    )
    steps = STEPS[kind] if steps is None else steps
    _check(kind, design, steps, seed)
    require_extra("Training")
    path = Path(output)
    require_suffix(path, "a network", (".onnx",))
    require_no_input([path], [Path(weights)] if weights else [])
    require_writable([path], overwrite)
    from aerloom.training.checkpoints import Checkpoint
    from aerloom.training.exporting import exported
    from aerloom.training.loop import Schedule, best_of, fit, seeded_threads

    folders = [Path(pairs)] if isinstance(pairs, str | os.PathLike) else [Path(folder) for folder in pairs]
    with local_workers(workers, progress) as pool:
        translator = Translator.load(weights) if design.generate else None
        learned, held = split_by_scene(load_sets(folders, pool))
        lonely = [] if unpaired is None else load_pictures(Path(unpaired), pool)
        card = {
            "kind": kind,
            "steps": steps,
            "seed": seed,
            "pairs": _count(learned),
            "validation_pairs": _count(held),
        }
        card |= {name: getattr(design, name) for name in OPTIONS[kind]}
        if translator:
            learned.append(generated_pairs(translator, learned, lonely, pool))
        checkpoint = Checkpoint(path.with_suffix(".checkpoint"), _key(card, learned + held, lonely))
        with seeded_threads(pool.count, seed):
            lesson = _lesson(kind, design, learned, lonely)
            history = fit(lesson, learned, held, Schedule(steps, seed, pool.progress), checkpoint)
            card |= lesson.card() | {"validation": history, "kept": best_of(history)}
            content, difference = exported(lesson.network, card)
    with written_together([path]) as (draft,):
        draft.write_bytes(content)
    checkpoint.path.unlink(missing_ok=True)
    run = {"export_difference": difference, "seconds": round(time.monotonic() - started, 1)}
    return Training(path, {"format": FORMAT, "job": "train"} | card | run)


def _check(kind: str, design: _Design, steps: int, seed: int) -> None:
    for field in fields(design):
        if asdict(design)[field.name] != field.default and field.name not in OPTIONS[kind]:
            raise InputError(f"--{field.name} is not an option of a {kind} model.")
    if steps < 1 or seed < 0:
        raise InputError(f"--steps must be 1 or more and --seed 0 or more, not {steps} and {seed}.")


def _lesson(kind: str, design: _Design, learned: Sets, lonely: list[Picture]) -> "Lesson":
    from aerloom.training.patch_pairs import PatchLesson
    from aerloom.training.siamese import SiameseLesson
    from aerloom.training.translation import TranslationLesson

    if kind == "translate":
        return TranslationLesson(learned, design.kcg)
    if kind == "self-learning":
        return PatchLesson()
    return SiameseLesson(
        sensors_of(learned) if design.branches == "separate" else [], design.loss == "triplet", lonely
    )


def _count(sets: Sets) -> int:
    return sum(map(len, sets))


def _key(card: Record, sets: Sets, lonely: list[Picture]) -> str:
    digest = hashlib.sha256(repr(card).encode())
    for picture in [picture for pairs in sets for pair in pairs for picture in pair.pictures] + lonely:
        digest.update(picture.levels[0].tobytes())
    return digest.hexdigest()
