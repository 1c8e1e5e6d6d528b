"""The register job."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from aerloom.errors import AlignmentError
from aerloom.formats.georeference import Georeference
from aerloom.formats.rasters import RasterLike, open_raster, small_cache
from aerloom.matching.greying import Band, choose_bands, read_grey
from aerloom.matching.picture import Picture
from aerloom.networks.running import Weights
from aerloom.registration.attempts import best_attempt
from aerloom.registration.location import locate
from aerloom.registration.masks import mask_out
from aerloom.registration.method import MethodMaker
from aerloom.registration.methods import TRANSFORMS, methods_named
from aerloom.registration.probing import Pair
from aerloom.registration.result import Registration, Sources, TiePoints
from aerloom.registration.verdict import agreeing_ties
from aerloom.runtime.libraries import lean_libraries
from aerloom.runtime.names import one_of

Bands = Band | Sequence[Band] | None


def register(
    reference: RasterLike,
    moving: RasterLike,
    *,
    method: str = "auto",
    transform: str = "auto",
    reference_bands: Bands = None,
    moving_bands: Bands = None,
    reference_mask: RasterLike | None = None,
    moving_mask: RasterLike | None = None,
    weights: Weights = None,
) -> Registration:
    """Find where the moving image lies on the reference, whatever sensors they come from.

    Args:
        reference: Anything that GDAL opens, or an array of height x width (x bands).
        moving: The same.
        method: auto, orientation, mind, cfog, hopc, rift, mutual-information, phase-correlation or sift; or the
            learned siamese, translate, self-learning, pretrained or style.
        transform: auto, translation, similarity, affine, homography or deformable.
        reference_bands: The bands to match by, numbered from 1 or named. By default, the mean of all.
        moving_bands: The same.
        reference_mask: A raster on any grid that is not 0 where the reference must be ignored.
        moving_mask: The same.
        weights: A model from `train`; for pretrained and style, a backbone's name or folder.

    Raises:
        InputError: An image or an option cannot be used.
        AlignmentError: No alignment can be trusted; the message gives the cause.
    """
    bands, masks = (reference_bands, moving_bands), (reference_mask, moving_mask)
    return Registrar(reference, method, transform, *bands, *masks, weights)(moving)


@dataclass(frozen=True)
class Registrar:
    """Aligns any number of images to one reference, which it reads once."""

    reference: RasterLike
    method: str = "auto"
    transform: str = "auto"
    reference_bands: Bands = None
    moving_bands: Bands = None
    reference_mask: RasterLike | None = None
    moving_mask: RasterLike | None = None
    weights: Weights = None

    @cached_property
    def _methods(self) -> dict[str, MethodMaker]:
        return methods_named(self.method, self.weights)

    @cached_property
    def _prepared(self) -> tuple[Picture, Georeference, str]:
        return _prepare(self.reference, "reference", self.reference_bands, self.reference_mask)

    def __call__(self, moving: RasterLike) -> Registration:
        transform, methods = one_of("transform", self.transform, TRANSFORMS), self._methods
        with lean_libraries(), small_cache():
            ours, our_place, our_name = self._prepared
            theirs, their_place, their_name = _prepare(moving, "moving", self.moving_bands, self.moving_mask)
            pair, located = Pair(ours, theirs), locate(our_place, their_place)
            try:
                best = best_attempt(pair, located, methods, transform)
            except AlignmentError as error:
                if located and not pair.overlap(located):
                    raise AlignmentError(
                        "The images do not overlap: their georeferencing says so, "
                        "and their content has nothing in common."
                    ) from error
                raise
        fit = best.fit
        # With a field, the tie points were measured from the whole warp; otherwise their targets include the matrix.
        found = fit.warp if fit.warp.field else replace(fit.warp, matrix=np.eye(3))
        ties = TiePoints(fit.ties.reference, found.to_moving(fit.ties.targets), fit.misses, agreeing_ties(fit))
        names, sources = (our_name, their_name), Sources(self.reference, moving, pair)
        return Registration(
            best.method, fit.kind, best.quality, ties, fit.warp, our_place, their_place, names, sources
        )


def _prepare(
    source: RasterLike, role: str, bands: Bands, mask: RasterLike | None
) -> tuple[Picture, Georeference, str]:
    with open_raster(source, role) as raster:
        grey, is_lifted = read_grey(raster, choose_bands(raster, bands))
        place = Georeference.of(raster.dataset)
    if mask is not None:
        mask_out(grey, place, mask)
    return Picture.of(grey, is_lifted), place, Path(raster.name).name
