"""The one training loop, with validation, checkpoints and resuming."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.runtime.workers import Progress, core_count
from aerloom.training.checkpoints import Checkpoint
from aerloom.training.layers import Exportable

WARMING_SHARE = 0.03
VALIDATIONS, VALIDATED_BATCHES, STEPS_PER_VALIDATED_BATCH = 20, 24, 10
CHECKPOINT_INTERVAL_S = 30
MOST_HELPERS = 8

Figures = dict[str, float]
Sets = list[list[Any]]  # of the samples that the lesson takes


class Lesson(nn.Module):
    """A network, whatever helps to train it, and the losses.

    Called with a batch, it returns the loss and some figures. The first of those, the lower the better, picks the
    weights that are kept.
    """

    network: Exportable
    rate = 3e-3
    momentum = 0.9
    bears_half_precision = True

    def batch(self, sets: Sets, random: np.random.Generator) -> list[Array]:
        raise NotImplementedError

    def card(self) -> dict[str, Any]:
        """Return what a user of the network must know of it."""
        return {}


@dataclass(frozen=True)
class Schedule:
    steps: int
    seed: int = 0
    progress: Progress = lambda stage, done, total: None


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@contextmanager
def seeded_threads(count: int | None = None, seed: int = 0) -> Iterator[None]:
    """Leave the caller's torch as it was."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or core_count())
    try:
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)


def as_tensor(array: Array) -> Tensor:
    tensor = torch.from_numpy(np.ascontiguousarray(array)).to(device())
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor


def fit(
    lesson: Lesson, learned: Sets, held: Sets, schedule: Schedule, checkpoint: Checkpoint | None = None
) -> list[Figures]:
    """Leave the lesson on the CPU with its best weights, and return its figures on `held` as they went."""
    lesson.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(lesson.parameters(), betas=(lesson.momentum, 0.99), weight_decay=0.05, fused=True)
    state: dict[str, Any] = {"step": 0, "history": [], "best": None}
    if checkpoint and (kept := checkpoint.load()):
        lesson.load_state_dict(kept.pop("lesson"))
        optimiser.load_state_dict(kept.pop("optimiser"))
        state = kept
    validate, saved = _validator(lesson, held, schedule), time.monotonic()
    if not state["step"]:
        validate(state)
    for batch in _batches(lesson, learned, schedule.seed, range(state["step"], schedule.steps)):
        step = state["step"]
        schedule.progress("Training", step, schedule.steps)
        optimiser.param_groups[0]["lr"] = lesson.rate * _rate_share((step + 0.5) / schedule.steps)
        loss, _ = _losses(lesson, batch)
        if not loss.isfinite():
            raise InputError(f"The training broke down at step {step}; try another --seed.")
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(lesson.parameters(), 5.0)
        optimiser.step()
        state["step"] += 1
        validate(state)
        if checkpoint and time.monotonic() - saved > CHECKPOINT_INTERVAL_S:
            checkpoint.save(state | {"lesson": lesson.state_dict(), "optimiser": optimiser.state_dict()})
            saved = time.monotonic()
    schedule.progress("Training", schedule.steps, schedule.steps)
    if state["best"]:
        lesson.network.load_state_dict(state["best"])
    lesson.eval().cpu()
    return state["history"]


def best_of(history: list[Figures]) -> Figures:
    """The figures before the first step do not count."""
    return min(history[1:], key=lambda figures: next(iter(figures.values())))


def _batches(lesson: Lesson, sets: Sets, seed: int, steps: range) -> Iterable[list[Array]]:
    """Each step has its own draws, so that a resumed run goes on as an unbroken one would."""
    # A GPU would wait for its batches. Forked helpers make them without copying the images.
    helpers = min(torch.get_num_threads() - 1, MOST_HELPERS) * (device().type != "cpu" and sys.platform == "linux")
    return DataLoader(
        steps,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=lambda step: lesson.batch(sets, np.random.default_rng([seed, cast(int, step)])),
        num_workers=helpers,
        multiprocessing_context="fork" if helpers else None,
        generator=torch.Generator(),
    )


def _rate_share(done: float) -> float:
    return min(done / WARMING_SHARE, 1) * (1 + math.cos(math.pi * done)) / 2


def _losses(lesson: Lesson, batch: list[Array]) -> tuple[Tensor, dict[str, Tensor]]:
    # Half precision doubles the speed where the processor has it, and is far slower where it has not.
    kind = device().type
    is_fast = torch.cpu.get_capabilities().get("avx512_bf16", False) if kind == "cpu" else kind == "cuda"
    with torch.autocast(kind, torch.bfloat16, enabled=is_fast and lesson.bears_half_precision):
        return lesson(*map(as_tensor, batch))


def _validator(lesson: Lesson, held: Sets, schedule: Schedule) -> Callable[[dict[str, Any]], None]:
    count = min(schedule.steps // STEPS_PER_VALIDATED_BATCH + 1, VALIDATED_BATCHES) if held else 0
    lesson.eval()
    batches = [lesson.batch(held, np.random.default_rng([schedule.seed, number, 1])) for number in range(count)]
    lesson.train()
    interval = max(schedule.steps // VALIDATIONS, STEPS_PER_VALIDATED_BATCH * count, 1)

    @torch.no_grad()
    def validate(state: dict[str, Any]) -> None:
        if not batches or (state["step"] % interval and state["step"] < schedule.steps):
            return
        lesson.eval()
        rows = [_losses(lesson, batch)[1] for batch in batches]
        lesson.train()
        figures = {name: round(float(np.mean([float(row[name]) for row in rows])), 4) for name in rows[0]}
        state["history"].append(figures | {"step": state["step"]})
        if state["step"] and best_of(state["history"]) is state["history"][-1]:
            state["best"] = {name: value.clone() for name, value in lesson.network.state_dict().items()}

    return validate
