"""KAZE (Alcantarilla, Bartoli and Davison 2012): spots in a scale space whose diffusion spares edges."""

from aerloom.matching.features.opencv import detector_of
from aerloom.runtime.contrib import contrib_module

KAZE = detector_of(
    lambda _: contrib_module("xfeatures2d", "--features kaze").KAZE_create(threshold=3e-4, nOctaves=3)
)
