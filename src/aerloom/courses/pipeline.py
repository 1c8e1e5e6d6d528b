"""The train job."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from aerloom.courses.courses import COURSES, Design, Material
from aerloom.errors import InputError
from aerloom.mosaicking.options import PathLike, Words, as_paths, words_of
from aerloom.networks.running import FORMAT, Weights
from aerloom.reporting.records import Record
from aerloom.runtime.names import one_of
from aerloom.runtime.outputs import require_no_input, require_suffix, require_writable, written_together
from aerloom.runtime.workers import Progress, local_workers
from aerloom.training.extra import require_extra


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


def train(
    kind: str,
    folders: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    steps: int | None = None,
    seed: int = 0,
    branches: str = "separate",
    loss: str = "hard-negative",
    unpaired: PathLike | None = None,
    generate: bool = False,
    weights: Weights = None,
    kcg: bool = False,
    classes: Words = (),
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Training:
    """Train a network. After an interruption, the same call goes on from there.

    Args:
        kind: For `register`: siamese, translate or self-learning. For `mosaic`: features, matcher, stitch or segment.
        folders: For `register`, each holds a folder of images for each of two sensors. For segment, they are the
            images and the masks. Otherwise each is a flight.
        output: The ONNX file to write.
        branches: siamese: separate for each sensor, or shared.
        loss: siamese: hard-negative or triplet.
        unpaired: siamese: a folder of images without partners, to learn from too.
        generate: siamese: also learn from pairs that a translator makes of the images.
        weights: siamese: that translator, if not the shipped one. stitch: the model to start from, or "none".
        kcg: translate: add KCG-GAN's segmentation and its losses.
        classes: segment: the names of the masks' values, from dark to bright.
    """
    kind, started = one_of("kind", kind, COURSES), time.monotonic()
    design = Design(
        one_of("branches", branches, ("shared", "separate")),
        one_of("loss", loss, ("hard-negative", "triplet")),
        None if unpaired is None else Path(unpaired),
        generate,
        weights,
        kcg,
        tuple(words_of(classes)),
    )
    steps = COURSES[kind].steps if steps is None else steps
    _check(kind, design, steps, seed)
    require_extra("Training")
    path = Path(output)
    require_suffix(path, "a network", (".onnx",))
    require_no_input([path], [Path(weights)] if weights else [])
    require_writable([path], overwrite)
    from aerloom.training.checkpoints import Checkpoint
    from aerloom.training.exporting import exported
    from aerloom.training.loop import Schedule, best_of, fit, seeded_threads

    with local_workers(workers, progress) as pool:
        material = COURSES[kind].gather(as_paths(folders), design, pool)
        learned, held = material.learned, material.held
        counts = {"pairs": sum(map(len, learned)), "validation_pairs": sum(map(len, held))}
        card = {"kind": kind, "steps": steps, "seed": seed} | counts | material.card
        checkpoint = Checkpoint(path.with_suffix(".checkpoint"), _key(card, material))
        with seeded_threads(pool.count, seed):
            lesson = material.lesson()
            history = fit(lesson, learned, held, Schedule(steps, seed, pool.progress), checkpoint)
            card |= lesson.card() | {"validation": history, "kept": best_of(history)}
            content, difference = exported(lesson.network, card)
    with written_together([path]) as (draft,):
        draft.write_bytes(content)
    checkpoint.path.unlink(missing_ok=True)
    run = {"export_difference": difference, "seconds": round(time.monotonic() - started, 1)}
    return Training(path, {"format": FORMAT, "job": "train"} | card | run)


def _check(kind: str, design: Design, steps: int, seed: int) -> None:
    for field in fields(design):
        if getattr(design, field.name) != field.default and field.name not in COURSES[kind].options:
            raise InputError(f"--{field.name} is not an option of a {kind} model.")
    if steps < 1 or seed < 0:
        raise InputError(f"--steps must be 1 or more and --seed 0 or more, not {steps} and {seed}.")


def _key(card: Record, material: Material) -> str:
    digest = hashlib.sha256(repr(card).encode())
    arrays = (
        array for samples in material.learned + material.held for sample in samples for array in sample.arrays
    )
    for content in (*arrays, *material.others):
        digest.update(bytes(content))
    return digest.hexdigest()
