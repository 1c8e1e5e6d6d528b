"""Reads the polygons of a GeoJSON file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pyproj import Transformer
from pyproj.exceptions import ProjError

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.runtime.inputs import read_input

Polygon = list[Array]  # the (n, 2) outer ring, then the holes


def read_boundary(path: Path) -> list[Polygon]:
    """Return longitudes and latitudes. QGIS names another system in the `crs` member, which is honoured."""
    try:
        document = json.loads(read_input(path))
        crs = (document.get("crs") or {}).get("properties", {}).get("name", "EPSG:4326")
        to_degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform
        polygons = [
            [np.column_stack(to_degrees(*np.array(ring, float)[:, :2].T)) for ring in rings]
            for rings in _polygons(document)
        ]
    except ProjError as error:
        raise InputError(f"--boundary {path} names an unknown coordinate system; save it in EPSG:4326.") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"--boundary {path} is not GeoJSON ({error}).") from error
    if not polygons or not all(polygon and min(map(len, polygon)) > 2 for polygon in polygons):
        raise InputError(f"--boundary {path} holds no polygon, or one with fewer than three corners.")
    if not all((np.abs(ring) <= [360, 90]).all() for polygon in polygons for ring in polygon):
        raise InputError(f"--boundary {path} has a corner that is no longitude and latitude; save it in EPSG:4326.")
    return polygons


def _polygons(node: Any) -> Iterator[Any]:
    if node["type"] == "Polygon":
        yield node["coordinates"]
    elif node["type"] == "MultiPolygon":
        yield from node["coordinates"]
    for child in filter(None, [node.get("geometry"), *node.get("features", []), *node.get("geometries", [])]):
        yield from _polygons(child)
