from pathlib import Path
from typing import Any

import click

import aerloom
from aerloom.cli.console import (
    conclude,
    given,
    json_option,
    overwrite_option,
    scheduler_option,
    shown_progress,
    workers_option,
)
from aerloom.cli.methods import method_options
from aerloom.cli.sections import Sectioned

inputs_argument = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=Path)
masks_option = click.option(
    "--masks", type=Path, metavar="FOLDER", help="Masks named after the photos; black is left out."
)
sensor_option = click.option("--sensor", metavar="NAME", help="visible, multispectral or thermal, if untagged.")


@click.command(
    cls=Sectioned,
    headings={
        "gcp": "Placing the map",
        "work": "Large flights",
        "sensor": "Thermal and multispectral",
        "enhance": "Methods (the first is the default; `aerloom compare` tries them)",
        "segment": "Semantic masks",
    },
)
@inputs_argument
@click.option(
    "-o", "--output", required=True, type=Path, metavar="MAP", help=".tif, .png, .jpg, .mbtiles, .gpkg or .kmz."
)
@click.option("--gsd", type=float, metavar="M", help="Metres per pixel. [default: the photos' own]")
@click.option("--crs", metavar="CRS", help="Such as EPSG:2263. [default: the flight's UTM zone]")
@click.option("--compress", metavar="NAME", help="jpeg (the default for colour), deflate, lzw, zstd, none.")
@click.option("--surface", metavar="NAME", help="sparse, or dense for roofs in their true place.")
@click.option("--dsm", type=Path, metavar="OUT.tif", help="Write the surface's heights; makes it dense.")
@click.option("--boundary", type=Path, metavar="FILE", help="Crop to the polygons of a GeoJSON file.")
@masks_option
@click.option("--geojson", is_flag=True, help="Write the footprints, seams and cameras too.")
@workers_option
@overwrite_option
@json_option
@click.option("--gcp", type=Path, metavar="FILE", help="Control points, as in OpenDroneMap's gcp_list.txt.")
@click.option("--checkpoints", multiple=True, metavar="LABEL,...", help="Control points that are only measured.")
@click.option("--geo", type=Path, multiple=True, metavar="FILE", help="Camera positions: geo.txt, CSV or DJI .MRK.")
@click.option("--basemap", type=Path, metavar="RASTER", help="An existing map to place the flight on.")
@click.option("--work", type=Path, metavar="FOLDER", help="For the work so far. [default: beside the map]")
@click.option("--keep-work", is_flag=True, help="Leave it, for a run with more photos or other options.")
@scheduler_option
@sensor_option
@click.option(
    "--band-names", multiple=True, metavar="NAME,...", help="The bands' names, where the photos lack them."
)
@click.option("--index", multiple=True, metavar="NAME,...", help="Write ndvi, ndre, gndvi, savi, vari or others.")
@click.option("--panel", type=Path, metavar="PHOTO", help="A file of the capture of a reflectance panel.")
@click.option("--panel-reflectance", metavar="R,...", help="The panel's, from 0 to 1: for all bands or for each.")
@method_options(several=False)
def mosaic(as_json: bool, **options: Any) -> None:
    """Turn drone photos or videos into one georeferenced map.

    Each INPUT is a JPEG, a TIFF, a video or a folder of them. The report beside the map says how good it is and
    what became of every photo.
    """
    with shown_progress() as progress:
        result = aerloom.mosaic(**given(options), progress=progress)
    conclude(result.summary(), result.record, as_json)
