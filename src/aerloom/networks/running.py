"""Loads and runs ONNX files. They hold arithmetic and weights alone, so a stranger's file runs no code."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.networks.kinds import KINDS
from aerloom.runtime.inputs import read_input

FORMAT = 1
CARD_KEY = "aerloom"

Weights = str | os.PathLike[str] | None


class Network:
    """It runs in the calling thread, as the other libraries do here."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self.path, self.content = path, read_input(path) if content is None else content
        try:
            self._session = onnxruntime.InferenceSession(self.content, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no common class of their own
            raise InputError(f"{path} is damaged, or no ONNX network.") from error
        self.inputs: dict[str, list[Any]] = {entry.name: entry.shape for entry in self._session.get_inputs()}
        self.notes: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, outputs: list[str] | None, inputs: dict[str, Array]) -> list[Array]:
        try:
            return self._session.run(outputs, inputs)
        except Exception as error:
            raise InputError(f"The network in {self.path} does not take or give what this job needs.") from error

    def run_part(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        """Run one of several networks that share a file. The others are given next to nothing."""
        idle = {
            name: np.zeros(
                [size if isinstance(size, int) else 8 if axis else 1 for axis, size in enumerate(shape)], "f4"
            )
            for name, shape in self.inputs.items()
        }
        return self.run(outputs, idle | inputs)


@dataclass(frozen=True)
class Model:
    """A network that `aerloom train` made, and the card inside it."""

    network: Network
    card: dict[str, Any]


def load_model(kind: str, weights: Weights = None) -> Model:
    """Return the user's model of a kind, or else the shipped one."""
    model = _model(Path(__file__).with_name(f"{kind}.onnx") if weights is None else Path(weights))
    if model.card["kind"] != kind:
        raise InputError(
            f"{weights} is a {model.card['kind']} model, not the {kind} model that `aerloom train {kind}` makes."
        )
    return model


def kind_of(weights: str | os.PathLike[str], among: Sequence[str]) -> str:
    if (kind := _model(Path(weights)).card["kind"]) not in among:
        raise InputError(f"{weights} is a {kind} model; here --weights takes one of {', '.join(among)}.")
    return kind


def _model(path: Path) -> Model:
    network = _network(path, read_input(path))
    try:
        card = json.loads(network.notes[CARD_KEY])
        is_known = card["format"] <= FORMAT and card["kind"] in KINDS
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} was not made by `aerloom train`.") from error
    if not is_known:
        raise InputError(f"{path} was made by a newer Aerloom; upgrade this one.")
    return Model(network, card)


_network = lru_cache(maxsize=8)(Network)  # by content too, so that a file written anew is never served stale
