"""Aerloom puts aerial images into one frame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aerloom.errors import AerloomError, AlignmentError, InputError

if TYPE_CHECKING:
    from aerloom.courses.pipeline import Training, train
    from aerloom.following.pipeline import Track, track
    from aerloom.landing.calibrating import calibrate
    from aerloom.landing.finding import find_pad
    from aerloom.landing.lander import Lander
    from aerloom.landing.pad_tracker import PadTracker
    from aerloom.landing.pipeline import Landing, land
    from aerloom.landing.printing import print_pad
    from aerloom.landing.status import LandingStatus
    from aerloom.livemap.pipeline import live
    from aerloom.livemap.session import LiveMosaic
    from aerloom.mosaicking.comparison.pipeline import Comparison, compare
    from aerloom.mosaicking.pipeline import mosaic
    from aerloom.mosaicking.record import Mosaic
    from aerloom.registration.batch import register_each
    from aerloom.registration.evaluation import evaluate_image, evaluate_pair
    from aerloom.registration.pipeline import register
    from aerloom.registration.result import Registration
    from aerloom.registration.translating import translate
    from aerloom.reporting import metrics
    from aerloom.reporting.box_scores import evaluate_boxes
    from aerloom.simulation.demo import demo
    from aerloom.simulation.descent import simulate_descent
    from aerloom.simulation.flight import simulate_flight
    from aerloom.simulation.landings import simulate_landing
    from aerloom.simulation.video import simulate_video
    from aerloom.tracking.tracker import Tracker

# Python's own XML library must be loaded before GDAL brings in the system's, which has its name and may be older.
import_module("pyexpat")

__version__ = "0.1.0"
__all__ = [
    "AerloomError",
    "AlignmentError",
    "Comparison",
    "InputError",
    "Lander",
    "Landing",
    "LandingStatus",
    "LiveMosaic",
    "Mosaic",
    "PadTracker",
    "Registration",
    "Track",
    "Tracker",
    "Training",
    "calibrate",
    "compare",
    "demo",
    "evaluate_boxes",
    "evaluate_image",
    "evaluate_pair",
    "find_pad",
    "land",
    "live",
    "metrics",
    "mosaic",
    "print_pad",
    "register",
    "register_each",
    "simulate_descent",
    "simulate_flight",
    "simulate_landing",
    "simulate_video",
    "track",
    "train",
    "translate",
]

# Loaded on first use, so that `aerloom --help` does not wait for NumPy and OpenCV.
_HOMES = {
    "Comparison": "aerloom.mosaicking.comparison.pipeline",
    "compare": "aerloom.mosaicking.comparison.pipeline",
    "Mosaic": "aerloom.mosaicking.record",
    "Registration": "aerloom.registration.result",
    "register": "aerloom.registration.pipeline",
    "register_each": "aerloom.registration.batch",
    "evaluate_image": "aerloom.registration.evaluation",
    "evaluate_pair": "aerloom.registration.evaluation",
    "live": "aerloom.livemap.pipeline",
    "LiveMosaic": "aerloom.livemap.session",
    "simulate_video": "aerloom.simulation.video",
    "demo": "aerloom.simulation.demo",
    "mosaic": "aerloom.mosaicking.pipeline",
    "simulate_flight": "aerloom.simulation.flight",
    "evaluate_boxes": "aerloom.reporting.box_scores",
    "Track": "aerloom.following.pipeline",
    "track": "aerloom.following.pipeline",
    "Tracker": "aerloom.tracking.tracker",
    "Training": "aerloom.courses.pipeline",
    "train": "aerloom.courses.pipeline",
    "translate": "aerloom.registration.translating",
    "find_pad": "aerloom.landing.finding",
    "PadTracker": "aerloom.landing.pad_tracker",
    "Lander": "aerloom.landing.lander",
    "LandingStatus": "aerloom.landing.status",
    "land": "aerloom.landing.pipeline",
    "Landing": "aerloom.landing.pipeline",
    "print_pad": "aerloom.landing.printing",
    "calibrate": "aerloom.landing.calibrating",
    "simulate_descent": "aerloom.simulation.descent",
    "simulate_landing": "aerloom.simulation.landings",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("aerloom.reporting.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'aerloom' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
