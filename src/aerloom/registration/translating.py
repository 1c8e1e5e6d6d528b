"""The translate job."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from aerloom.arrays import Array
from aerloom.formats.georeference import Georeference
from aerloom.formats.rasters import RasterLike, open_raster, small_cache
from aerloom.formats.tiff import descriptive_tags
from aerloom.formats.tile_codecs import TileCodec
from aerloom.matching.greying import Band, as_stored, choose_bands, read_grey
from aerloom.networks.running import Weights
from aerloom.networks.translator import Translator
from aerloom.registration.delivery import NODE_PX
from aerloom.rendering.raster_layer import reader_of, warped_layers
from aerloom.rendering.renderer import Target, render
from aerloom.runtime.names import one_of
from aerloom.runtime.outputs import require_no_input, require_suffix, require_writable, written_together
from aerloom.runtime.workers import Progress, Workers, local_workers

_UNLIFTED = np.ceil(as_stored(np.arange(256.0))).astype(np.uint8)


def translate(
    image: RasterLike,
    output: str | os.PathLike[str] | None = None,
    *,
    to: str,
    weights: Weights = None,
    bands: Band | Sequence[Band] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Array:
    """Draw an image as another sensor might see it. The result is a guess to match by, not a measurement.

    Args:
        image: Anything that GDAL opens, or an array.
        output: A GeoTIFF, which keeps the image's place, or a PNG or JPEG.
        to: sar, thermal or optical; or a sensor of your own model.
        weights: A model from `train`.
        bands: Those to translate the mean of. By default, all.

    Returns:
        Height x width uint8, with 0 where the image has no data.
    """
    translator = Translator.load(weights)
    to = one_of("to", to, translator.sensors)
    paths = [] if output is None else [Path(output)]
    for path in paths:
        require_suffix(path, "a picture", (".tif", ".tiff", ".png", ".jpg", ".jpeg"))
    require_no_input(paths, [Path(source) for source in (image, weights) if isinstance(source, str | os.PathLike)])
    require_writable(paths, overwrite)
    with small_cache(), local_workers(workers, progress) as pool:
        with open_raster(image, "image") as raster:
            grey, place = read_grey(raster, choose_bands(raster, bands))[0], Georeference.of(raster.dataset)
        view = translator.translate_whole(grey, to, pool)
        if to in translator.model.card["lifted"]:
            view = cv2.LUT(view, _UNLIFTED)
        if paths:
            with written_together(paths) as (draft,):
                _write(draft, view, place, pool)
    return view


def _write(path: Path, view: Array, place: Georeference, workers: Workers) -> None:
    if path.suffix.lower() not in (".tif", ".tiff"):
        path.write_bytes(cv2.imencode(path.suffix, view)[1].tobytes())
        return
    codec = TileCodec.choose("deflate", 1, "uint8", None, True)
    with open_raster(np.ma.masked_equal(view, 0, copy=False)) as raster:
        layers = warped_layers(raster.window, lambda points: points, raster.window, reader_of(raster, True), 1)
        render(layers, Target(path, view.shape, descriptive_tags(place.profile), codec), NODE_PX, workers)
