"""Keeps a training's state, so that it can go on after an interruption."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from aerloom.errors import InputError
from aerloom.runtime.outputs import written_together

FORMAT = 1


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    key: str  # of the data and the settings

    def save(self, state: dict[str, Any]) -> None:
        with written_together([self.path]) as (draft,), draft.open("wb") as file:
            torch.save({"format": FORMAT, "key": self.key, "state": state}, file)

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            # With `weights_only`, a file can hold tensors and plain values, and nothing that runs.
            kept = torch.load(self.path, "cpu", weights_only=True)
            is_ours, state = (kept["format"], kept["key"]) == (FORMAT, self.key), kept["state"]
        except Exception as error:  # unpickling can raise anything
            raise InputError(f"{self.path} is damaged, or no checkpoint; delete it to start anew.") from error
        if not is_ours:
            raise InputError(
                f"{self.path} is from a training with other images or options. Repeat that command to finish it, "
                "or delete the file to start anew."
            )
        return state
