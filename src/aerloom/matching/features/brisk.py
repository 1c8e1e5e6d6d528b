"""BRISK (Leutenegger, Chli and Siegwart 2011): corners refined in scale, with binary tests on rings."""

from functools import cache
from typing import Any

from aerloom.matching.features.opencv import detector_of, signs_of_bits
from aerloom.runtime.contrib import contrib_module


@cache  # building its table of turned patterns takes longer than a photo does
def _finder() -> Any:
    return contrib_module("xfeatures2d", "--features brisk").BRISK_create(thresh=25)


BRISK = detector_of(lambda _: _finder(), signs_of_bits)
