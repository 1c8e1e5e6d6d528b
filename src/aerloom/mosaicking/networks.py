"""The user's own networks for a mosaic, and what a segmenter's classes are for."""

from dataclasses import dataclass, field
from pathlib import Path

from aerloom.errors import InputError
from aerloom.networks.kinds import MOSAIC_KINDS
from aerloom.networks.running import kind_of


@dataclass(frozen=True)
class Networks:
    weights: dict[str, Path] = field(default_factory=dict)  # by their kind; the shipped ones stand in for the rest
    classes: dict[str, list[str]] = field(default_factory=dict)  # by their role

    @classmethod
    def of(cls, paths: list[Path], classes: dict[str, list[str]]) -> Networks:
        weights: dict[str, Path] = {}
        for path in paths:
            if weights.setdefault(kind := kind_of(path, MOSAIC_KINDS), path) != path:
                raise InputError(f"{weights[kind]} and {path} are both {kind} models; give one of them.")
        return cls(weights, {role: names for role, names in classes.items() if names})
