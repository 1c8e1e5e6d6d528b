"""The tie points for a GIS. Without georeferencing, a place is its pixel with y negated, as QGIS shows it."""

import json
from pathlib import Path

import numpy as np
from pyproj import CRS

from aerloom.arrays import Array
from aerloom.formats.georeference import Georeference
from aerloom.registration.result import Registration


def write_geojson(path: Path, registration: Registration) -> None:
    ties, grid = registration.tie_points, registration.reference
    places = grid.to_crs(ties.reference, "EPSG:4326") if grid.crs else _as_qgis_shows(grid, ties.reference)
    columns = {
        "reference_x": ties.reference[:, 0],
        "reference_y": ties.reference[:, 1],
        "moving_x": ties.moving[:, 0],
        "moving_y": ties.moving[:, 1],
        "residual_px": np.hypot(*ties.residuals.T),
    }
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": place},
            "properties": {name: round(float(values[number]), 3) for name, values in columns.items()}
            | {"agreeing": bool(ties.agreeing[number])},
        }
        for number, place in enumerate(places.round(9).tolist())
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), encoding="ascii")


def write_qgis_points(path: Path, registration: Registration) -> None:
    """Write the file that QGIS's Georeferencer loads, with only the agreeing points enabled."""
    ties, grid = registration.tie_points, registration.reference
    table = np.column_stack(
        [_as_qgis_shows(grid, ties.reference), _as_qgis_shows(registration.moving, ties.moving)]
    )
    lines = [f"#CRS: {CRS.from_wkt(grid.crs).to_wkt()}"] if grid.crs else []
    lines.append("mapX,mapY,sourceX,sourceY,enable,dX,dY,residual")
    for row, (x, y), agreeing in zip(table.tolist(), ties.residuals.tolist(), ties.agreeing, strict=True):
        lines.append(f"{','.join(map(repr, row))},{int(agreeing)},{x:.3f},{-y:.3f},{np.hypot(x, y):.3f}")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _as_qgis_shows(grid: Georeference, pixels: Array) -> Array:
    return grid.to_world(pixels) if grid.transform or grid.crs else (pixels + 0.5) * [1, -1]
