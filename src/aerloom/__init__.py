"""Aerloom puts aerial images into one frame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aerloom.errors import AerloomError, AlignmentError, InputError

if TYPE_CHECKING:
    from aerloom.following.pipeline import Track, track
    from aerloom.mosaicking.pipeline import mosaic
    from aerloom.mosaicking.record import Mosaic
    from aerloom.registration.batch import register_each
    from aerloom.registration.evaluation import evaluate_image, evaluate_pair
    from aerloom.registration.pipeline import register
    from aerloom.registration.result import Registration
    from aerloom.reporting import metrics
    from aerloom.reporting.box_scores import evaluate_boxes
    from aerloom.simulation.demo import demo
    from aerloom.simulation.flight import simulate_flight
    from aerloom.tracking.tracker import Tracker

__version__ = "0.1.0"
__all__ = [
    "AerloomError",
    "AlignmentError",
    "InputError",
    "Mosaic",
    "Registration",
    "Track",
    "Tracker",
    "demo",
    "evaluate_boxes",
    "evaluate_image",
    "evaluate_pair",
    "metrics",
    "mosaic",
    "register",
    "register_each",
    "simulate_flight",
    "track",
]

# Loaded on first use, so that `aerloom --help` does not wait for NumPy and OpenCV.
_HOMES = {
    "Mosaic": "aerloom.mosaicking.record",
    "Registration": "aerloom.registration.result",
    "register": "aerloom.registration.pipeline",
    "register_each": "aerloom.registration.batch",
    "evaluate_image": "aerloom.registration.evaluation",
    "evaluate_pair": "aerloom.registration.evaluation",
    "demo": "aerloom.simulation.demo",
    "mosaic": "aerloom.mosaicking.pipeline",
    "simulate_flight": "aerloom.simulation.flight",
    "evaluate_boxes": "aerloom.reporting.box_scores",
    "Track": "aerloom.following.pipeline",
    "track": "aerloom.following.pipeline",
    "Tracker": "aerloom.tracking.tracker",
    "find_pad": "aerloom.landing.finding",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("aerloom.reporting.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'aerloom' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
