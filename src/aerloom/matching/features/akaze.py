"""AKAZE (Alcantarilla, Nuevo and Bartoli 2013): KAZE by fast explicit diffusion, with binary descriptors."""

from typing import Any

from aerloom.matching.features.opencv import detector_of, signs_of_bits
from aerloom.runtime.contrib import contrib_module


def _create(count: int) -> Any:
    return contrib_module("xfeatures2d", "--features akaze").AKAZE_create(threshold=1e-4, max_points=count)


AKAZE = detector_of(_create, signs_of_bits)
