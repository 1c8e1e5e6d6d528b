"""Copies a raster with its pixels untouched and its place corrected."""

from pathlib import Path

import numpy as np
import rasterio.shutil

from aerloom.errors import InputError
from aerloom.formats.georeference import Georeference
from aerloom.formats.rasters import Raster, open_dataset
from aerloom.registration.result import Registration
from aerloom.registration.warp import Warp

AFFINE_TOLERANCE_PX = 0.1
GCPS_PER_SIDE = 15


def write_with_corrected_place(
    path: Path, raster: Raster, registration: Registration, onward: Warp, compress: str
) -> None:
    """The place is an affine transform where one says it all, and otherwise a grid of GCPs."""
    reference, own = registration.reference, Georeference.of(raster.dataset)
    if not reference.crs:
        raise InputError("--georeference-only needs a georeferenced reference.")
    crs, pixels = own.crs if own.crs and own.transform else reference.crs, own.spread_pixels(count=GCPS_PER_SIDE)
    places = reference.to_crs(registration.warp.to_reference(onward.to_reference(pixels)), crs)
    corners = np.column_stack([pixels + 0.5, np.ones(len(pixels))])
    place = Georeference(own.width, own.height, crs, np.linalg.lstsq(corners, places)[0].T.ravel().tolist())
    if np.abs(place.from_world(places) - pixels).max() > AFFINE_TOLERANCE_PX:
        place = Georeference(
            own.width,
            own.height,
            crs,
            gcps=np.column_stack([corners[:, 1::-1], places, 0 * corners[:, 2]]).tolist(),
        )

    with rasterio.Env(GDAL_PAM_ENABLED=False, GDAL_TIFF_INTERNAL_MASK=True):
        rasterio.shutil.copy(
            raster.dataset, path, driver="GTiff", tiled=True, compress=compress, bigtiff="if_safer"
        )
        with open_dataset(path, "r+") as copy:
            if place.transform:
                copy.transform, copy.crs = place.profile["transform"], crs
            else:
                copy.gcps = place.profile["gcps"], rasterio.CRS.from_wkt(crs)
