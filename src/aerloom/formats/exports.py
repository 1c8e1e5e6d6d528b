"""The containers other than GeoTIFF that a map can be delivered in. GDAL fills them from a finished GeoTIFF."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling

from aerloom.formats.rasters import open_dataset, small_cache
from aerloom.formats.tile_codecs import JPEG_QUALITY

SMALLEST_OVERVIEW_PX = 256


@dataclass(frozen=True)
class Container:
    driver: str
    options: dict[str, object] = field(default_factory=dict)
    crs: str | None = None  # the only one that it can hold
    world_suffix: str | None = None  # only those with a world file can also be a map in pixels
    longest_side_px: int | None = None

    def sidecars(self, path: Path) -> list[Path]:
        """The world file holds the place, and GDAL's own file the CRS."""
        return [path.with_suffix(self.world_suffix), Path(f"{path}.aux.xml")] if self.world_suffix else []


_JPEG = Container("JPEG", {"quality": JPEG_QUALITY}, world_suffix=".jgw", longest_side_px=65_500)
CONTAINERS = {
    ".png": Container("PNG", {"zlevel": 1}, world_suffix=".pgw"),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".mbtiles": Container("MBTiles", {"zlevel": 1}, "EPSG:3857"),
    ".gpkg": Container("GPKG", {"quality": JPEG_QUALITY, "raster_table": "map"}),
    ".kmz": Container("KMLSUPEROVERLAY", {"format": "AUTO"}, "EPSG:4326"),
}


def export(source: Path, target: Path, container: Container) -> None:
    """Write `target` and, if the source is georeferenced, the container's sidecars. Both lie in one folder."""
    with small_cache(), open_dataset(source) as raster:
        picture = source if container is _JPEG else _with_alpha(raster, source)
        try:
            rasterio.shutil.copy(picture, target, container.driver, **container.options)
        except CPLE_BaseError as error:
            raise OSError(str(error)) from error
        if raster.crs and container.world_suffix:
            a, b, _, d, e, _ = raster.transform[:6]
            container.sidecars(target)[0].write_text(
                "".join(f"{value!r}\n" for value in (a, d, b, e, *map(float, raster.xy(0, 0))))
            )
        if container.driver in ("MBTiles", "GPKG"):
            levels = (max(raster.shape) // SMALLEST_OVERVIEW_PX).bit_length()
            with open_dataset(target, "r+") as tiles:
                tiles.build_overviews([2**level for level in range(1, levels + 1)] or [2], Resampling.average)


def _with_alpha(raster: rasterio.DatasetReader, source: Path) -> Path:
    """Return a virtual raster in which the mask is a fourth band."""
    root = Element("VRTDataset", rasterXSize=str(raster.width), rasterYSize=str(raster.height))
    if raster.crs:
        SubElement(root, "SRS").text = raster.crs.to_wkt()
        SubElement(root, "GeoTransform").text = ",".join(map(repr, raster.transform.to_gdal()))
    bands = [*(min(band, raster.count) for band in (1, 2, 3)), "mask,1"]
    for number, (meaning, band) in enumerate(zip(("Red", "Green", "Blue", "Alpha"), bands, strict=True), 1):
        element = SubElement(root, "VRTRasterBand", dataType="Byte", band=str(number))
        SubElement(element, "ColorInterp").text = meaning
        origin = SubElement(element, "SimpleSource")
        SubElement(origin, "SourceFilename", relativeToVRT="1").text = source.name
        SubElement(origin, "SourceBand").text = str(band)
    ElementTree(root).write(source.with_suffix(".vrt"))
    return source.with_suffix(".vrt")
