"""A finished registration."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from aerloom.arrays import Array
from aerloom.errors import InputError
from aerloom.formats.georeference import Georeference
from aerloom.formats.rasters import RasterLike
from aerloom.registration.probing import Pair
from aerloom.registration.verdict import Quality
from aerloom.registration.warp import Warp
from aerloom.reporting.records import Record, read_record, record_text

FORMAT = 1


@dataclass(frozen=True)
class TiePoints:
    reference: Array  # (n, 2) pixels
    moving: Array
    residuals: Array  # (n, 2), in the reference's pixels
    agreeing: Array


@dataclass(frozen=True)
class Sources:
    """What a registration was made from. A saved one does not keep this."""

    reference: RasterLike
    moving: RasterLike
    pair: Pair


@dataclass(frozen=True)
class Registration:
    """Points are (x, y), with (0, 0) at the centre of the first pixel."""

    method: str
    transform: str
    quality: Quality
    tie_points: TiePoints = field(repr=False)
    warp: Warp = field(repr=False)
    reference: Georeference = field(repr=False)
    moving: Georeference = field(repr=False)
    names: tuple[str, str]
    sources: Sources | None = field(default=None, repr=False)

    def to_reference(self, points: ArrayLike) -> Array:
        """Take (n, 2) pixels of the moving image to the reference."""
        return self.warp.to_reference(_as_points(points))

    def to_moving(self, points: ArrayLike) -> Array:
        """Take (n, 2) pixels of the reference to the moving image."""
        return self.warp.to_moving(_as_points(points))

    @property
    def correction_px(self) -> list[float] | None:
        """How far the moving image's georeferencing was off, right and down in the reference's pixels."""
        if not self.warp.location:
            return None
        moving = self.tie_points.moving
        return (self.to_reference(moving) - self.warp.location.backward(moving)).mean(axis=0).round(3).tolist()

    @property
    def record(self) -> Record:
        ties = self.tie_points
        return {
            "format": FORMAT,
            "job": "register",
            "method": self.method,
            "transform": self.transform,
            "quality": asdict(self.quality),
            "correction_px": self.correction_px,
            "reference": {"name": self.names[0], **asdict(self.reference)},
            "moving": {"name": self.names[1], **asdict(self.moving)},
            "warp": self.warp.as_record(),
            "tie_points": np.column_stack([ties.reference, ties.moving, ties.residuals, ties.agreeing])
            .round(3)
            .tolist(),
        }

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Registration:
        """Read the record (`*.report.json`) that `write` left beside its output."""
        record = read_record(Path(path), "register", FORMAT)
        try:
            names = record["reference"].pop("name"), record["moving"].pop("name")
            table = np.reshape(record["tie_points"], (-1, 7))
            ties = TiePoints(table[:, :2], table[:, 2:4], table[:, 4:6], table[:, 6] > 0)
            grids = Georeference(**record["reference"]), Georeference(**record["moving"])
            quality, warp = Quality(**record["quality"]), Warp.from_record(record["warp"])
            saved = cls(record["method"], record["transform"], quality, ties, warp, *grids, names)
            with np.errstate(divide="raise", over="raise", invalid="raise"):  # using it once finds what is spoiled
                np.asarray_chkfinite(saved.to_moving(saved.to_reference(ties.moving)))
                saved.summary()
                record_text(saved.record)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise InputError(f"{path} is damaged: it is not a whole record of a registration.") from error
        return saved

    def write(
        self,
        path: str | os.PathLike[str],
        *,
        raster: RasterLike | None = None,
        fuse: bool = False,
        georeference_only: bool = False,
        keep_resolution: bool = False,
        nearest: bool = False,
        tie_points: bool = False,
        compress: str = "deflate",
        workers: int | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write the moving image on the reference's grid, with the record and the report beside it.

        Args:
            raster: Write this raster of the moving image's scene instead, whatever its resolution.
            fuse: Write one 8-bit picture of both images.
            georeference_only: Leave the pixels as they are, and correct where they are said to lie.
            keep_resolution: Cover the reference's extent with pixels of the moving image's size.
            nearest: Take the nearest pixel rather than interpolating, as a map of classes needs.
            tie_points: Also write the tie points, as GeoJSON and as a `.points` file for QGIS.
            compress: deflate, lzw, zstd, none or jpeg.
        """
        from aerloom.registration.delivery import Delivery, deliver  # it needs this class

        delivery = Delivery(
            fuse, georeference_only, keep_resolution, nearest, tie_points, compress, workers, overwrite
        )
        deliver(self, raster, Path(path), delivery)

    def summary(self) -> str:
        quality, correction = self.quality, self.correction_px
        moved = f"; its georeferencing was {np.linalg.norm(correction):.2f} px off" if correction else ""
        return (
            f"{self.names[1]}: {self.transform}, estimated error {quality.error_px:.2f} px, {quality.agreeing} of "
            f"{quality.tie_points} tie points agree, over {quality.spread:.0%} of the overlap{moved}"
        )


def _as_points(points: ArrayLike) -> Array:
    array = np.asarray(points, float)
    if array.ndim not in (1, 2) or array.shape[-1] != 2:
        raise InputError(f"Points must be an (n, 2) array of x and y, not one of shape {array.shape}.")
    return array
