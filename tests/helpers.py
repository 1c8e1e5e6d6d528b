"""Ways to spoil a simulated flight as real ones are spoiled, and to look at the result."""

import shutil
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rasterio
from PIL import Image
from PIL.ExifTags import IFD
from pyproj import Transformer

from aerloom.formats.photo import read_photo
from aerloom.formats.tagging import gps_tags
from aerloom.geometry.earth import LocalFrame
from aerloom.simulation.accuracy import measure_against_truth

SHARED = Path(__file__).parents[2] / "shared"
COMMAND = [sys.executable, "-m", "aerloom"]
EXACT_GPS = {"gps_noise": 0, "altitude_noise": 0}


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def copy_photos(photos, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copy(photo, folder)) for photo in photos]


def rewrite(path, *, pixels=None, fix=None, no_fix=False, xmp=None, tags=None, exif_tags=None, to=None):
    """Save a photo again. `pixels` and `xmp` change the old ones; `fix` is longitude, latitude, altitude."""
    with Image.open(path) as image:
        exif, packet, picture = image.getexif(), image.info.get("xmp", b""), image.copy()
        exif.get_ifd(IFD.Exif).update(exif_tags or {})
        exif.get_ifd(IFD.GPSInfo).update(gps_tags(*fix) if fix else {})
    exif.update(tags or {})
    if no_fix:
        exif.get_ifd(IFD.GPSInfo).clear()
        del exif[IFD.GPSInfo]
    picture = pixels(picture) if pixels else picture
    picture.save(to or path, "JPEG", quality=92, exif=exif, xmp=xmp(packet) if xmp else packet)


def shift_fix(path, east_m=0, north_m=0, up_m=0, **changes):
    fix = read_photo(path).fix
    longitude, latitude = LocalFrame(fix.longitude, fix.latitude).to_degrees(np.array([[east_m, north_m]]))[0]
    rewrite(path, fix=(longitude, latitude, fix.altitude_m + up_m), **changes)


def water(picture):
    return Image.new("RGB", picture.size, (40, 70, 110))


def entry(result, photo):
    return next(item for item in result.record["photos"] if item["name"].endswith(photo.name))


def accuracy(result, flight):
    measured = measure_against_truth(result.path, flight.truth)
    assert measured["found"] >= 0.9 * measured["targets"]
    return measured


def read_map(path):
    with rasterio.open(path) as raster:
        return np.moveaxis(raster.read(), 0, 2), raster.dataset_mask() > 0


def pixels_of(path, truth, places):
    """Return the columns and rows at which a map should show (n, 2) places of the simulation."""
    degrees = LocalFrame(truth["origin"]["longitude"], truth["origin"]["latitude"]).to_degrees(places)
    with rasterio.open(path) as raster:
        x, y = Transformer.from_crs(4326, raster.crs, always_xy=True).transform(*degrees.T)
        rows, columns = rasterio.transform.rowcol(raster.transform, x, y)
    return np.array(columns), np.array(rows)
