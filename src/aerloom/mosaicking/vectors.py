"""The photos' footprints, the seams and the cameras as GeoJSON."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rasterio import Affine
from rasterio.features import shapes

from aerloom.arrays import Array
from aerloom.geometry.earth import LocalFrame
from aerloom.mosaicking.composition import Composition
from aerloom.mosaicking.solving import Solution
from aerloom.reporting.records import Record


def write_vectors(
    paths: Sequence[Path],
    solution: Solution,
    composition: Composition,
    frame: LocalFrame,
    entries: dict[Path, Record],
) -> None:
    """`paths` are those of the three, and `entries` what the record says of each photo."""
    layers: tuple[list[Record], ...] = ([], [], [])
    for number, placement in enumerate(solution.placements):
        entry = entries[placement.shot.photo.path]
        if entry["status"] == "skipped":
            continue
        about = {"name": entry["name"], "status": entry["status"]}
        layers[0].append(_feature("Polygon", _polygon([placement.outline], frame), about))
        if number in composition.shown:
            polygons = [_polygon(rings, frame) for rings in _regions(composition, number)]
            layers[1].append(_feature("MultiPolygon", polygons, about))
        layers[2].append(_feature("Point", [entry["longitude"], entry["latitude"]], entry))
    for path, features in zip(paths, layers, strict=True):
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False), "ascii")


def _regions(composition: Composition, number: int) -> Iterator[list[Array]]:
    window = composition.seams.regions[number]
    own = composition.seams.owners[window] == number
    for shape, _ in shapes(
        own.view(np.uint8), own, transform=Affine.translation(window.left - 0.5, window.top - 0.5)
    ):
        yield [composition.lattice.to_places(np.array(ring[:-1])) for ring in shape["coordinates"]]


def _polygon(rings: list[Array], frame: LocalFrame) -> list[list[list[float]]]:
    """The outer ring runs anticlockwise and the holes clockwise, and each ends where it began."""
    closed = []
    for number, ring in enumerate(rings):
        is_anticlockwise = ring[:, 0] @ (np.roll(ring[:, 1], -1) - np.roll(ring[:, 1], 1)) > 0
        ring = ring if is_anticlockwise == (number == 0) else ring[::-1]
        closed.append(frame.to_degrees(np.vstack([ring, ring[0]])).round(8).tolist())
    return closed


def _feature(kind: str, coordinates: object, properties: Record) -> Record:
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}
