"""A raster's size and place on the Earth, whether by an affine transform, by GCPs or by RPCs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import GCPTransformer, RPCTransformer

from aerloom.arrays import Array
from aerloom.geometry.transforms import transformed


@dataclass(frozen=True)
class Georeference:
    """Holds plain values only, so that it can be stored as JSON."""

    width: int
    height: int
    crs: str | None = None  # WKT
    transform: list[float] | None = None  # from a pixel's corner, in rasterio's order
    gcps: list[list[float]] | None = None  # rows of row, column, x, y, z
    rpcs: dict[str, Any] | None = None

    @classmethod
    def of(cls, dataset: Any) -> Georeference:
        size, (gcps, gcp_crs) = (dataset.width, dataset.height), dataset.gcps
        if not dataset.transform.is_identity and not dataset.transform.is_degenerate:
            return cls(*size, dataset.crs.to_wkt() if dataset.crs else None, list(dataset.transform)[:6])
        if len(gcps) >= 3 and gcp_crs:
            return cls(*size, gcp_crs.to_wkt(), gcps=[[at.row, at.col, at.x, at.y, at.z or 0] for at in gcps])
        return cls(*size, CRS.from_epsg(4326).to_wkt(), rpcs=dataset.rpcs.to_dict()) if dataset.rpcs else cls(*size)

    @property
    def profile(self) -> dict[str, Any]:
        """The same as options for `rasterio.open`."""
        if self.rpcs:
            return {"rpcs": RPC(**self.rpcs)}
        if self.gcps:
            return {"crs": self.crs, "gcps": [GroundControlPoint(*row) for row in self.gcps]}
        return {"crs": self.crs, "transform": Affine(*self.transform)} if self.transform else {}

    def spread_pixels(self, margin: float = 0.0, count: int = 9) -> Array:
        """Return a grid of pixels from corner to corner, and a share `margin` of the size beyond."""
        shares = np.linspace(-margin, 1 + margin, count)
        return np.dstack(np.meshgrid(shares * self.width, shares * self.height)).reshape(-1, 2) - 0.5

    def to_world(self, pixels: Array) -> Array:
        if self.transform:
            return transformed(self._matrix, pixels + 0.5)
        with self._transformer() as transformer:
            return np.column_stack(transformer.xy(pixels[:, 1], pixels[:, 0], self._heights(len(pixels))))

    def from_world(self, places: Array) -> Array:
        if self.transform:
            return transformed(np.linalg.inv(self._matrix), places) - 0.5
        with self._transformer() as transformer:
            return (
                np.column_stack(transformer.rowcol(*places.T, self._heights(len(places)), op=np.positive)[::-1])
                - 0.5
            )

    def to_crs(self, pixels: Array, crs: str | None) -> Array:
        places = self.to_world(pixels)
        if crs == self.crs:
            return places
        return np.column_stack(Transformer.from_crs(self.crs, crs, always_xy=True).transform(*places.T))

    def resized(self, width: int, height: int) -> Georeference:
        """Return the same extent in another number of pixels."""
        across, down = width / self.width, height / self.height
        resized = replace(self, width=width, height=height)
        if self.transform:
            return replace(resized, transform=(self._matrix[:2] / [across, down, 1]).ravel().tolist())
        if self.gcps:
            return replace(resized, gcps=(np.array(self.gcps) * [down, across, 1, 1, 1]).tolist())
        if self.rpcs:
            changes = {}
            for axis, factor in (("samp", across), ("line", down)):
                changes[f"{axis}_off"] = (self.rpcs[f"{axis}_off"] + 0.5) * factor - 0.5
                changes[f"{axis}_scale"] = self.rpcs[f"{axis}_scale"] * factor
            return replace(resized, rpcs=self.rpcs | changes)
        return resized

    @property
    def _matrix(self) -> Array:
        return np.reshape([*(self.transform or []), 0, 0, 1], (3, 3))

    def _transformer(self) -> Any:
        return RPCTransformer(self.profile["rpcs"]) if self.rpcs else GCPTransformer(self.profile["gcps"])

    def _heights(self, count: int) -> Array:
        return np.full(count, self.rpcs["height_off"] if self.rpcs else 0.0)
